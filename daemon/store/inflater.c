#include "store/inflater.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/thread.h"
#include "store/byte_pipe.h"

enum {
	MOST_THREADS = 32,
	MOST_STEPS = 10,
	SLACK_DIVISOR = 16,           /* a larger ring pays only if it is filled many times */
	HEAD_START_BYTES = 256 << 20, /* what may expand beyond the store's ratio */
};

_Static_assert((int)ZIP_MEMBER_CHUNK_BYTES <= BYTE_PIPE_MOST_READ, "a read must fit the pipe");

struct inflater {
	struct arena *arena;
	struct inflated *member;
	struct byte_pipe *pipe;
	struct meter *meter;
	size_t cores;
	int niceness; /* added to its nice value */
	int fd;
	pthread_t thread;
	atomic_bool has_ended;
	struct error err;
};

static atomic_size_t running;
static _Atomic int64_t largest_archive; /* since none was running */

/*
 * An archive's members arrive one after another, so with equal shares of the CPU the largest
 * archive would end last, beside idle cores. Smaller archives therefore get a higher nice value, so
 * that all end together. Each step of it takes a fifth off a thread's share.
 */
static int niceness_for(int64_t archive_size)
{
	int64_t share = largest_archive;
	int steps = 0;

	while (share < archive_size &&
	       !atomic_compare_exchange_weak(&largest_archive, &share, archive_size))
		continue;
	for (; share > archive_size && steps < MOST_STEPS; steps++)
		share -= share / 5;
	return steps;
}

/* The sizes in the header are only a claim, so the expansion is held to what has arrived. */
static int read_arrived(void *context, int64_t offset, size_t length, void *buffer,
			struct error *err)
{
	const struct inflater *inflater = context;

	if (lseek(inflater->fd, 0, SEEK_CUR) >
	    HEAD_START_BYTES + UNPACK_MAX_RATIO * (offset - inflater->member->offset))
		return error_input(err, "it expands too fast");
	return byte_pipe_read(inflater->pipe, offset, length, buffer, err);
}

static int write_file(struct inflater *inflater, struct error *err)
{
	const struct inflated *member = inflater->member;
	const struct zip_source source = {read_arrived, inflater, INT64_MAX};
	const struct zip_member packed = {&source, &member->entry, member->offset, inflater->meter};
	const int fd = open(member->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int result;

	if (fd < 0)
		return error_errno(err, "cannot create '%s'", member->path);
	inflater->fd = fd;
	result = zip_member_write(&packed, fd, NULL, err);
	if (close(fd) < 0 && result == 0)
		return error_errno(err, "cannot write '%s'", member->entry.name);
	return result;
}

static void *work(void *argument)
{
	struct inflater *inflater = argument;

	/* On Linux this changes only the calling thread. */
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + inflater->niceness);
	inflater->member->is_whole = write_file(inflater, &inflater->err) == 0;
	byte_pipe_stop(inflater->pipe);
	if (--running == 0)
		largest_archive = 0;
	inflater->has_ended = true;
	thread_end_optional();
	return NULL;
}

struct inflater *inflater_start(struct inflated *member, int64_t archive_size, int spill,
				struct meter *meter)
{
	const size_t slack = (size_t)member->entry.compressed_size / SLACK_DIVISOR;
	struct arena *arena = arena_new();
	struct inflater *inflater = NEW(arena, struct inflater);

	*inflater = (struct inflater){.arena = arena,
				      .member = member,
				      .pipe = byte_pipe_new(arena, spill, member->offset, slack),
				      .meter = meter,
				      .cores = cpu_count(),
				      .niceness = niceness_for(archive_size)};
	if (running++ < MOST_THREADS && thread_start_optional(&inflater->thread, work, inflater))
		return inflater;
	running--;
	arena_free(arena);
	return NULL;
}

/* A damaged member is no failure here. A full disk or a cancel is. */
static int own_failure(const struct inflater *inflater, struct error *err)
{
	if (inflater->err.status == STATUS_OK || inflater->err.status == STATUS_USAGE)
		return 0;
	*err = inflater->err;
	return -1;
}

int inflater_give(struct inflater *inflater, struct slice bytes, bool others_wait,
		  struct error *err)
{
	if (byte_pipe_write(inflater->pipe, bytes, others_wait && running < inflater->cores) < 0)
		return error_errno(err, "cannot write '%s'", inflater->member->entry.name);
	return inflater->has_ended ? own_failure(inflater, err) : 0;
}

bool inflater_has_ended(const struct inflater *inflater)
{
	return inflater->has_ended;
}

int inflater_finish(struct inflater *inflater, struct error *err)
{
	AUTO_ARENA struct arena *arena = inflater->arena;

	pthread_join(inflater->thread, NULL);
	return own_failure(inflater, err);
}

void inflater_abandon(struct inflater *inflater)
{
	byte_pipe_stop(inflater->pipe);
	inflater_finish(inflater, IGNORE_ERROR);
}
