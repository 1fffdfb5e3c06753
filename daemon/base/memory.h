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
/* The bytes that all programs have written and that are not on a disk yet; SIZE_MAX if unknown. */
size_t memory_unwritten(void);

/* Fills in the error that running out of memory is, and returns -1. */
int memory_error(struct error *err);
/* Sets how this process tells its user of that error and ends. `end` must not allocate. */
void memory_on_exhaustion(void (*end)(void *context), void *context);
/* For an allocation that has failed. Any thread may call; it aborts if nothing was set. */
_Noreturn void memory_exhausted(void);

/* These show AddressSanitizer the spare room in buffers and vectors. Without it they do nothing. */
#if defined(__SANITIZE_ADDRESS__)
#define WITH_ASAN 1
#elif defined(__has_feature)
#define WITH_ASAN __has_feature(address_sanitizer)
#else
#define WITH_ASAN 0
#endif

#if WITH_ASAN
#include <sanitizer/asan_interface.h>
#define memory_forbid(start, size) __asan_poison_memory_region(start, size)
#define memory_allow(start, size) __asan_unpoison_memory_region(start, size)
#else
#define memory_forbid(start, size) ((void)0)
#define memory_allow(start, size) ((void)0)
#endif
