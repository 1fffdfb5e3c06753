#include "base/thread.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/memory.h"

enum {
	STACK_BYTES = 2 << 20,
	/* What the libraries and the first thread need, and then what the busiest thread does. */
	BASIC_BYTES = 128 << 20,
	BYTES_PER_THREAD = 32 << 20,
	BASIC_DESCRIPTORS = 32,
	DESCRIPTORS_PER_THREAD = 12,
	/* libcurl starts another to look up a name, and the user's other programs count too. */
	PROCESSES_PER_THREAD = 8,
};

static atomic_size_t optional_threads;

int thread_start(pthread_t *out, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	int result;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	result = pthread_create(out, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return result;
}

static size_t share_of(size_t limit, size_t basic, size_t each)
{
	return limit > basic ? (limit - basic) / each : 0;
}

size_t thread_allowance(void)
{
	struct rlimit descriptors = {.rlim_cur = RLIM_INFINITY}, processes = descriptors;
	const size_t by_memory = share_of(memory_limit(), BASIC_BYTES, BYTES_PER_THREAD);
	size_t by_descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	getrlimit(RLIMIT_NPROC, &processes);
	by_descriptors = share_of(descriptors.rlim_cur, BASIC_DESCRIPTORS, DESCRIPTORS_PER_THREAD);
	return MIN(MIN(by_memory, by_descriptors), processes.rlim_cur / PROCESSES_PER_THREAD);
}

bool thread_start_optional(pthread_t *out, void *(*run)(void *), void *argument)
{
	if (optional_threads++ < thread_allowance() && thread_start(out, run, argument) == 0)
		return true;
	optional_threads--;
	return false;
}

void thread_end_optional(void)
{
	optional_threads--;
}

struct pool {
	int (*task)(void *, size_t, struct error *);
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_bool failed;
	struct error *first_error;
};

size_t cpu_count(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
								    : 1;
}

static void work(struct pool *pool)
{
	struct error err = {0};

	for (size_t i; !pool->failed && (i = pool->next++) < pool->count;)
		if ((cancel_check(&err) < 0 || pool->task(pool->context, i, &err) < 0) &&
		    !atomic_exchange(&pool->failed, true))
			*pool->first_error = err;
}

static void *help(void *pool)
{
	work(pool);
	thread_end_optional();
	return NULL;
}

int parallel_for(size_t count, size_t threads, int (*task)(void *, size_t, struct error *),
		 void *context, struct error *err)
{
	struct pool pool = {.task = task, .context = context, .count = count, .first_error = err};
	pthread_t helpers[63];
	size_t started = 0;

	while (started + 1 < threads && started + 1 < count && started < COUNT_OF(helpers) &&
	       thread_start_optional(&helpers[started], help, &pool))
		started++;
	work(&pool);
	while (started)
		pthread_join(helpers[--started], NULL);
	return pool.failed ? -1 : 0;
}

size_t parallel_spread(size_t index, size_t count, size_t threads)
{
	const size_t part = index % threads;

	return part * (count / threads) + MIN(part, count % threads) + index / threads;
}
