/* Runs independent tasks on a few threads. */
#pragma once

#include "base/error.h"

/* The cores that this process may run on. */
size_t cpu_count(void);

/*
 * Calls task(context, i, err) for each i below count, starting them in order, on up to `threads`
 * threads, the caller's among them; on that alone where the process's limits allow no more. After a
 * failure or a cancel no further task starts, and the first error is returned once the running ones
 * have ended.
 */
int parallel_for(size_t count, size_t threads, int (*task)(void *, size_t, struct error *),
		 void *context, struct error *err);
