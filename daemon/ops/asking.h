/*
 * The request that a command's operands, options and files make. Files are read first, since they
 * can name indexes; paths and URLs are named last, since that takes the sources.
 */
#pragma once

#include "ops/job.h"
#include "project/requirements_file.h"

/* Before job_open(): the operands, and the files that -r and -c name. */
int asking_read(struct job *job, struct project_needs *out, struct error *err);
/* Adds the indexes that files name to the job's options. False if they name none. */
bool asking_adopt_sources(struct job *job, const struct project_needs *needs);
/* Adds what the needs say of Python and of CUDA. A Python that the request has already stays. */
int asking_add_interpreter(struct job *job, struct project_needs *asked, struct request *out,
			   struct error *err);
void asking_warn_of_unmet(struct job *job, const struct project_needs *needs);
/* The request that the options alone make, -c among them. */
int asking_for_options(struct job *job, struct request *out, struct error *err);
/* "--upgrade NAME" asks for a name that is neither locked nor `known`, as it does of pip. */
void asking_add_upgrades(struct job *job, const struct lock *earlier, const struct map *known,
			 struct request *request);
/* What the user names outranks a project's files, and is not held to its era. */
void asking_note_typed(struct job *job, struct request *request);
/* Adds what --build-env says. */
int asking_build_variables(struct job *job, struct request *out, struct error *err);
/* After job_choose_host(): the request for one requirement, path or URL. */
int asking_locate(struct job *job, const char *text, struct request *out, struct error *err);
/* After job_choose_host(). */
int asking_to_request(struct job *job, struct project_needs *asked, struct request *out,
		      struct error *err);
