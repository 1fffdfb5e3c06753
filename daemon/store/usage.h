/*
 * Who uses what in a home, so that eviction takes nothing from under a job, on any machine.
 *
 * Each thing that can be evicted has one byte of HOME/in-use, chosen by its path. A job holds a
 * shared lock on that byte from its first use until it ends, and whoever removes the thing needs
 * the exclusive one. Holds belong to the job that this process runs. Any thread may call.
 */
#pragma once

#include "base/error.h"
#include "store/ownership.h"

/*
 * Call it before looking whether `path`, which is below the home, exists. A folder is also marked
 * as used now. It cannot fail: a home that cannot be locked cannot be evicted from either.
 */
void usage_hold(const char *home, const char *path);
/* Ends all holds. For arena_defer(). */
void usage_release(void *unused);

/* Removes a file or folder at one stroke, and returns 1; or 0 if a job holds it, or -1. */
int usage_evict(const char *home, const char *path, struct error *err);

/*
 * scratch.c: folders for work in progress, in the home's tmp/. A job holds each of its own
 * (store/usage.h), so one that nobody holds was left by a killed job, whichever machine that ran
 * on.
 */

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
