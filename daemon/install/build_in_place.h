/*
 * A project's own extensions, built from a copy and left among its source. A build is kept under
 * its key, and is not repeated. Each one that succeeds is appended to *built.
 */
#pragma once

#include "install/build_target.h"
#include "install/result.h"

/*
 * Builds one extension of the project in the current folder, with these "NAME=VALUE" variables. One
 * whose setup.py has switches may rightly make no module.
 */
int build_extension_in_place(struct context *context, const struct build_target *target,
			     const struct project_extension *extension, struct strings variables,
			     struct built_extensions *built, struct error *err);
/*
 * Builds all that are in and below `root`. Once they are planned, *set is the set of one of them,
 * and of one that uses nvcc if any does.
 */
int build_all_in_place(struct context *context, const struct build_target *target, const char *root,
		       const struct locked_set **set, struct built_extensions *built,
		       struct error *err);
