#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/cancel.h"
#include "base/thread.h"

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
