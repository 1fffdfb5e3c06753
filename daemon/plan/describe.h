/* A plan in words: the reason for each link of its stack, and what a person should know of it. */
#pragma once

#include "db/matrix.h"
#include "lock/lock.h"

/* Appends {"part", "choice", "reason"} to the array for each link, from the GPU upward. */
void describe_choices(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, cJSON *array);
/* "compiled for sm_86 from LABEL", or "built here". */
NEVER_NULL const char *describe_build(struct arena *arena, const struct locked_set *set,
				      const struct locked_build *build);
void describe_caveats(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, const struct reporter *reporter);
