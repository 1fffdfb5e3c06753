/* What is known against an extension's ready-made wheels, as facts. Private to plan/. */
#pragma once

#include "plan/graph.h"

/* Rules the candidate out if a host's glibc is older than `needed`, which may be NULL. */
void wheel_require_glibc(struct graph *graph, const struct package *package, size_t index,
			 const char *needed);
/* Keeps a wheel from the hosts and the builds of torch that it has been found not to load with. */
int wheel_exclude_known_failures(struct graph *graph, const struct package *package, size_t index,
				 struct error *err);

/* prebuilt.c: the glibc that a recipe's row states for this choice of a place; otherwise NULL. */
const char *prebuilt_glibc(const struct package *package, const struct candidate *chosen);
