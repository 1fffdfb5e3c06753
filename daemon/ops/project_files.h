/* The files that -r names, and the extras and groups that are wanted of them. Private to ops/. */
#pragma once

#include "ops/job.h"
#include "project/project_file.h"

/* What --extra and --group name. */
struct project_choice project_parts_wanted(struct job *job);
/* Fails if they name something that the files did not offer. */
int project_parts_check(struct job *job, const struct project_choice *offered, struct error *err);
/* Adds to *out, which already holds the operands. */
int project_files_read(struct job *job, struct project_needs *out, struct error *err);
/* For files that ask for no package: fails unless there were none, or a lock stands in. */
int project_files_check_empty(struct job *job, const struct project_needs *asked,
			      struct error *err);
