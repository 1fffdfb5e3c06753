/*
 * store_fetch(). Each missing archive has a task, whose thread locks, downloads and unpacks it.
 * Semaphores limit how many download and how many unpack at a time. There are more threads than
 * either allows, so that the network and the cores are busy together.
 */
#include <inttypes.h>
#include <malloc.h>
#include <semaphore.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "formats/web/url.h"
#include "store/layout.h"
#include "store/zip_stream.h"

enum {
	THREADS = 32,
	DOWNLOADS_AT_ONCE = 8,
	RETURNED_BLOCK_BYTES = 512 << 10,
	BYTES_PER_UNPACKING = 384 << 20, /* zstd's window alone can be 128 MiB */
};

struct task {
	struct arena *arena;
	struct store_request *request;
	const char *name;
	const char *local_path; /* of an archive that can be read where it is */
	struct stat *local_status;
	const char *key; /* see store/layout.h */
	int64_t size;
};

struct fetch {
	const struct store *store;
	struct VEC(struct task) tasks;
	sem_t download_slots, unpack_slots;
	struct meter downloaded, unpacked;
	atomic_size_t downloads_left;
	atomic_bool failed;
};

static const struct store_entry *find_entry(const struct store *store, const struct task *task)
{
	const char *sha256 = task->request->sha256;
	struct slice remembered;

	if (!sha256 && file_read(task->arena, store_path(task->arena, store, "urls", task->key),
				 SHA256_HEX_SIZE, &remembered, IGNORE_ERROR) == 0)
		sha256 = remembered.data;
	return store_lookup_intact(task->arena, store, sha256);
}

/* False, with no slot taken, once another task has failed. */
static bool take_slot(struct fetch *fetch, sem_t *slots)
{
	TEMP_FAILURE_RETRY(sem_wait(slots));
	if (!fetch->failed)
		return true;
	sem_post(slots);
	return false;
}

static int leave_slot(struct fetch *fetch, sem_t *slots, int result)
{
	if (result < 0)
		fetch->failed = true;
	sem_post(slots);
	return result;
}

/* One try at an archive. A zip is first tried as a stream, and if that fails, as a whole file. */
struct attempt {
	struct fetch *fetch;
	const struct task *task;
	const char *path;
	struct zip_stream *stream; /* NULL once it is known not to hold the archive */
	bool is_counted, knows_size;
	bool has_arrived; /* with this hash */
	char sha256[SHA256_HEX_SIZE];
};

static void count_bytes(void *context, int64_t added)
{
	const struct attempt *attempt = context;

	if (attempt->is_counted)
		meter_add(&attempt->fetch->downloaded, added);
}

/* An HTML index lists no sizes, so the meters learn them from the downloads. */
static void learn_size(void *context, int64_t size)
{
	struct attempt *attempt = context;
	struct meter *meters[] = {&attempt->fetch->downloaded, &attempt->fetch->unpacked};

	for (size_t i = 0; !attempt->knows_size && i < COUNT_OF(meters); i++) {
		meters[i]->total += size;
		meters[i]->unknown_sizes--;
	}
	attempt->knows_size = true;
	if (attempt->stream)
		zip_stream_expect(attempt->stream, size);
}

static int feed_stream(void *context, int64_t offset, struct slice bytes, struct error *err)
{
	return zip_stream_write(((struct attempt *)context)->stream, offset, bytes, err);
}

static void count_download(struct fetch *fetch)
{
	if (--fetch->downloads_left == 0)
		meter_finish(&fetch->downloaded);
}

static int download(struct attempt *attempt, struct error *err)
{
	const struct store_request *request = attempt->task->request;
	const struct download transfer = {.url = request->url,
					  .path = attempt->path,
					  .sha256 = request->sha256,
					  .size = request->size,
					  .prefix_bytes = request->prefix_bytes,
					  .on_bytes = count_bytes,
					  .on_size = learn_size,
					  .tap = attempt->stream ? feed_stream : NULL,
					  .context = attempt};

	if (http_download(attempt->fetch->store->http, &transfer, attempt->sha256, err) < 0)
		return -1;
	if (attempt->is_counted)
		count_download(attempt->fetch);
	return 0;
}

static int hash_local(const struct task *task, char *sha256, struct error *err)
{
	const char *expected = task->request->sha256;

	if (store_hash_local(task->local_path, task->local_status, sha256, err) < 0)
		return error_reclassify(err, STATUS_SOURCE,
					path_exists(task->local_path) ? CAUSE_SOURCE_FAILED
								      : CAUSE_NOT_FOUND);
	if (expected && !text_equal(expected, sha256))
		return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
				 "'%s' is not the expected file\nexpected SHA-256 %s\nfound %s",
				 task->local_path, expected, sha256);
	return 0;
}

