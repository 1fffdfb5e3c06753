/* A bare `install` or `resolve`, which is for the whole project in this folder. */
#pragma once

#include "install/lock_files.h"
#include "install/loop.h"
#include "install/project_trials.h"

/*
 * `task` has everything but its request. These return 1 once they have done it, 0 if the project
 * needs nothing, or -1.
 */
int project_resolve(struct context *context, const struct project_tree *tree,
		    struct install_task task, struct install_result *result, struct error *err);
int project_install(struct context *context, const struct project_tree *tree,
		    const struct install_locks *locks, struct install_task task,
		    struct install_result *result, struct error *err);

/* project_report.c */

NEVER_NULL struct project_report *project_report_make(const struct project_trials *trials,
						      const struct install_result *result);
/* For doctor: the gaps that a check alone shows. */
NEVER_NULL struct project_report *project_report_of_check(const struct context *context,
							  const struct project *project,
							  const struct project_check *check);

/*
 * project_memo.c keeps what the last install of a project showed, in the cache, with everything
 * that it depends on. So installing an unchanged project again neither reads nor imports anything.
 */

/* `shown` is the result's project as the command has shown it. */
void project_memo_save(const struct context *context, const struct install_result *result,
		       const cJSON *shown);
/* That `shown`, if nothing has changed since and the modules that were built are there; or NULL. */
const cJSON *project_memo_recall(const struct context *context, const struct project_tree *tree,
				 const struct locked_set *set);
/* The needs as they were last read, whose line numbers are newer than the lock's; or NULL. */
const cJSON *project_memo_needs(const struct context *context, const struct locked_set *set);
