/*
 * Where a marker holds, as a set of targets. A target is Linux on x86_64 or on aarch64, with one
 * minor version of Python 3, and has a bit of its own. Unlike markers, sets stay small however
 * often they are combined.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define TARGETS_ALL UINT64_MAX

/* A NULL marker holds everywhere. `extras` are those in force, and may be NULL. */
int targets_of_marker(const char *marker, const struct strings *extras, uint64_t *out,
		      struct error *err);
/* Those with this machine's processor. */
uint64_t targets_of_this_machine(void);
/* A marker for a set that is not empty; NULL for all. */
const char *targets_marker(struct arena *arena, uint64_t targets);

/* The marker with each test of `extra` made plain true or false. NULL gives NULL. */
const char *marker_with_extras(struct arena *arena, const char *marker,
			       const struct strings *extras);
