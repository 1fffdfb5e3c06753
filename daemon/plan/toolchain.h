/* Choosing the nvcc and the host compiler that a plan's extensions are built with. */
#pragma once

#include "plan/library_headers.h"
#include "plan/problem.h"

/* A library whose headers one of the lock's builds includes. */
struct header_need {
	const struct locked_package *package;
	struct library_use use;
};

struct header_needs VEC(struct header_need);

/*
 * Whether an nvcc that fits this torch and the GPUs is here, or on a source that is not turned off.
 */
bool toolchain_has_nvcc(const struct problem *problem, const struct torch_build *build);

/*
 * Takes the best toolchain that can really be had, and sets the stack's targets to match. `build`
 * is the torch to build against, or NULL. In the stack's scope no source is asked.
 *
 * Packages with the headers that a build needs are added to that build's own requirements, so that
 * the keys of the other builds do not change.
 */
int toolchain_choose(const struct problem *problem, const struct torch_build *build, bool with_cuda,
		     const struct header_needs *headers, struct locked_set *set, struct error *err);
