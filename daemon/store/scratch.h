/*
 * Folders for work in progress, in the home's tmp/. A job holds each of its own (store/usage.h), so
 * one that nobody holds was left by a killed job, whichever machine that ran on.
 */
#pragma once

#include "store/ownership.h"

/* Anything else in tmp/ is not envd's. */
#define SCRATCH_NAMES "held-+([a-z-])-" HEX_16 "*(" ASIDE_SUFFIX ")"

/*
 * Makes a folder that arena_free() removes, after a sweep. `purpose` is a lower-case word for its
 * name.
 */
int scratch_make(struct arena *arena, const char *home, const char *purpose, const char **out,
		 struct error *err);
/* Removes what killed jobs left. */
void scratch_sweep(const char *home);
