/*
 * Starting threads within the process's limits. A thread that only makes work quicker is started
 * only while all such threads together leave room in memory, descriptors and processes.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* As pthread_create(), with a stack that does not follow `ulimit -s`. */
int thread_start(pthread_t *out, void *(*run)(void *), void *argument);

/* How many optional threads may run at once. */
size_t thread_allowance(void);
/* False if none can be spared. The thread calls thread_end_optional() as its last step. */
bool thread_start_optional(pthread_t *out, void *(*run)(void *), void *argument);
void thread_end_optional(void);
