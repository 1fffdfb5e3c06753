/*
 * Starting threads within the process's limits, and running independent tasks on a few of them. A
 * thread that only makes work quicker is optional: it is started only while all such threads
 * together leave room in memory, descriptors and processes.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

static inline void unlock_cleanup(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* A declaration that locks the mutex until its block ends. */
#define AUTO_LOCK(mutex)                                                                           \
	__attribute__((cleanup(unlock_cleanup), unused)) pthread_mutex_t *const held =             \
		(pthread_mutex_lock(mutex), (mutex))

/* As pthread_create(), with a stack that does not follow `ulimit -s`. */
int thread_start(pthread_t *out, void *(*run)(void *), void *argument);

/* How many optional threads may run at once. */
size_t thread_allowance(void);
/* False if none can be spared. The thread calls thread_end_optional() as its last step. */
bool thread_start_optional(pthread_t *out, void *(*run)(void *), void *argument);
void thread_end_optional(void);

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
/*
 * Reorders the indexes below `count`, so that each of `threads` consecutive ones lies in another
 * part of the range.
 */
size_t parallel_spread(size_t index, size_t count, size_t threads);
