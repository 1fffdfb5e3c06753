/*
 * The native code inside a project's tree that no package installs: folders whose setup.py compiles
 * modules where they lie, and Python files that have torch compile them at import. No code is run.
 * Results live in the arena.
 */
#pragma once

#include "sources/folder.h"

struct in_tree {
	const char *root;          /* absolute */
	struct strings extensions; /* folders, from the root; "" is the root itself */
	struct strings loaders;    /* files that call torch.utils.cpp_extension.load */
};

/* Looks at `most_entries` files and folders at most, the nearest to the root first. */
int in_tree_find(struct arena *arena, const char *root, size_t most_entries, struct in_tree *out,
		 struct error *err);

/*
 * What an extension may include from outside its own folder: every header of the project, and the
 * native sources that belong to no other extension. `inputs` is a scan of FOLDER_BUILD_INPUTS.
 */
struct folder in_tree_shared(struct arena *arena, const struct folder *inputs,
			     const char *extension);
/*
 * Copies an extension's source and those files, each to its place below `to`; and with them the
 * project's Python files and short documents, which a setup.py may read.
 */
int in_tree_copy(const struct folder *shared, const char *extension, const char *to,
		 struct error *err);
