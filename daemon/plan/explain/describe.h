/* A plan in words: the reason for each part of its stack, and what a person should know of it. */
#pragma once

#include "db/matrix.h"
#include "lock/lock.h"

struct plan_choice {
	const char *part, *choice, *reason; /* "CUDA", "11.3", "what this torch was built with" */
};

struct plan_choices VEC(struct plan_choice);

/* One for each part of the stack, from the GPU upward. */
struct plan_choices describe_choices(struct arena *arena, const struct matrix *matrix,
				     const struct locked_set *set);
/* "compiled for sm_86 from LABEL", or "built from source". It does not say where, or by whom. */
NEVER_NULL const char *describe_build(struct arena *arena, const struct locked_set *set,
				      const struct locked_build *build);
/* Warns of known defects, and of what nobody has verified. */
void describe_caveats(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, const struct reporter *reporter);
