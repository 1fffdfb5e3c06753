/* The torch nearest to a report's with which the solver finds a set. Private to diagnose/. */
#pragma once

#include "diagnose/diagnosis.h"
#include "plan/plan.h"

struct torch_search {
	struct strings others; /* the requirements beside torch */
	const char *range;     /* of torch; NULL for any */
	const char *python;    /* a minor version, or NULL */
	bool compiles;         /* envd must have an nvcc for it */
	bool needs_cuda;
	bool must_know_gpus; /* code for an earlier GPU of the family has proved not to be enough */
};

/* The version to stay near: the report's, the project's, or the last for the report's CUDA; or
 * NULL. */
const char *torch_to_stay_near(const struct diagnosis *diagnosis);
/* Whether there is a set. Without a GPU in the report, that only shows that the versions agree. */
bool nearest_torch(const struct diagnosis *diagnosis, const struct settings *settings,
		   const struct torch_search *search, struct locked_set *out);
