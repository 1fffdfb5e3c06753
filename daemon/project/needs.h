/*
 * A need is one thing that a file or the user asks for, with its origin and its strength. Every
 * reader of a project yields a list of them, which lives as long as the reader's arena. The files
 * of needs/ then prepare that list for a request, in the order in which they are declared below.
 */
#pragma once

#include "base/events.h"
#include "config/settings.h"
#include "db/matrix.h"
#include "formats/python/requirement.h"
#include "lock/request.h"
#include "sources/catalog.h"

/*
 * Weaker evidence fills in what stronger evidence leaves open, and never overrules it. A manifest
 * and anything stronger constrains the solver; the rest only says what to prefer.
 */
enum strength {
	STRENGTH_CODE,          /* an import, or a name that the code uses */
	STRENGTH_DOCUMENTATION, /* a README, a Dockerfile or an install script */
	STRENGTH_MANIFEST,
	STRENGTH_LOCK, /* another tool's */
	STRENGTH_TYPED,
};

/* Each comment gives the form of the need's text. */
enum need_kind {
	/* PEP 508, a path or a URL. As in pip, a relative path starts at the current folder. */
	NEED_PACKAGE,
	NEED_CONSTRAINT,     /* PEP 508: limits a package without asking for it */
	NEED_OVERRIDE,       /* PEP 508: replaces whatever other packages ask of this one */
	NEED_PYTHON_RANGE,   /* PEP 440: the interpreters that the project accepts */
	NEED_PYTHON_VERSION, /* "3.8": the one that its authors used, which --python overrides */
	NEED_CUDA,           /* PEP 440 for torch's CUDA, such as "==11.3.*"; or REQUEST_NO_CUDA */
	NEED_CONDA,          /* a match spec as written, until needs_translate_conda() */
	NEED_NATIVE,         /* "conda:SPEC" */
};

/* What the versions of a NEED_NATIVE mean. */
enum native_versions {
	NATIVE_REQUIRED,
	NATIVE_BOUNDED,   /* a conda file's author chose them, perhaps from another channel */
	NATIVE_PREFERRED, /* a tool recorded them */
};

struct project_need {
	enum need_kind kind;
	const char *text;
	const char *origin;   /* "FILE:LINE"; NULL for what the user typed */
	const char *manifest; /* the discovered file that has it or includes it; else NULL */
	const char *written;  /* the conda spec that `text` translates, or NULL */
	enum strength strength;
	struct strings hashes; /* SHA-256, in lower-case hex */
	bool editable;
	/* It says how to get a package if the code imports that, but does not ask for it. */
	bool is_optional;
	/* A NEED_CONDA for a Python package becomes a NEED_CONSTRAINT. A NEED_NATIVE asks for
	 * nothing. */
	bool only_limits;
	enum native_versions native_versions;
};

struct project_needs {
	struct VEC(struct project_need) entries;
	const char *index_url; /* the last one given, or NULL */
	struct strings extra_index_urls;
	struct index_uses index_uses;
	struct strings trusted_hosts;
	struct strings find_links; /* a path that exists beside the file is made absolute */
	bool no_index, pre, prefer_binary, require_hashes;
	const char *exclude_newer;             /* a date, or NULL */
	struct strings no_binary, only_binary; /* normalised names, or ":all:" */
	struct strings variables;              /* "NAME=VALUE", for activation */
	bool has_environment_file; /* so that `variables` is all there are, even if empty */
	struct strings ignored;    /* "FILE:LINE: --option", to warn about */
	struct strings unmet;      /* what envd cannot honour, each as a noun phrase */
	struct strings paths;      /* the files that were read or looked into */
	struct strings included;   /* the requirements files that those name */
	/* While this is set, a bad line of a requirements file is repaired or goes to `unmet`. */
	bool repairs_lines;
	bool has_variables; /* a line depends on the environment, and not on the files alone */

	struct {
		size_t includes, items, bytes, bad_lines;
	} spent;
};

enum {
	/* Requirements and options in all files together, and entries in one table or list. */
	NEEDS_MAX_ITEMS = 20000
};

/*
 * Counts what was read against the limits. Files, extras and groups can repeat one another, so
 * these hold for all that goes into *needs.
 */
int needs_spend(struct project_needs *needs, size_t items, size_t bytes, struct error *err);

/* "code", "documentation", "manifest", "lock" or "typed", as JSON has them. */
NEVER_NULL const char *strength_name(enum strength strength);

/* needs/conda_specs.c */

/*
 * Replaces each NEED_CONDA by a need for a Python package, a native one, an interpreter or a CUDA,
 * with the same origin and strength. A version that the same file gives to pip wins over conda's. A
 * spec with no such meaning is added to needs->unmet, unless it is optional. With a NULL catalog,
 * no channel is asked whether a name is a Python package.
 */
int needs_translate_conda(struct arena *arena, const struct matrix *matrix, struct catalog *catalog,
			  struct project_needs *needs, struct error *err);

/* needs/native_specs.c */

/* Makes a NEED_NATIVE of a package or a constraint that is written as "conda:SPEC". */
void need_note_native(struct project_need *need);
/*
 * Checks such a need, and puts its text into the form that a request keeps. Without `asks_channel`,
 * only the matrix tells a Python package's name.
 */
int need_check_native(struct catalog *catalog, bool asks_channel, struct project_need *need,
		      struct error *err);
void need_add_native(struct arena *arena, const struct matrix *matrix,
		     const struct project_need *need, struct request *request);

/* needs/corrections.c */

/* Something that a project asks for, and that envd cannot supply. */
struct missing_need {
	const char *name, *origin;
	const char *advice; /* why not, and what to do, in sentences */
};

struct missing_needs VEC(struct missing_need);

/*
 * Corrects or drops what people and `pip freeze` write into files and no installer can use:
 * mistaken names, packages of other systems, and the folders that conda built in. It warns once of
 * each kind. A name whose package on the index is not the one meant is dropped and put in *refused.
 */
void needs_correct(struct arena *arena, const struct matrix *matrix,
		   const struct reporter *reporter, struct project_needs *needs,
		   struct missing_needs *refused);

/* needs/locations.c */

/* Makes a file: URL of a path, since a lock is used from other folders. A URL stays as it is. */
NEVER_NULL const char *location_as_url(struct arena *arena, const char *location);
/* Whether the need is a bare path or URL, so that only its source can tell its name. */
bool need_is_unnamed(const struct project_need *need);
/* Parses a package's need. A path or URL becomes "NAME @ URL", for which its source may be read. */
int need_parse(struct catalog *catalog, const struct project_need *need, struct requirement *out,
	       struct error *err);
/* "NAME[EXTRAS]", then `middle`, then the requirement's marker. */
NEVER_NULL const char *requirement_rewrite(struct arena *arena,
					   const struct requirement *requirement, const char *name,
					   const char *middle);
