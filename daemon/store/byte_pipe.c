#include "store/byte_pipe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/thread.h"

enum {
	LEAST_RING_BYTES = 2 * BYTE_PIPE_MOST_READ,
	SHARED_BYTES = 32 << 20,
};

static atomic_size_t spare_bytes = SHARED_BYTES;

/* The mutex guards the offsets, which are the file's. Each byte is used by one side at a time. */
struct byte_pipe {
	pthread_mutex_t mutex;
	pthread_cond_t moved;
	int64_t read, written;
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

static void give_back(void *pipe)
{
	spare_bytes += ((struct byte_pipe *)pipe)->ring_bytes - LEAST_RING_BYTES;
}

struct byte_pipe *byte_pipe_new(struct arena *arena, int fd, int64_t start, size_t slack)
{
	struct byte_pipe *pipe = NEW(arena, struct byte_pipe);

	pthread_mutex_init(&pipe->mutex, NULL);
	pthread_cond_init(&pipe->moved, NULL);
	pipe->read = pipe->written = start;
	pipe->spilled = INT64_MAX;
	pipe->fd = fd;
	pipe->ring_bytes = LEAST_RING_BYTES + borrow(slack);
	pipe->ring = arena_alloc(arena, pipe->ring_bytes, 1);
	arena_defer(arena, give_back, pipe);
	return pipe;
}

static void advance(struct byte_pipe *pipe, int64_t *offset, size_t length)
{
	pthread_mutex_lock(&pipe->mutex);
	*offset += (int64_t)length;
	pthread_mutex_unlock(&pipe->mutex);
	pthread_cond_signal(&pipe->moved);
}

/* False once the reader has left. */
static bool make_room(struct byte_pipe *pipe, size_t length, bool cannot_wait)
{
	AUTO_LOCK(&pipe->mutex);

	while (!pipe->stopped && pipe->written < pipe->spilled &&
	       (size_t)(pipe->written - pipe->read) + length > pipe->ring_bytes) {
		if (cannot_wait)
			pipe->spilled = pipe->written;
		else
			pthread_cond_wait(&pipe->moved, &pipe->mutex);
	}
	return !pipe->stopped;
}

int byte_pipe_write(struct byte_pipe *pipe, struct slice bytes, bool cannot_wait)
{
	while (bytes.length) {
		const size_t at = (size_t)pipe->written % pipe->ring_bytes;
		const struct slice piece = slice_take(
			&bytes, MIN(pipe->ring_bytes - at, LEAST_RING_BYTES - BYTE_PIPE_MOST_READ));

		if (!make_room(pipe, piece.length, cannot_wait))
			return 0;
		if (pipe->written < pipe->spilled)
			memcpy(pipe->ring + at, piece.data, piece.length);
		else if (fd_write_at(pipe->fd, pipe->written, piece) < 0)
			return -1;
		advance(pipe, &pipe->written, piece.length);
	}
	return 0;
}

/* Returns how many of the bytes are in the ring, or -1 if they will never come. */
static int64_t await(struct byte_pipe *pipe, int64_t offset, int64_t length)
{
	AUTO_LOCK(&pipe->mutex);

	while (!pipe->stopped && pipe->written < offset + length)
		pthread_cond_wait(&pipe->moved, &pipe->mutex);
	return pipe->stopped ? -1 : MAX(0, MIN(length, pipe->spilled - offset));
}

int byte_pipe_read(struct byte_pipe *pipe, int64_t offset, size_t length, void *buffer,
		   struct error *err)
{
	const int64_t in_ring = await(pipe, offset, (int64_t)length);
	const size_t at = (size_t)offset % pipe->ring_bytes;
	size_t before_end, in_file;

	if (in_ring < 0)
		return error_input(err, "its download has stopped");
	before_end = MIN((size_t)in_ring, pipe->ring_bytes - at);
	buffer = mempcpy(buffer, pipe->ring + at, before_end);
	buffer = mempcpy(buffer, pipe->ring, (size_t)in_ring - before_end);
	in_file = length - (size_t)in_ring;
	if (fd_read_at(pipe->fd, offset + in_ring, in_file, buffer) != (ssize_t)in_file)
		return error_errno(err, "cannot read what was downloaded");
	advance(pipe, &pipe->read, length);
	return 0;
}

void byte_pipe_stop(struct byte_pipe *pipe)
{
	pthread_mutex_lock(&pipe->mutex);
	pipe->stopped = true;
	pthread_mutex_unlock(&pipe->mutex);
	pthread_cond_signal(&pipe->moved);
}
