/*
 * Building for an environment that stays as it is, whoever made it: `envd build`, and extensions.
 */
#pragma once

#include "inspect/environment.h"
#include "install/build_run.h"
#include "install/context.h"
#include "install/result.h"
#include "plan/plan.h"

struct build_target {
	struct environment environment;
	struct existing existing; /* as the planner sees it */
};

/* One source's build for a target. */
struct target_build {
	struct plan plan;           /* the target's own set, with the source as its only build */
	struct source_build source; /* which points into that */
	const struct store_entry *entry;
	bool reused;
};

/* The context's prefix. This also opens the context, and chooses its host. */
int build_target_open(struct context *context, struct build_target *out, struct error *err);
/* The same for a prefix of envd's, and a context that has its host. */
int build_target_of_prefix(struct context *context, struct build_target *out, struct error *err);

/* Plans the build of the one source that the request names. */
int build_target_plan(struct context *context, const struct build_target *target,
		      const struct request *request, struct target_build *out, struct error *err);
/* Gives the build its key, and its entry if it has been made before. */
int build_target_look_up(struct catalog *catalog, struct target_build *build, struct error *err);
/* Loads the build's compiled modules in the target. Fails if they cannot be linked. */
int build_target_check(struct context *context, const struct build_target *target,
		       const struct target_build *build, struct error *err);
/* All three, and the build itself, for a requirement, path or URL. */
int build_target_wheel(struct context *context, const struct build_target *target,
		       const char *source, struct target_build *out, struct error *err);

/* Copies a result, unless it is there. It renames, since a program may have the old file mapped. */
int build_deliver(struct arena *arena, const char *from, const char *to, struct error *err);

/*
 * A project's own extensions, built from a copy and left among its source. A build is kept under
 * its key, and is not repeated. Each one that succeeds is appended to *built.
 */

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
