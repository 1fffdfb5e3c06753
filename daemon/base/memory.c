#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/json.h"

enum {
	/* glibc reserves 64 MiB for each heap, and makes up to eight for each core. */
	BYTES_PER_HEAP = 1 << 30,
	MOST_HEAPS = 64,
	MEMINFO_MOST_BYTES = 1 << 16,
};

static void (*ending)(void *context);
static void *ending_context;

size_t memory_limit(void)
{
	struct rlimit addresses = {.rlim_cur = RLIM_INFINITY}, data = addresses;

	getrlimit(RLIMIT_AS, &addresses);
	getrlimit(RLIMIT_DATA, &data);
	return MIN(addresses.rlim_cur, data.rlim_cur);
}

size_t memory_unwritten(void)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = file_read_or_empty(scratch, "/proc/meminfo", MEMINFO_MOST_BYTES).data;
	const char *dirty = strstr(text, "\nDirty:"), *writing = strstr(text, "\nWriteback:");

	if (!dirty || !writing)
		return SIZE_MAX;
	return 1024 * (strtoul(strchr(dirty, ':') + 1, NULL, 10) +
		       strtoul(strchr(writing, ':') + 1, NULL, 10));
}

/* cJSON leaves out a value that it has no memory for, and its callers would not notice. */
static void *allocate_for_json(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		memory_exhausted();
	return memory;
}

void memory_prepare(void)
{
	const size_t limit = memory_limit();

	if (limit != SIZE_MAX)
		mallopt(M_ARENA_MAX, (int)MIN(1 + limit / BYTES_PER_HEAP, MOST_HEAPS));
	cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, free});
}

int memory_error(struct error *err)
{
	const size_t limit = memory_limit();

	if (limit == SIZE_MAX) {
		error_set(err, STATUS_LOCAL, CAUSE_OUT_OF_MEMORY, "out of memory");
		return error_advice(err, "Free some memory, and run the command again.");
	}
	error_set(err, STATUS_LOCAL, CAUSE_OUT_OF_MEMORY, "out of memory, under a limit of %zu MiB",
		  limit >> 20);
	return error_advice(err, "Raise the limit ('ulimit -v' or 'ulimit -d'), or run the command "
				 "again on a node that allows more.");
}

void memory_on_exhaustion(void (*end)(void *context), void *context)
{
	ending = end;
	ending_context = context;
}

void memory_exhausted(void)
{
	/* Never unlocked, so that other threads wait here for the first to end the process. */
	static pthread_mutex_t only_one = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&only_one);
	if (ending)
		ending(ending_context);
	abort();
}
