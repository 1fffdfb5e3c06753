#include "server/repacks.h"

#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#include "base/file.h"
#include "net/transfer.h"
#include "server/access.h"
#include "server/shelf.h"
#include "store/repack.h"

enum {
	QUEUE_LENGTH = 256,
	NICENESS = 10,
	UNFIT = 422, /* the status of a file that cannot be repacked */
};

struct repacks {
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	char queue[QUEUE_LENGTH][SHA256_HEX_SIZE]; /* a ring, whose first is being worked on */
	size_t first, end;
	bool stopping;
};

/* A repack is a resource, whose `offset` is that of its index and whose `etag` is that one's hash.
 */
static const char *key_of(struct arena *arena, const char *wheel_sha256)
{
	return arena_printf(arena, "repack 1 %s", wheel_sha256);
}

/* It only saves time, so it pushes nothing else out. */
static int is_worth_making(const struct lab *lab, const char *sha256, struct error *err)
{
	struct blob_totals totals = {0};
	struct blob_row wheel = {0};

	if (lab_blob_find(lab->db, sha256, &wheel, err) < 0 ||
	    (lab->max_size && lab_blob_totals(lab->db, &totals, err) < 0))
		return -1;
	return wheel.size >= REPACK_MIN_WHEEL_BYTES &&
	       (!lab->max_size || totals.bytes + wheel.size <= lab->max_size);
}

static int write_to_shelf(void *intake, struct slice bytes, struct error *err)
{
	return intake_add(intake, bytes, err);
}

static int make(const struct lab *lab, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct resource resource = {.key = key_of(scratch, sha256), .status = UNFIT};
	struct repack_record record;
	struct intake intake;
	const char *folder;
	struct blob wheel;
	int due = is_worth_making(lab, sha256, err);

	if (due > 0)
		due = shelf_open(scratch, lab, sha256, &wheel, err);
	if (due <= 0)
		return due;
	if (folder_make_temporary(scratch, path_join(scratch, lab->root, "tmp/repack-"), &folder,
				  err) < 0 ||
	    intake_open(scratch, lab, &intake, err) < 0)
		return -1;
	/* By its descriptor, since it may be evicted at any time. */
	if (repack_write(scratch, arena_printf(scratch, "/proc/self/fd/%d", wheel.fd), folder,
			 (struct repack_sink){write_to_shelf, &intake}, &record, err) == 0) {
		if (intake_keep(lab, &intake, NULL, err) < 0)
			return -1;
		resource.status = HTTP_OK;
		resource.sha256 = intake.sha256;
		resource.etag = record.index;
		resource.offset = record.index_offset;
		resource.file_size = intake.blob.size;
	} else if (err->status == STATUS_USAGE) {
		report_warning(lab->reporter, "not-repacked", "%s is served only as it is: %s",
			       sha256, err->message);
	} else {
		return -1;
	}
	resource.checked = time(NULL);
	return lab_resource_put(lab->db, &resource, err);
}

static void *work(void *object)
{
	const struct lab *lab = object;
	struct repacks *repacks = lab->repacks;

	/* On Linux this is the thread's own, and that of those which it starts. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
	pthread_mutex_lock(&repacks->mutex);
	while (!repacks->stopping) {
		const char *sha256 = repacks->queue[repacks->first % QUEUE_LENGTH];
		struct error err;

		if (repacks->first == repacks->end) {
			pthread_cond_wait(&repacks->changed, &repacks->mutex);
			continue;
		}
		pthread_mutex_unlock(&repacks->mutex);
		if (make(lab, sha256, &err) < 0) {
			error_context(&err, "cannot repack %s", sha256);
			lab_warn(lab, &err);
		}
		pthread_mutex_lock(&repacks->mutex);
		repacks->first++;
	}
	pthread_mutex_unlock(&repacks->mutex);
	return NULL;
}

/* With a full queue, it waits for the next client to ask. */
static void enqueue(struct repacks *repacks, const char *sha256)
{
	size_t at;

	pthread_mutex_lock(&repacks->mutex);
	for (at = repacks->first; at < repacks->end; at++)
		if (text_equal(repacks->queue[at % QUEUE_LENGTH], sha256))
			break;
	if (at == repacks->end && at - repacks->first < QUEUE_LENGTH)
		memcpy(repacks->queue[repacks->end++ % QUEUE_LENGTH], sha256, SHA256_HEX_SIZE);
	pthread_cond_signal(&repacks->changed);
	pthread_mutex_unlock(&repacks->mutex);
}

int repacks_start(struct arena *arena, struct lab *lab, struct error *err)
{
	lab->repacks = NEW(arena, struct repacks);
	pthread_mutex_init(&lab->repacks->mutex, NULL);
	pthread_cond_init(&lab->repacks->changed, NULL);
	errno = pthread_create(&lab->repacks->thread, NULL, work, lab);
	return errno ? error_errno(err, "cannot start a thread") : 0;
}

void repacks_stop(const struct lab *lab)
{
	pthread_mutex_lock(&lab->repacks->mutex);
	lab->repacks->stopping = true;
	pthread_cond_signal(&lab->repacks->changed);
	pthread_mutex_unlock(&lab->repacks->mutex);
	pthread_join(lab->repacks->thread, NULL);
}

int repacks_find(struct arena *arena, const struct lab *lab, const char *wheel_sha256,
		 const char **out, struct error *err)
{
	struct credentials keys = {0};
	struct resource made = {0};
	int found;

	/* Behind a load balancer, a frame would be asked of a server that does not have it. */
	if (lab->bucket)
		return 0;
	if (lab_resource_find(arena, lab->db, key_of(arena, wheel_sha256), &made, err) < 0 ||
	    access_keys(arena, lab, &keys, err) < 0)
		return -1;
	if (made.status == UNFIT || !keys.count)
		return 0;
	found = made.sha256 ? shelf_has(lab, made.sha256, err) : 0;
	if (found > 0) {
		const struct repack_record record = {.blob = made.sha256,
						     .index = made.etag,
						     .index_offset = made.offset,
						     .index_size = made.file_size - made.offset};

		*out = repack_record_text(arena, &record, wheel_sha256, keys.items[0].secret);
		return 1;
	}
	found = found < 0 ? -1 : is_worth_making(lab, wheel_sha256, err);
	if (found > 0)
		enqueue(lab->repacks, wheel_sha256);
	return found < 0 ? -1 : 0;
}
