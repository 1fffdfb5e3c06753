/*
 * Building a project's extensions in place, for a folder that need not be the current one: which
 * extensions it has, and which of its files a build of each needs. No code is run. Results live in
 * the arena.
 */
#pragma once

#include "project/extensions.h"
#include "sources/folder.h"

struct in_tree {
	const char *root; /* absolute */
	struct project_extensions found;
	struct strings loaders; /* files that call torch.utils.cpp_extension.load */
};

/*
 * Leaves out tests and docs, and looks for loaders in `most_files` Python files at most. The
 * readers work in the current folder, which is `root` until this returns: no other thread may be
 * using it.
 */
int in_tree_find(struct arena *arena, const char *root, size_t most_files, struct in_tree *out,
		 struct error *err);

/*
 * What an extension's build depends on beyond a scan of its own folder: every header of the
 * project, the native sources that belong to no other extension, and the files that its scripts
 * use. `inputs` is a scan of FOLDER_BUILD_INPUTS.
 */
struct folder in_tree_shared(struct arena *arena, const struct folder *inputs,
			     const char *extension);
/*
 * Copies an extension's source and those headers and sources, each to its place below `to`; and
 * with them the project's Python files and short documents, which a setup.py may read.
 */
int in_tree_copy(const struct folder *shared, const char *extension, const char *to,
		 struct error *err);
