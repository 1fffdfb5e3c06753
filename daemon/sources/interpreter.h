/* The Python interpreters of this machine. */
#pragma once

#include "sources/catalog.h"

struct interpreter {
	const char *path;    /* never one inside a virtual environment */
	const char *version; /* "3.11.2" */
	const char *abi;     /* "cp311" */
	const char *stdlib;  /* the folder that holds os.py */
	bool has_headers;    /* extensions can be compiled for it */
	/* The folders of $LD_LIBRARY_PATH that it cannot do without; NULL for most. */
	const char *library_path;
};

struct interpreters VEC(struct interpreter);

/* Fails, as bad input, unless the program is a CPython of 3.6 or later. */
int interpreter_probe(struct catalog *catalog, const char *program, struct interpreter *out,
		      struct error *err);
/*
 * Those on PATH: the one called python3 first, and those with a library path last. Environments
 * that envd made are passed over.
 */
NEVER_NULL const struct interpreters *interpreters_find(struct catalog *catalog);

/* The library path of the interpreter that an environment was made from. Safe on any thread. */
const char *interpreter_library_path(struct arena *arena, const char *prefix);

/*
 * The path of the pip wheel that comes with an interpreter, or NULL. `stdlib` is the folder that
 * holds its os.py: for a conda Python, lib/pythonX.Y in the store entry's tree.
 */
const char *bundled_pip(struct arena *arena, const char *stdlib);
