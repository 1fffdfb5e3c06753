/*
 * Each missing archive has a thread that locks, downloads and unpacks it. There are more threads
 * than places to download or to unpack in, so that the network and the cores are busy at the same
 * time.
 */
#include <inttypes.h>
#include <malloc.h>
#include <semaphore.h>

#include "base/file.h"
#include "base/parallel.h"
#include "formats/url.h"
#include "store/layout.h"
#include "store/repack.h"
#include "store/room.h"

enum {
	THREADS = 32,
	DOWNLOADS_AT_ONCE = 8,
	RETURNED_BLOCK_BYTES = 512 << 10,
};

struct task {
	struct arena *arena;
	struct store_request *request;
	const char *name;
	const char *local_path; /* of an archive that can be read where it is */
	struct stat *local_status;
	const char *key;
	int64_t size;
};

struct fetch {
	const struct store *store;
	struct VEC(struct task) tasks;
	sem_t download_places, unpack_places;
	struct meter downloaded, unpacked;
	atomic_size_t downloads_left;
	atomic_bool failed;
};

static const struct store_entry *find_entry(const struct store *store, const struct task *task)
{
	const char *sha256 = task->request->sha256;
	struct slice remembered;
	struct error ignored;

	if (!sha256 && file_read(task->arena, store_path(task->arena, store, "urls", task->key),
				 SHA256_HEX_SIZE, &remembered, &ignored) == 0)
		sha256 = remembered.data;
	return store_lookup_intact(task->arena, store, sha256);
}

static int look_up(void *context, size_t index, struct error *err)
{
	const struct fetch *fetch = context;
	const struct task *task = &fetch->tasks.items[index];

	(void)err;
	task->request->entry = find_entry(fetch->store, task);
	return 0;
}

/* False, with no place taken, once another task has failed. */
static bool take_place(struct fetch *fetch, sem_t *places)
{
	TEMP_FAILURE_RETRY(sem_wait(places));
	if (!fetch->failed)
		return true;
	sem_post(places);
	return false;
}

static int leave_place(struct fetch *fetch, sem_t *places, int result)
{
	if (result < 0)
		fetch->failed = true;
	sem_post(places);
	return result;
}

struct progress {
	struct fetch *fetch;
	bool knows_size;
};

static void count_bytes(void *context, int64_t added)
{
	const struct progress *progress = context;

	meter_add(&progress->fetch->downloaded, added);
}

/* An HTML index lists no sizes. */
static void count_size(void *context, int64_t size)
{
	struct progress *progress = context;
	struct meter *meters[] = {&progress->fetch->downloaded, &progress->fetch->unpacked};

	for (size_t i = 0; !progress->knows_size && i < COUNT_OF(meters); i++) {
		meters[i]->total += size;
		meters[i]->unknown_sizes--;
	}
	progress->knows_size = true;
}

static void count_download(struct fetch *fetch)
{
	if (--fetch->downloads_left == 0)
		meter_finish(&fetch->downloaded);
}

static int download(struct fetch *fetch, const struct task *task, const char *path, char *sha256,
		    struct error *err)
{
	const struct store_request *request = task->request;
	struct progress progress = {fetch, task->size > 0};
	const struct download transfer = {.url = request->url,
					  .path = path,
					  .sha256 = request->sha256,
					  .size = request->size,
					  .prefix_bytes = request->prefix_bytes,
					  .on_bytes = count_bytes,
					  .on_size = count_size,
					  .context = &progress};

	if (http_download(fetch->store->http, &transfer, sha256, err) < 0)
		return -1;
	count_download(fetch);
	return 0;
}

static int hash_local(const struct task *task, char *sha256, struct error *err)
{
	const char *expected = task->request->sha256;

	if (store_hash_local(task->local_path, task->local_status, sha256, err) < 0)
		return error_reclassify(err, STATUS_SOURCE,
					path_exists(task->local_path) ? "source-failed"
								      : "not-found");
	if (expected && !text_equal(expected, sha256))
		return error_set(err, STATUS_SOURCE, "hash-mismatch",
				 "'%s' is not the expected file\nexpected SHA-256 %s\nfound %s",
				 task->local_path, expected, sha256);
	return 0;
}

