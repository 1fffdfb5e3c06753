/* Packages that own the same files, as OpenCV's builds do. Private to ops/. */
#pragma once

#include "ops/job.h"

/* Of each such group that the request names, chooses the one that stands in for the others. */
int substitutes_choose(struct job *job, struct request *request, struct error *err);
