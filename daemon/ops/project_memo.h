/*
 * What the last install of a project found, kept in the cache under everything that it depends on.
 * So installing an unchanged project again neither reads nor imports anything. Private to ops/.
 */
#pragma once

#include "ops/job.h"
#include "project/project.h"

/* Keeps the result's "project". */
void project_memo_save(struct job *job, const struct project *project, const struct lock *lock);
/* That "project" if nothing has changed since, and the modules that were built are there; or NULL.
 */
const cJSON *project_memo_recall(struct job *job, const struct project_tree *tree,
				 const struct lock *lock);
/* The needs as they were last read, whose lines are newer than the lock's; or NULL. */
const cJSON *project_memo_needs(struct job *job, const struct lock *lock);