static int publish(struct fetch *fetch, const struct task *task, const char *path,
		   const char *sha256, struct error *err)
{
	struct store_request *request = task->request;
	const struct archive_file archive = {.path = path,
					     .name = task->name,
					     .cut = request->prefix_bytes > 0,
					     .meter = &fetch->unpacked,
					     .hashed = task->local_status};

	if ((request->sha256 ? store_publish : store_adopt)(task->arena, fetch->store, sha256,
							    &archive, &request->entry, err) < 0)
		return err->status == STATUS_USAGE
			       ? error_reclassify(err, STATUS_SOURCE, "bad-archive")
			       : -1;
	/* A local file may be another one next time. */
	if (request->sha256 || task->local_path)
		return 0;
	return file_publish(store_path(task->arena, fetch->store, "urls", task->key),
			    slice_of(sha256), err);
}

static int obtain_as(struct fetch *fetch, const struct task *task, const char *path,
		     struct error *err)
{
	char sha256[SHA256_HEX_SIZE];
	int result;

	if (!take_place(fetch, &fetch->download_places))
		return 0;
	result = task->local_path ? hash_local(task, sha256, err)
				  : download(fetch, task, path, sha256, err);
	if (leave_place(fetch, &fetch->download_places, result) < 0)
		return -1;
	/* publish() will wait for the hash's lock, whose holder may be waiting for a place. */
	if (!task->request->sha256)
		return publish(fetch, task, path, sha256, err);
	if (!take_place(fetch, &fetch->unpack_places))
		return 0;
	return leave_place(fetch, &fetch->unpack_places, publish(fetch, task, path, sha256, err));
}

static int find_repack(struct fetch *fetch, const struct task *task, int64_t size,
		       struct repack_record *out, struct error *err)
{
	struct http *http = fetch->store->http;

	if (!task->request->sha256 || task->local_path ||
	    !repack_is_possible(http, task->name, size) ||
	    !take_place(fetch, &fetch->download_places))
		return 0;
	return leave_place(fetch, &fetch->download_places,
			   repack_find(task->arena, http, task->key, out, err));
}

/* Returns 1 with the entry, 0 where the wheel itself has to be fetched, or -1. */
static int obtain_repack(struct fetch *fetch, const struct task *task, struct error *err)
{
	struct repack repack = {.http = fetch->store->http,
				.places = &fetch->download_places,
				.downloaded = &fetch->downloaded};
	const struct archive_file archive = {
		.name = task->name, .meter = &fetch->unpacked, .repack = &repack};
	const int found = find_repack(fetch, task, task->size, &repack.record, err);

	if (found <= 0)
		return found;
	if (store_publish(task->arena, fetch->store, task->key, &archive, &task->request->entry,
			  err) == 0) {
		count_download(fetch);
		return 1;
	}
	if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL)
		return -1;
	report_warning(fetch->store->reporter, "repack-refused",
		       "taking the wheel itself, not the lab's repack: %s", err->message);
	return 0;
}

static int obtain_locked(struct fetch *fetch, const struct task *task, struct error *err)
{
	const char *path = store_path(task->arena, fetch->store, "tmp", task->key);
	int result;

	/* Another command may have fetched it while this one waited for the lock. */
	task->request->entry = find_entry(fetch->store, task);
	if (task->request->entry) {
		meter_add(&fetch->unpacked, task->size);
		if (!task->local_path) {
			meter_add(&fetch->downloaded, task->size);
			count_download(fetch);
		}
		return 0;
	}
	result = obtain_repack(fetch, task, err);
	if (result != 0)
		return result < 0 ? -1 : 0;
	result = obtain_as(fetch, task, task->local_path ? task->local_path : path, err);
	unlink(path);
	/* The cache has the wheel now, and can repack it for whoever comes next. */
	if (task->request->entry && find_repack(fetch, task, task->request->entry->archive_size,
						&(struct repack_record){0}, err) < 0)
		return -1;
	return result;
}

static int obtain(void *context, size_t index, struct error *err)
{
	struct fetch *fetch = context;
	const struct task *task = &fetch->tasks.items[index];
	AUTO_CLOSE int lock = store_lock(fetch->store, task->key, true, err);

	if (lock >= 0 && obtain_locked(fetch, task, err) == 0)
		return 0;
	fetch->failed = true;
	if (err->status == STATUS_CANCELLED || !task->request->label)
		return -1;
	return error_context(err, "cannot fetch %s", task->request->label);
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
	sem_init(&fetch.unpack_places, 0, (unsigned)cpu_count() + 1);
	result = parallel_for(fetch.tasks.count, THREADS, obtain, &fetch, err);
	sem_destroy(&fetch.download_places);
	sem_destroy(&fetch.unpack_places);
	if (result == 0)
		meter_finish(&fetch.unpacked);
	return result;
}
