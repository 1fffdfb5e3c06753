/* Finding and reading the files that -r names, or the project in this folder. Private to ops/. */
#pragma once

#include "ops/job.h"
#include "project/requirements_file.h"

/* Adds to *out, which already holds the operands. */
int project_files_read(struct job *job, struct project_needs *out, struct error *err);
/* Fails if the files, once turned into `request`, ask for no package and no lock stands in. */
int project_files_check(struct job *job, const struct project_needs *asked,
			const struct request *request, struct error *err);
