/*
 * A project's own extensions, built from a copy and left among its source. A build is kept under
 * its key, and is not repeated. Private to ops/.
 */
#pragma once

#include "ops/destination.h"
#include "project/extensions.h"

/*
 * Builds one extension of the project in the current folder, with these "NAME=VALUE" variables,
 * which may be NULL. `shown` gets "folder", "key", "reused", and as paths from the root "modules"
 * and "generated": the Python files that its setup.py writes. One that has switches may rightly
 * make no module.
 */
int build_extension_in_place(struct job *job, const struct destination *destination,
			     const struct project_extension *extension,
			     const struct strings *variables, cJSON *shown, struct error *err);
/* Builds all that are in and below `root`, and lists them in the job's result. */
int build_in_tree(struct job *job, const struct destination *destination, const char *root,
		  struct error *err);
