#include "store/fetch_task.h"

#include "base/file.h"
#include "store/sieve.h"

const struct store_entry *task_find_entry(const struct store *store, const struct task *task)
{
	const char *sha256 = task->request->sha256;
	struct slice remembered;

	if (!sha256 && file_read(task->arena, store_path(task->arena, store, "urls", task->key),
				 SHA256_HEX_SIZE, &remembered, IGNORE_ERROR) == 0)
		sha256 = remembered.data;
	return store_lookup_intact(task->arena, store, sha256);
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

/* One try at an archive. */
struct attempt {
	struct fetch *fetch;
	const struct task *task;
	const char *path;
	struct sieve *sieve; /* NULL once it is known not to hold the archive */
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

/* An HTML index lists no sizes. */
static void learn_size(void *context, int64_t size)
{
	struct attempt *attempt = context;
	struct meter *meters[] = {&attempt->fetch->downloaded, &attempt->fetch->unpacked};

	for (size_t i = 0; !attempt->knows_size && i < COUNT_OF(meters); i++) {
		meters[i]->total += size;
		meters[i]->unknown_sizes--;
	}
	attempt->knows_size = true;
	if (attempt->sieve)
		sieve_expect(attempt->sieve, size);
}

static int pour(void *context, int64_t offset, struct slice bytes, struct error *err)
{
	return sieve_pour(((struct attempt *)context)->sieve, offset, bytes, err);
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
					  .tap = attempt->sieve ? pour : NULL,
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
		.sieve = attempt->sieve,
		.stated = attempt->sieve ? &(struct buffer){.arena = task->arena} : NULL};

	if ((request->sha256 ? store_publish : store_adopt)(task->arena, store, attempt->sha256,
							    &archive, &request->entry, err) < 0)
		return -1;
	/* A local file may be another one next time. */
	if (request->sha256 || task->local_path)
		return 0;
	/* A sync would wait behind all that was just unpacked, and a cut hash names no entry. */
	return file_publish_unsynced(store_path(task->arena, store, "urls", task->key),
				     slice_of(attempt->sha256), 0666, err);
}

static int settle_sieve(struct attempt *attempt, struct error *err)
{
	const int holds = attempt->sieve ? sieve_finish(attempt->sieve, err) : 0;

	if (holds)
		return holds;
	if (attempt->sieve && !path_exists(attempt->path))
		return error_input(err, "it does not have the size that was announced");
	attempt->sieve = NULL;
	return 0;
}

static int bring(struct attempt *attempt, struct error *err)
{
	struct fetch *fetch = attempt->fetch;
	const struct task *task = attempt->task;
	int result;

	attempt->has_arrived = false;
	if (!take_place(fetch, &fetch->download_places))
		return 0;
	result = task->local_path ? hash_local(task, attempt->sha256, err) : download(attempt, err);
	attempt->has_arrived = result == 0;
	return leave_place(fetch, &fetch->download_places, result);
}

static int make_attempt(struct attempt *attempt, struct error *err)
{
	struct fetch *fetch = attempt->fetch;
	int result;

	if (!(attempt->has_arrived && path_exists(attempt->path)) && bring(attempt, err) < 0)
		return -1;
	if (!attempt->has_arrived)
		return 0;
	if (settle_sieve(attempt, err) < 0)
		return -1;
	/* publish() will wait for the hash's lock, whose holder may be waiting for a place. */
	if (!attempt->task->request->sha256)
		return publish(attempt, err);
	if (!take_place(fetch, &fetch->unpack_places))
		return 0;
	result = publish(attempt, err);
	/* After a sieve's failure there is a second attempt. */
	leave_place(fetch, &fetch->unpack_places, attempt->sieve ? 0 : result);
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
		attempt.sieve = sieve_new(scratch, download_path, &fetch->unpacked);
	result = make_attempt(&attempt, err);
	/* Only the whole archive shows whether the fault is its own, or the sieve's guess. */
	if (result < 0 && attempt.sieve && err->status == STATUS_USAGE && attempt.has_arrived) {
		sieve_stand_aside(attempt.sieve);
		attempt.sieve = NULL;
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
	task->request->entry = task_find_entry(fetch->store, task);
	if (task->request->entry) {
		meter_add(&fetch->unpacked, task->size);
		if (!task->local_path) {
			meter_add(&fetch->downloaded, task->size);
			count_download(fetch);
		}
		return 0;
	}
	return obtain_archive(fetch, task, err);
}

int task_obtain(struct fetch *fetch, const struct task *task, struct error *err)
{
	AUTO_CLOSE int lock = store_lock(fetch->store, task->key, true, err);

	if (lock >= 0 && obtain_locked(fetch, task, err) == 0)
		return 0;
	fetch->failed = true;
	if (err->status == STATUS_CANCELLED || !task->request->label)
		return -1;
	return error_context(err, "cannot fetch %s", task->request->label);
}
