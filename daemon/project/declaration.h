/*
 * What a Python package declares in one file, in the same form for pyproject.toml, setup.cfg and
 * setup.py. package_info.h combines these for a build, and readers/pyproject.c makes needs of them.
 * Results live in the arena.
 */
#pragma once

#include "base/json.h"

struct declared {
	const char *text; /* NULL when absent */
	size_t line;
	bool is_file; /* the text names a requirements file, from the package's folder */
};

struct declared_list VEC(struct declared);

struct declared_extra {
	const char *name; /* normalised */
	struct declared_list requirements;
};

/* A program that installing the package makes. */
struct console_script {
	const char *name;
	const char *module; /* dotted */
};

struct console_scripts VEC(struct console_script);

struct declaration {
	const char *name, *version; /* NULL when reading cannot tell */
	struct declared python_range;
	struct declared_list requirements;
	struct VEC(struct declared_extra) extras;
	struct console_scripts scripts;
	bool hides_requirements; /* only a build can tell some of them */
	bool is_static;          /* no build can give other requirements or extras */
	bool is_package;         /* it describes a distribution */
	bool denies_package;     /* it says that the project is not to be installed */
};

/* On an error, *out has what was read so far, and *line is that of the fault. */
int declaration_of_pyproject(struct arena *arena, const cJSON *document, struct declaration *out,
			     size_t *line, struct error *err);
int declaration_of_setup_config(struct arena *arena, const char *text, struct declaration *out,
				struct error *err);

/* Adds the extra if it is new. The pointer lasts until the next call. */
NEVER_NULL struct declared_list *
declaration_extra(struct arena *arena, struct declaration *declaration, const char *name);
/* Takes "SCRIPT = MODULE:FUNCTION". */
void declaration_add_script(struct arena *arena, struct declaration *declaration,
			    const char *entry_point);