static int publish(const struct attempt *attempt, struct error *err)
{
	const struct store *store = attempt->fetch->store;
	const struct task *task = attempt->task;
	struct store_request *request = task->request;
	const struct archive_file archive = {
		.path = attempt->path,
		.name = task->name,
		.cut = request->prefix_bytes > 0,
		.meter = attempt->is_counted ? &attempt->fetch->unpacked : NULL,
		.hashed = task->local_status,
		.stream = attempt->stream,
		.stated = attempt->stream ? &(struct buffer){.arena = task->arena} : NULL};

	if ((request->sha256 ? store_publish : store_adopt)(task->arena, store, attempt->sha256,
							    &archive, &request->entry, err) < 0)
		return -1;
	/* A local file may be another one next time. */
	if (request->sha256 || task->local_path)
		return 0;
	/*
	 * Remembers the URL's hash. A sync would wait behind all that was just unpacked, and is not
	 * needed: a hash that a power cut has shortened names no entry.
	 */
	return file_publish_unsynced(store_path(task->arena, store, "urls", task->key),
				     slice_of(attempt->sha256), 0666, err);
}

/* Afterwards the attempt has a stream only if that holds the archive. */
static int finish_stream(struct attempt *attempt, struct error *err)
{
	const int holds = zip_stream_finish(attempt->stream, err);

	if (holds)
		return holds;
	if (!path_exists(attempt->path))
		return error_input(err, "it does not have the size that was announced");
	attempt->stream = NULL;
	return 0;
}

static int receive(struct attempt *attempt, struct error *err)
{
	struct fetch *fetch = attempt->fetch;
	const struct task *task = attempt->task;
	int result;

	attempt->has_arrived = false;
	if (!take_slot(fetch, &fetch->download_slots))
		return 0;
	result = task->local_path ? hash_local(task, attempt->sha256, err) : download(attempt, err);
	attempt->has_arrived = result == 0;
	return leave_slot(fetch, &fetch->download_slots, result);
}

static int make_attempt(struct attempt *attempt, struct error *err)
{
	struct fetch *fetch = attempt->fetch;
	int result;

	if (!(attempt->has_arrived && path_exists(attempt->path)) && receive(attempt, err) < 0)
		return -1;
	if (!attempt->has_arrived)
		return 0;
	if (attempt->stream && finish_stream(attempt, err) < 0)
		return -1;
	/* publish() will wait for the hash's lock, whose holder may be waiting for a slot. */
	if (!attempt->task->request->sha256)
		return publish(attempt, err);
	if (!take_slot(fetch, &fetch->unpack_slots))
		return 0;
	result = publish(attempt, err);
	/* A stream's failure must not stop the other tasks, since a second attempt follows. */
	leave_slot(fetch, &fetch->unpack_slots, attempt->stream ? 0 : result);
	return result;
}

static int obtain_archive(struct fetch *fetch, const struct task *task, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *download_path = store_path(scratch, fetch->store, "tmp", task->key);
	struct attempt attempt = {.fetch = fetch,
				  .task = task,
				  .path = task->local_path ? task->local_path : download_path,
				  .is_counted = true,
				  .knows_size = task->size > 0};
	int result;

	/* What a killed command left there may be another version. */
	unlink(download_path);
	if (!task->local_path && unpack_is_zip(task->name))
		attempt.stream = zip_stream_new(scratch, download_path, &fetch->unpacked);
	result = make_attempt(&attempt, err);
	/* Only the whole file shows whether the archive is damaged, or the stream misread it. */
	if (result < 0 && attempt.stream && err->status == STATUS_USAGE && attempt.has_arrived) {
		zip_stream_give_up(attempt.stream);
		attempt.stream = NULL;
		attempt.is_counted = false;
		result = make_attempt(&attempt, err);
	}
	unlink(download_path);
	if (result < 0 && err->status == STATUS_USAGE && attempt.has_arrived)
		return error_reclassify(err, STATUS_SOURCE, CAUSE_BAD_ARCHIVE);
	return result;
}

static int obtain_locked(struct fetch *fetch, const struct task *task, struct error *err)
{
	/* Another command may have fetched it while this one waited for the lock. */
	task->request->entry = find_entry(fetch->store, task);
	if (!task->request->entry)
		return obtain_archive(fetch, task, err);
	meter_add(&fetch->unpacked, task->size);
	if (!task->local_path) {
		meter_add(&fetch->downloaded, task->size);
		count_download(fetch);
	}
	return 0;
}

/* Gives a request its entry, unless another task has failed. */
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

static int look_up(void *context, size_t index, struct error *err)
{
	const struct fetch *fetch = context;
	const struct task *task = &fetch->tasks.items[index];

	(void)err;
	task->request->entry = find_entry(fetch->store, task);
	return 0;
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
	if (require_free_space(store_path(arena, store, "tmp", ""), known_bytes(&fetch),
			       "the downloads", err) < 0)
		return -1;
	/* Otherwise each thread's heap keeps the decoders' freed buffers, doubling the peak. */
	mallopt(M_MMAP_THRESHOLD, RETURNED_BLOCK_BYTES);
	set_meters(&fetch);
	sem_init(&fetch.download_slots, 0, DOWNLOADS_AT_ONCE);
	sem_init(&fetch.unpack_slots, 0,
		 (unsigned)MIN(cpu_count(), memory_limit() / BYTES_PER_UNPACKING) + 1);
	result = parallel_for(fetch.tasks.count, THREADS, obtain, &fetch, err);
	sem_destroy(&fetch.download_slots);
	sem_destroy(&fetch.unpack_slots);
	if (result == 0)
		meter_finish(&fetch.unpacked);
	return result;
}
