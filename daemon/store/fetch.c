/*
 * Each missing archive has a thread that locks, downloads and unpacks it. There are more threads
 * than places to download or to unpack in, so that the network and the cores are busy at the same
 * time.
 */
#include <inttypes.h>
#include <malloc.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "formats/web/url.h"
#include "store/fetch_task.h"
#include "store/room.h"

enum {
	THREADS = 32,
	DOWNLOADS_AT_ONCE = 8,
	RETURNED_BLOCK_BYTES = 512 << 10,
	BYTES_PER_UNPACKING = 384 << 20, /* zstd's window alone can be 128 MiB */
};

static int look_up(void *context, size_t index, struct error *err)
{
	const struct fetch *fetch = context;
	const struct task *task = &fetch->tasks.items[index];

	(void)err;
	task->request->entry = task_find_entry(fetch->store, task);
	return 0;
}

static int obtain(void *context, size_t index, struct error *err)
{
	struct fetch *fetch = context;

	return task_obtain(fetch, &fetch->tasks.items[index], err);
}

static int add_task(struct arena *arena, struct fetch *fetch, struct store_request *request,
		    struct error *err)
{
	const char *url = url_without_fragment(arena, url_without_credentials(arena, request->url));
	struct task task = {.arena = arena_new(), .request = request, .key = request->sha256};

	arena_adopt(arena, task.arena);
	request->entry = NULL;
	task.name = request->file_name ? request->file_name : url_file_name(arena, url);
	task.size = request->prefix_bytes ? request->prefix_bytes : request->size;
	task.local_path = request->prefix_bytes ? NULL : url_to_path(arena, url);
	task.local_status = task.local_path ? NEW(arena, struct stat) : NULL;
	if (!task.key)
		task.key = sha256_of(arena, slice_of(arena_printf(arena, "%s %" PRId64, url,
								  request->prefix_bytes)));
	if (!sha256_is_valid(task.key))
		return error_input(err, "'%s', given for '%s', is not a SHA-256", task.key,
				   task.name);
	VEC_PUSH(arena, &fetch->tasks, task);
	return unpack_check_name(task.name, err);
}

static int largest_first(const void *a, const void *b)
{
	const struct task *left = a, *right = b;

	return (left->size < right->size) - (left->size > right->size);
}

static void keep_missing(struct fetch *fetch)
{
	size_t missing = 0;

	VEC_EACH(task, &fetch->tasks)
		if (!task->request->entry)
			fetch->tasks.items[missing++] = *task;
	fetch->tasks.count = missing;
	VEC_SORT(&fetch->tasks, largest_first);
}

static int64_t known_bytes(const struct fetch *fetch)
{
	int64_t sum = 0;

	VEC_EACH(task, &fetch->tasks)
		if (task->size > 0 && __builtin_add_overflow(sum, task->size, &sum))
			return INT64_MAX;
	return sum;
}

static void set_meters(struct fetch *fetch)
{
	fetch->downloaded =
		(struct meter){.reporter = fetch->store->reporter, .label = "downloading"};
	fetch->unpacked = (struct meter){.reporter = fetch->store->reporter, .label = "unpacking"};
	VEC_EACH(task, &fetch->tasks) {
		fetch->unpacked.unknown_sizes += task->size <= 0;
		fetch->downloaded.unknown_sizes += task->size <= 0 && !task->local_path;
		fetch->unpacked.total += task->size;
		fetch->downloaded.total += task->local_path ? 0 : task->size;
		fetch->downloads_left += !task->local_path;
	}
}

int store_fetch(struct arena *arena, const struct store *store, struct store_request *requests,
		size_t count, struct error *err)
{
	struct fetch fetch = {.store = store};
	int result;

	for (size_t i = 0; i < count; i++)
		if (add_task(arena, &fetch, &requests[i], err) < 0)
			return -1;
	if (parallel_for(count, cpu_count(), look_up, &fetch, err) < 0)
		return -1;
	keep_missing(&fetch);
	if (!fetch.tasks.count)
		return 0;
	store_sweep(store);
	if (room_require(store_path(arena, store, "tmp", ""), known_bytes(&fetch), "the downloads",
			 err) < 0)
		return -1;
	/* Else each thread's heap keeps the decoders' buffers once freed, doubling the peak. */
	mallopt(M_MMAP_THRESHOLD, RETURNED_BLOCK_BYTES);
	set_meters(&fetch);
	sem_init(&fetch.download_places, 0, DOWNLOADS_AT_ONCE);
	sem_init(&fetch.unpack_places, 0,
		 (unsigned)MIN(cpu_count(), memory_limit() / BYTES_PER_UNPACKING) + 1);
	result = parallel_for(fetch.tasks.count, THREADS, obtain, &fetch, err);
	sem_destroy(&fetch.download_places);
	sem_destroy(&fetch.unpack_places);
	if (result == 0)
		meter_finish(&fetch.unpacked);
	return result;
}
