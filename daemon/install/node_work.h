/*
 * With the setting build-on, compiling and the run on the GPU are done by Slurm jobs. This side
 * fetches all that a job needs first, since nodes may have no network. The functions that perform
 * a task are the node's side, for commands/slurm_job.c, and add what they find to `answer`.
 */
#pragma once

#include "install/apply.h"
#include "install/context.h"
#include "install/result.h"

#define TASK_BUILD "build"
#define TASK_TEST "test"

/* node_builds.c */

/* Appends the application's builds that are yet to be made, and are for nodes to make. */
void node_builds_add(const struct application *apply, struct source_builds *out);
/*
 * Runs them side by side. Each wheel is then kept in the home, and each failure in the catalog,
 * from where node_build_await() gives it. So this fails only where Slurm itself does.
 */
int node_builds_run(struct catalog *catalog, const struct source_builds *builds, struct error *err);
/* The same for one, unless it has been run. It fails as the build did, and fills its fault. */
int node_build_await(struct catalog *catalog, const struct source_build *source, struct error *err);
int node_build_perform(struct context *context, const cJSON *task, cJSON *answer,
		       struct error *err);

/* node_tests.c */

struct gpu_tests {
	const char *prefix;
	const struct locked_set *installed; /* what the prefix has just been given, or NULL */
	struct lock stored; /* further sets, which a node installs for itself from the home */
};

/* Tests on this machine's GPUs, and with build-on on each kind of node that a set is for. */
int gpu_tests_run(struct context *context, const struct gpu_tests *tests, struct gpu_results *out,
		  struct error *err);
/* `folder` is the job's own. */
int node_test_perform(struct context *context, const char *folder, const cJSON *task, cJSON *answer,
		      struct error *err);
