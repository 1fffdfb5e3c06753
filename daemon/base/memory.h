/*
 * Living within a limit on memory, as `ulimit -v` sets on login nodes, and running out of it.
 * Such a limit counts addresses that are only reserved, as most of a thread's stack and heap are.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The lower of the limits on addresses and on data, in bytes; SIZE_MAX where there is none. */
size_t memory_limit(void);
/* Fits the allocators to that limit. To be called before any thread starts or any JSON is made. */
void memory_prepare(void);

/* Fills in the error that running out of memory is, and returns -1. */
int memory_error(struct error *err);
/* Sets how this process tells its user of that error and ends. `end` must not allocate. */
void memory_on_exhaustion(void (*end)(void *context), void *context);
/* For an allocation that has failed. Any thread may call; it aborts if nothing was set. */
_Noreturn void memory_exhausted(void);
