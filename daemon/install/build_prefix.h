/*
 * The prefixes that a build runs in: one with its Python and requirements, and one with its
 * compilers. With torch they have tens of thousands of files, and making them takes longer than
 * compiling an edited file does. So they can be kept, in HOME/cache/tools/. A kept one holds only
 * what its packages do, and serves any build, since a sandbox lets none write there.
 */
#pragma once

#include "env/env.h"
#include "sources/catalog.h"

struct build_prefix {
	const struct env_spec *spec;
	/* Another environment's folders, which follow the prefix's own on the import path. */
	struct strings foreign_folders;
	bool is_kept; /* only for a build in a sandbox */
};

/* Fills *folder, or if the prefix is kept, makes *folder name that one. */
int build_prefix_make(struct catalog *catalog, const struct build_prefix *wanted,
		      const char **folder, struct error *err);
