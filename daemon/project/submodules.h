/* A project's git submodules, which a plain clone leaves as empty folders. */
#pragma once

#include "sources/catalog.h"

struct submodule {
	const char *path;   /* from the root */
	const char *url;    /* absolute */
	const char *commit; /* NULL outside git */
	bool is_empty;      /* or missing */
};

struct submodules VEC(struct submodule);

/*
 * Those that .gitmodules names and, in git, the index has too. Left out are entries that git would
 * skip or refuse. Results live in the arena.
 */
struct submodules submodules_list(struct arena *arena, const char *root);
/*
 * Clones an empty submodule atomically, laid out as git itself would do it. With no commit it gets
 * the default branch. One that is not empty is left as it is.
 */
int submodule_fill(struct catalog *catalog, const char *root, const struct submodule *submodule,
		   struct error *err);
