/*
 * Folders for work in progress, in the home's tmp/. A job holds each of its own (store/usage.h), so
 * one that nobody holds was left by a killed job, whichever machine that ran on.
 */
#pragma once

#include "base/error.h"

/* Sweeps, and makes a folder that arena_free() removes. `purpose` is a word for its name. */
int scratch_make(struct arena *arena, const char *home, const char *purpose, const char **out,
		 struct error *err);
/* Removes what killed jobs left. */
void scratch_sweep(const char *home);
