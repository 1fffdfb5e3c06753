/* A compute capability is an int, ten times the major plus the minor: 86, 120. 0 is unknown. */
#pragma once

#include "base/text.h"

struct capabilities VEC(int);

static inline int capability_major(int capability)
{
	return capability / 10;
}

/* Reads "8.6", "sm_86", "sm86" or "compute_86", in any case. Anything else gives 0. */
int capability_parse(const char *text);
/* "8.6" */
NEVER_NULL const char *capability_text(struct arena *arena, int capability);
/* "sm_86" */
NEVER_NULL const char *capability_sm(struct arena *arena, int capability);

/* How torch names a build: "cu118" for CUDA "11.8", and "cpu" for NULL. */
NEVER_NULL const char *cuda_variant(struct arena *arena, const char *cuda);

bool capabilities_contain(const struct capabilities *list, int capability);
/* Keeps the list ascending and free of repeats. */
void capabilities_add(struct arena *arena, struct capabilities *list, int capability);
/* Passes over the texts that are none. */
struct capabilities capabilities_parse(struct arena *arena, struct strings texts);
/* "8.0", "8.6", ... */
struct strings capabilities_texts(struct arena *arena, const struct capabilities *list);
