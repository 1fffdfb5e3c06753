#include "store/zip_stream.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/thread.h"
#include "store/byte_pipe.h"

enum {
	MOST_THREADS = 32,
	MOST_STEPS = 10,
	SLACK_DIVISOR = 16,           /* a larger ring pays only if it is filled many times */
	HEAD_START_BYTES = 256 << 20, /* what may expand beyond the store's ratio */
	/* Byte for byte, small files take about this much longer than a large member. */
	SMALL_FILES_COST = 4
};

_Static_assert((int)ZIP_MEMBER_CHUNK_BYTES <= BYTE_PIPE_MOST_READ, "a read must fit the pipe");

/* A thread that writes one member to a file of its own while it arrives. */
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

/*
 * Sets member->is_whole. Bytes that cannot wait pass through `spill`, at their own offsets.
 * NULL if there are too many threads.
 */
static struct inflater *inflater_start(struct inflated *member, int64_t archive_size, int spill,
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

/*
 * Gives the member's next bytes. If the thread is behind it waits, unless other members wait for
 * this one to pass and a core is idle. Then the bytes go through `spill`.
 */
static int inflater_give(struct inflater *inflater, struct slice bytes, bool others_wait,
			 struct error *err)
{
	if (byte_pipe_write(inflater->pipe, bytes, others_wait && running < inflater->cores) < 0)
		return error_errno(err, "cannot write '%s'", inflater->member->entry.name);
	return inflater->has_ended ? own_failure(inflater, err) : 0;
}

/* Waits for the thread, and frees it. */
static int inflater_finish(struct inflater *inflater, struct error *err)
{
	AUTO_ARENA struct arena *arena = inflater->arena;

	pthread_join(inflater->thread, NULL);
	return own_failure(inflater, err);
}

struct hole {
	struct inflated *member;
	int64_t start, end;
	atomic_bool is_taken;
};

struct zip_stream {
	struct arena *arena;
	const char *stem, *folder;
	struct meter *meter;
	enum {
		AWAITING,
		RECEIVING,
		GIVEN_UP
	} state;
	int remainder;
	int64_t size, offset; /* of the archive, and of the next byte */
	int64_t next_header;
	struct buffer header;      /* as far as it has come */
	struct inflater *inflater; /* of the member that is passing, if it has one */
	struct VEC(struct inflater *) inflaters;
	struct VEC(struct hole) holes;
	int64_t streamed, written; /* the holes' members, compressed and not */
};

void zip_stream_give_up(struct zip_stream *stream)
{
	VEC_EACH(inflater, &stream->inflaters) {
		byte_pipe_stop((*inflater)->pipe);
		inflater_finish(*inflater, IGNORE_ERROR);
	}
	stream->inflaters.count = 0;
	if (stream->state == RECEIVING)
		close(stream->remainder);
	if (stream->folder)
		tree_remove(stream->folder);
	stream->folder = NULL;
	stream->state = GIVEN_UP;
}

static void release(void *stream)
{
	zip_stream_give_up(stream);
}

struct zip_stream *zip_stream_new(struct arena *arena, const char *stem, struct meter *meter)
{
	struct zip_stream *stream = NEW(arena, struct zip_stream);

	*stream = (struct zip_stream){
		.arena = arena, .stem = stem, .meter = meter, .header.arena = arena};
	return stream;
}

void zip_stream_expect(struct zip_stream *stream, int64_t size)
{
	if (stream->state == AWAITING)
		stream->size = size;
}

static int begin(struct zip_stream *stream, struct error *err)
{
	const char *path;

	if (folder_make_temporary(stream->arena, stream->stem, &stream->folder, err) < 0)
		return -1;
	path = path_join(stream->arena, stream->folder, "remainder");
	stream->remainder = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (stream->remainder < 0)
		return error_errno(err, "cannot create '%s'", path);
	stream->state = RECEIVING;
	arena_defer(stream->arena, release, stream);
	return 0;
}

/* Frees the threads that have ended, or waits for all. */
static int collect(struct zip_stream *stream, bool all, struct error *err)
{
	for (size_t i = stream->inflaters.count; i-- > 0;) {
		struct inflater *inflater = stream->inflaters.items[i];

		if (!all && !inflater->has_ended)
			continue;
		stream->inflaters.items[i] = stream->inflaters.items[--stream->inflaters.count];
		if (inflater_finish(inflater, err) < 0)
			return -1;
	}
	return 0;
}

/* The directory is looked for in the archive's tail, so no hole reaches into that. */
static int64_t tail_of(const struct zip_stream *stream)
{
	return stream->size - ZIP_TAIL_BYTES;
}

static int start_member(struct zip_stream *stream, const struct zip_entry *entry, struct error *err)
{
	struct arena *arena = stream->arena;
	struct inflated *member = NEW(arena, struct inflated);

	if (collect(stream, false, err) < 0)
		return -1;
	*member = (struct inflated){
		.path = arena_printf(arena, "%s/%zu", stream->folder, stream->holes.count),
		.entry = *entry,
		.offset = stream->offset};
	member->entry.name = arena_strdup(arena, entry->name);
	stream->inflater = inflater_start(member, stream->size, stream->remainder, stream->meter);
	if (!stream->inflater)
		return 0;
	VEC_PUSH(arena, &stream->inflaters, stream->inflater);
	VEC_PUSH(arena, &stream->holes,
		 (struct hole){member, stream->offset, MIN(stream->next_header, tail_of(stream)),
			       false});
	stream->streamed += entry->compressed_size;
	stream->written += entry->size;
	return 0;
}

/* The header may lie, so what seems too much is left for unpack() to refuse. */
static bool is_worth_streaming(const struct zip_stream *stream, const struct zip_entry *entry)
{
	return entry->compressed_size >= ZIP_STREAM_LEAST_MEMBER_BYTES &&
	       entry->size / UNPACK_MAX_RATIO < entry->compressed_size &&
	       entry->size < disk_free(stream->folder);
}

/* Takes what belongs to a header. After one that it cannot use, the rest is remainder. */
static int read_header(struct zip_stream *stream, struct slice *bytes, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer *header = &stream->header;
	struct zip_entry entry;
	size_t length;

	while ((length = zip_local_header(scratch, buffer_slice(header), &entry)) >
	       header->length) {
		const struct slice piece = slice_take(bytes, length - header->length);

		if (!piece.length)
			return 0;
		buffer_add(header, piece.data, piece.length);
		stream->offset += (int64_t)piece.length;
	}
	header->length = 0;
	if (!length || entry.compressed_size > stream->size - stream->offset) {
		stream->next_header = INT64_MAX;
		return 0;
	}
	stream->next_header = stream->offset + entry.compressed_size;
	return is_worth_streaming(stream, &entry) ? start_member(stream, &entry, err) : 0;
}

/* Takes what belongs to the member that is passing. */
static struct slice take_data(struct zip_stream *stream, struct slice *bytes)
{
	const struct slice piece =
		slice_take(bytes, (size_t)(stream->next_header - stream->offset));

	stream->offset += (int64_t)piece.length;
	return piece;
}

/* Writes the bytes that have just passed. */
static int keep(const struct zip_stream *stream, struct slice bytes, struct error *err)
{
	if (fd_write_at(stream->remainder, stream->offset - (int64_t)bytes.length, bytes) < 0)
		return error_errno(err, "cannot write in '%s'", stream->folder);
	return 0;
}

/* Takes everything up to the next large member's bytes. */
static int pass_small(struct zip_stream *stream, struct slice *bytes, struct error *err)
{
	const char *first = bytes->data;

	while (bytes->length && !stream->inflater) {
		if (stream->offset < stream->next_header)
			take_data(stream, bytes);
		else if (read_header(stream, bytes, err) < 0)
			return -1;
	}
	return keep(stream, (struct slice){first, (size_t)(bytes->data - first)}, err);
}

/*
 * Whether to spill this member's bytes to the disk rather than wait for its inflater. That writes
 * them twice, but lets the rest of the archive arrive and be unpacked meanwhile. It pays only if
 * there is enough of that rest to keep a core busy for as long.
 */
static bool is_worth_running_ahead(const struct zip_stream *stream)
{
	return (stream->next_header - stream->offset) / SMALL_FILES_COST <
	       stream->size - stream->streamed;
}

static int pass_large(struct zip_stream *stream, struct slice *bytes, struct error *err)
{
	const struct slice piece = take_data(stream, bytes);

	if ((stream->offset > tail_of(stream) && keep(stream, piece, err) < 0) ||
	    inflater_give(stream->inflater, piece, is_worth_running_ahead(stream), err) < 0)
		return -1;
	if (stream->offset == stream->next_header)
		stream->inflater = NULL;
	return 0;
}

int zip_stream_write(struct zip_stream *stream, int64_t offset, struct slice bytes,
		     struct error *err)
{
	if (offset != stream->offset || stream->size <= ZIP_STREAM_LEAST_MEMBER_BYTES)
		zip_stream_give_up(stream);
	if (stream->state == GIVEN_UP || !bytes.length)
		return 0;
	if (stream->state == AWAITING && begin(stream, err) < 0)
		return -1;
	while (bytes.length)
		if ((stream->inflater ? pass_large : pass_small)(stream, &bytes, err) < 0)
			return -1;
	if (!stream->holes.count &&
	    stream->next_header > stream->size - ZIP_STREAM_LEAST_MEMBER_BYTES)
		zip_stream_give_up(stream);
	return stream->holes.count > 0;
}

int zip_stream_finish(struct zip_stream *stream, struct error *err)
{
	/* An inflater that lacks bytes would wait for ever. */
	if (stream->offset != stream->size || !stream->holes.count)
		zip_stream_give_up(stream);
	if (stream->state != RECEIVING)
		return 0;
	/* NFS reports a full disk only when a descriptor is closed. */
	if (close(fcntl(stream->remainder, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_errno(err, "cannot write in '%s'", stream->folder);
	return 1;
}

int zip_stream_wait(struct zip_stream *stream, struct error *err)
{
	return collect(stream, true, err);
}

static int compare_stretches(const void *a, const void *b)
{
	const struct hole *left = a, *right = b;

	return (left->start >= right->end) - (left->end <= right->start);
}

static struct hole *find_hole(const struct zip_stream *stream, int64_t offset, size_t length)
{
	const struct hole key = {.start = offset, .end = offset + (int64_t)length};

	return bsearch(&key, stream->holes.items, stream->holes.count, sizeof(key),
		       compare_stretches);
}

static int read_remainder(void *context, int64_t offset, size_t length, void *buffer,
			  struct error *err)
{
	const struct zip_stream *stream = context;

	if (find_hole(stream, offset, length))
		return error_input(err, "its directory and its members' headers disagree");
	if (fd_read_at(stream->remainder, offset, length, buffer) != (ssize_t)length)
		return error_errno(err, "cannot read in '%s'", stream->folder);
	return 0;
}

struct zip_source zip_stream_remainder(struct zip_stream *stream)
{
	return (struct zip_source){read_remainder, stream, stream->size};
}

int64_t zip_stream_bytes(const struct zip_stream *stream)
{
	return stream ? stream->written : 0;
}

static bool describe_the_same(const struct zip_entry *a, const struct zip_entry *b)
{
	return a->method == b->method && a->crc == b->crc && a->size == b->size &&
	       a->compressed_size == b->compressed_size;
}

const struct inflated *zip_stream_take(struct zip_stream *stream, const struct zip_entry *entry,
				       int64_t offset)
{
	struct hole *hole = find_hole(stream, offset, 1);

	if (!hole || hole->start != offset || !describe_the_same(&hole->member->entry, entry) ||
	    atomic_exchange(&hole->is_taken, true))
		return NULL;
	return hole->member;
}
