/* Which files of a project a user starts. */
#pragma once

#include "project/code_modules.h"

struct code_start {
	struct code_file *file;
	const char *run_folder;
	enum reach reach; /* REACH_MAIN for an entry point, and REACH_LIKELY for a side tool */
	bool is_imported; /* as a console script's module or a package is, rather than run */
};

struct code_starts VEC(struct code_start);

/* The one to try first leads. */
struct code_starts code_find_starts(struct code_modules *modules, const struct code_hints *hints);
/*
 * Whether a file below `folder` stands apart from the code there: it is a test, an example, a
 * script or part of a project of its own.
 */
bool code_stands_apart(struct arena *scratch, const struct project_tree *tree, const char *folder,
		       const char *path);
