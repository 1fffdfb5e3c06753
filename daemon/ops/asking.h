/*
 * The request that a command's operands, options and files make. Files are read first, since they
 * can name indexes; paths and URLs are named last, since that takes the sources.
 */
#pragma once

#include "ops/job.h"
#include "project/requirements_file.h"

/* Before job_open(). With no operand and no -r, it reads the project in this folder, if any. */
int asking_read(struct job *job, struct project_needs *out, struct error *err);
/* Adds what --build-env says. */
int asking_build_variables(struct job *job, struct request *out, struct error *err);
/* After job_choose_host(): the request for one requirement, path or URL. */
int asking_locate(struct job *job, const char *text, struct request *out, struct error *err);
/* After job_choose_host(). */
int asking_to_request(struct job *job, struct project_needs *asked, struct request *out,
		      struct error *err);
