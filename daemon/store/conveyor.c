#include "store/conveyor.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/file.h"

enum {
	RING_BYTES = 2 * CONVEYOR_MOST_READ
};

/* Offsets are the file's. The mutex guards them, and the bytes between them need none. */
struct conveyor {
	pthread_mutex_t mutex;
	pthread_cond_t moved;
	int64_t taken, given;
	int64_t spilled; /* from here on the bytes are in the file */
	bool stopped;
	int fd;
	char ring[RING_BYTES];
};

struct conveyor *conveyor_new(struct arena *arena, int fd, int64_t start)
{
	struct conveyor *conveyor = NEW(arena, struct conveyor);

	pthread_mutex_init(&conveyor->mutex, NULL);
	pthread_cond_init(&conveyor->moved, NULL);
	conveyor->taken = conveyor->given = start;
	conveyor->spilled = INT64_MAX;
	conveyor->fd = fd;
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
	       conveyor->given + (int64_t)length > conveyor->taken + RING_BYTES) {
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
		const size_t at = (size_t)(conveyor->given % RING_BYTES);
		const struct slice piece =
			slice_take(&bytes, MIN(RING_BYTES - at, RING_BYTES - CONVEYOR_MOST_READ));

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
	const size_t at = (size_t)(offset % RING_BYTES);
	size_t before_end, in_file;

	if (in_ring < 0)
		return error_input(err, "its download has stopped");
	before_end = MIN((size_t)in_ring, RING_BYTES - at);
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
