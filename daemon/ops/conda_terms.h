/* A conda environment's match specs, in the terms of a request. Private to ops/. */
#pragma once

#include "ops/job.h"
#include "project/requirements_file.h"

/*
 * Adds to a request that already holds what pip was to install, which has the last word. What has
 * no place in a request is added to asked->unmet.
 */
int conda_terms_add(struct job *job, struct project_needs *asked, struct request *request,
		    struct error *err);
