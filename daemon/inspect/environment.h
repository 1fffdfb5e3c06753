/*
 * What a Python environment holds, whoever made it. Reading one starts its interpreter once, with
 * this process's variables, so that the import path is the one that a person's own Python has. It
 * runs no package's code and writes nothing. Results live in the arena.
 */
#pragma once

#include "db/matrix.h"
#include "inspect/torch_files.h"

enum environment_kind {
	ENVIRONMENT_ENVD,
	ENVIRONMENT_CONDA,
	ENVIRONMENT_VENV,
	ENVIRONMENT_SYSTEM, /* an interpreter's own prefix, such as /usr or one of pyenv's */
};

struct distribution {
	const char *name; /* normalised */
	const char *version;
	const char *folder; /* the one of the import path that it lies in */
	const char *info;   /* the path of its dist-info or egg-info */
	bool from_conda;
	struct strings requires; /* PEP 508 */
};

struct conda_package {
	const char *name, *version, *build;
	const char *record; /* the path of its file in conda-meta */
};

struct installed_torch {
	const char *folder; /* the one of the import path that holds torch/ */
	bool from_conda;
	struct torch_files files;
	/* What its files say, and the matrix's row for the rest. It has no pythons. */
	struct torch_build build;
};

struct distributions VEC(struct distribution);
struct conda_packages VEC(struct conda_package);

struct environment {
	enum environment_kind kind;
	const char *prefix;  /* absolute */
	const char *python;  /* the program in it, which may be a link */
	const char *version; /* "3.9.23" */
	const char *abi;     /* "cp39" */
	const char *machine; /* "x86_64" */
	const char *base;    /* the interpreter's own prefix, which differs for a venv */
	const char *include; /* the folder of Python.h; NULL when that is missing */
	const char *site_packages;
	const char *user_site;              /* NULL unless it is on the import path */
	struct strings import_path;         /* the folders that exist, in order */
	struct distributions distributions; /* in that order too, so a name may repeat */
	struct conda_packages conda_packages;
	const struct installed_torch *torch; /* the one that an import finds; NULL for none */
};

/* $VIRTUAL_ENV, else $CONDA_PREFIX, else NULL. */
const char *environment_active(void);
/* `place` is a prefix, or its Python. One with no working CPython of 3.6 or later is bad input. */
int environment_read(struct arena *arena, const struct matrix *matrix, const char *place,
		     struct environment *out, struct error *err);

/* The one that an import finds, or NULL. */
const struct distribution *environment_distribution(const struct environment *environment,
						    const char *name);
/* The one in this folder of the import path, even if another hides it. A NULL folder is any. */
const struct distribution *environment_distribution_in(const struct environment *environment,
						       const char *folder, const char *name);
/* The folder, archive or git+URL that it was installed from; NULL for one from an index. */
const char *distribution_source(struct arena *arena, const struct distribution *distribution,
				bool *is_editable);
/* Whether setuptools has listed this among its top-level modules and packages. */
bool distribution_has_module(const struct distribution *distribution, const char *module);
/* "envd", "conda", "venv" or "system". */
NEVER_NULL const char *environment_kind_name(enum environment_kind kind);

/* installed_torch.c: the torch in one folder of the import path; NULL in *out for none. */
int installed_torch_read(struct arena *arena, const struct matrix *matrix,
			 const struct environment *environment, const char *folder,
			 const struct installed_torch **out, struct error *err);

/*
 * installed_modules.c: the modules that a distribution has installed in `site`, a folder of the
 * import path. `name` is normalised. The lists are empty for a distribution that is not there.
 */

/* Those that can be imported by name, less tests, examples and the like. */
struct strings installed_top_modules(struct arena *arena, const char *site, const char *name,
				     bool is_editable);
/* The paths of those that are compiled. */
struct strings installed_compiled_modules(struct arena *arena, const char *site, const char *name);
