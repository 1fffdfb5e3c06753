#include "store/conveyor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/file.h"

enum {
	LEAST_RING_BYTES = 2 * CONVEYOR_MOST_READ,
	SHARED_BYTES = 32 << 20,
};

static atomic_size_t spare_bytes = SHARED_BYTES;

/* Offsets are the file's. The mutex guards them, and the bytes between them need none. */
struct conveyor {
	pthread_mutex_t mutex;
	pthread_cond_t moved;
	int64_t taken, given;
	int64_t spilled; /* from here on the bytes are in the file */
	bool stopped;
	int fd;
	char *ring;
	size_t ring_bytes;
};

/* Half of what is left at most, so that all rings together are bounded and none takes all. */
static size_t borrow(size_t wanted)
{
	size_t spare = spare_bytes;

	while (!atomic_compare_exchange_weak(&spare_bytes, &spare, spare - MIN(wanted, spare / 2)))
		continue;
	return MIN(wanted, spare / 2);
}

static void give_back(void *conveyor)
{
	spare_bytes += ((struct conveyor *)conveyor)->ring_bytes - LEAST_RING_BYTES;
}

struct conveyor *conveyor_new(struct arena *arena, int fd, int64_t start, size_t slack)
{
	struct conveyor *conveyor = NEW(arena, struct conveyor);

	pthread_mutex_init(&conveyor->mutex, NULL);
	pthread_cond_init(&conveyor->moved, NULL);
	conveyor->taken = conveyor->given = start;
	conveyor->spilled = INT64_MAX;
	conveyor->fd = fd;
	conveyor->ring_bytes = LEAST_RING_BYTES + borrow(slack);
	conveyor->ring = arena_alloc(arena, conveyor->ring_bytes, 1);
	arena_defer(arena, give_back, conveyor);
	return conveyor;
}

static void advance(struct conveyor *conveyor, int64_t *offset, size_t length)
{
	pthread_mutex_lock(&conveyor->mutex);
	*offset += (int64_t)length;
	pthread_mutex_unlock(&conveyor->mutex);
	pthread_cond_signal(&conveyor->moved);
}

/* False once the reader has left. */
static bool make_room(struct conveyor *conveyor, size_t length, bool in_a_hurry)
{
	bool wanted;

	pthread_mutex_lock(&conveyor->mutex);
	while (!conveyor->stopped && conveyor->given < conveyor->spilled &&
	       (size_t)(conveyor->given - conveyor->taken) + length > conveyor->ring_bytes) {
		if (in_a_hurry)
			conveyor->spilled = conveyor->given;
		else
			pthread_cond_wait(&conveyor->moved, &conveyor->mutex);
	}
	wanted = !conveyor->stopped;
	pthread_mutex_unlock(&conveyor->mutex);
	return wanted;
}

int conveyor_give(struct conveyor *conveyor, struct slice bytes, bool in_a_hurry)
{
	while (bytes.length) {
		const size_t at = (size_t)conveyor->given % conveyor->ring_bytes;
		const struct slice piece =
			slice_take(&bytes, MIN(conveyor->ring_bytes - at,
					       LEAST_RING_BYTES - CONVEYOR_MOST_READ));

		if (!make_room(conveyor, piece.length, in_a_hurry))
			return 0;
		if (conveyor->given < conveyor->spilled)
			memcpy(conveyor->ring + at, piece.data, piece.length);
		else if (fd_write_at(conveyor->fd, conveyor->given, piece) < 0)
			return -1;
		advance(conveyor, &conveyor->given, piece.length);
	}
	return 0;
}

/* Returns how many of the bytes are in the ring, or -1 if they will never come. */
static int64_t await(struct conveyor *conveyor, int64_t offset, int64_t length)
{
	int64_t in_ring;

	pthread_mutex_lock(&conveyor->mutex);
	while (!conveyor->stopped && conveyor->given < offset + length)
		pthread_cond_wait(&conveyor->moved, &conveyor->mutex);
	in_ring = conveyor->stopped ? -1 : MAX(0, MIN(length, conveyor->spilled - offset));
	pthread_mutex_unlock(&conveyor->mutex);
	return in_ring;
}

int conveyor_read(struct conveyor *conveyor, int64_t offset, size_t length, void *buffer,
		  struct error *err)
{
	const int64_t in_ring = await(conveyor, offset, (int64_t)length);
	const size_t at = (size_t)offset % conveyor->ring_bytes;
	size_t before_end, in_file;

	if (in_ring < 0)
		return error_input(err, "its download has stopped");
	before_end = MIN((size_t)in_ring, conveyor->ring_bytes - at);
	buffer = mempcpy(buffer, conveyor->ring + at, before_end);
	buffer = mempcpy(buffer, conveyor->ring, (size_t)in_ring - before_end);
	in_file = length - (size_t)in_ring;
	if (fd_read_at(conveyor->fd, offset + in_ring, in_file, buffer) != (ssize_t)in_file)
		return error_errno(err, "cannot read what was downloaded");
	advance(conveyor, &conveyor->taken, length);
	return 0;
}

void conveyor_stop(struct conveyor *conveyor)
{
	pthread_mutex_lock(&conveyor->mutex);
	conveyor->stopped = true;
	pthread_mutex_unlock(&conveyor->mutex);
	pthread_cond_signal(&conveyor->moved);
}
