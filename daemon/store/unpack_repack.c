/*
 * A repack goes from the network straight into the tree. Each thread takes the next frame, checks
 * its hash, and only then decodes it and writes its share of the files.
 */
#include <fcntl.h>
#include <zstd.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/parallel.h"
#include "net/lab.h"
#include "store/manifest.h"
#include "store/repack.h"
#include "store/repack_index.h"
#include "store/room.h"
#include "store/unpack.h"

enum {
	MAX_THREADS = 8
};

struct arrival {
	const struct unpacking *unpacking;
	const struct repack *repack;
	const char *path; /* on the server */
	struct repack_index index;
	atomic_size_t next_frame;
};

static int fetch_checked(const struct arrival *arrival, const struct repack_frame *frame, char *out,
			 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (lab_get_range(arrival->repack->http, arrival->path, frame->offset, frame->length, out,
			  err) < 0)
		return -1;
	if (!text_equal(sha256_of(scratch, (struct slice){out, frame->length}), frame->sha256))
		return error_input(err, "a part of it does not have the hash that was signed");
	return 0;
}

static int malformed(struct error *err)
{
	return error_input(err, "its index is malformed");
}

static int read_index(struct arena *arena, struct arrival *arrival, struct error *err)
{
	const struct repack_record *record = &arrival->repack->record;
	const size_t size = (size_t)record->index_size;
	char *text = arena_alloc(arena, size + 1, 1);

	if (fetch_checked(arrival,
			  &(struct repack_frame){.sha256 = record->index,
						 .offset = record->index_offset,
						 .length = size},
			  text, err) < 0)
		return -1;
	return repack_index_parse(arena, (struct slice){text, size}, &arrival->index)
		       ? 0
		       : malformed(err);
}

static int write_part(const struct arrival *arrival, const struct store_file *file, int64_t offset,
		      struct slice bytes, struct error *err)
{
	const int fd = openat(arrival->unpacking->tree, file->path, O_WRONLY | O_CLOEXEC);
	const bool written = fd >= 0 && fd_write_at(fd, offset, bytes) == 0;

	if (!written)
		error_errno(err, "cannot write '%s'", file->path);
	if (fd >= 0 && close(fd) < 0 && written)
		return error_errno(err, "cannot write '%s'", file->path);
	return written ? 0 : -1;
}

static int create_empty(struct unpacking *unpacking, const struct store_file *listed,
			struct store_file **out, struct error *err)
{
	int fd;

	if (unpack_add_member(unpacking, listed->path, listed->size, out, err) < 0)
		return -1;
	fd = unpack_create(unpacking, *out, listed->mode & S_IXUSR, err);
	return fd < 0 ? -1 : unpack_close(*out, fd, err);
}

/* A signed index gets the checks that an archive does. */
static int add_files(struct unpacking *unpacking, const struct store_entry *entry,
		     struct error *err)
{
	if (unpack_set_size(unpacking, entry->archive_size, err) < 0)
		return -1;
	for (size_t i = 0; i < entry->files.count; i++) {
		const struct store_file *listed = &entry->files.items[i];
		struct store_file *file;

		if (create_empty(unpacking, listed, &file, err) < 0)
			return -1;
		if (!text_equal(file->path, listed->path) || unpacking->members.count != i + 1)
			return malformed(err);
		file->sha256 = listed->sha256;
	}
	return 0;
}

static int write_piece(const struct arrival *arrival, const struct repack_frame *frame,
		       struct slice piece, struct error *err)
{
	const struct store_file *file = &arrival->index.listed.files.items[frame->first_file];

	for (int64_t offset = frame->skipped; piece.length; file++, offset = 0) {
		const struct slice part = slice_take(&piece, (size_t)(file->size - offset));

		if (write_part(arrival, file, offset, part, err) < 0)
			return -1;
	}
	return 0;
}

/* Progress is counted in the wheel's bytes. */
static void count_frame(const struct arrival *arrival)
{
	const int64_t share =
		arrival->index.listed.archive_size / (int64_t)arrival->index.frames.count;

	meter_add(arrival->repack->downloaded, share);
	meter_add(arrival->unpacking->archive->meter, share);
}

static int take_frames(struct arrival *arrival, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	char *packed = NULL, *piece = NULL;

	for (size_t i; (i = arrival->next_frame++) < arrival->index.frames.count;) {
		const struct repack_frame *frame = &arrival->index.frames.items[i];
		const int64_t left = arrival->index.total - (int64_t)i * REPACK_PIECE_BYTES;
		const size_t length = left < REPACK_PIECE_BYTES ? (size_t)left : REPACK_PIECE_BYTES;

		if (!packed) {
			packed = arena_alloc(scratch, REPACK_MAX_FRAME_BYTES, 1);
			piece = arena_alloc(scratch, REPACK_PIECE_BYTES, 1);
		}
		if (fetch_checked(arrival, frame, packed, err) < 0)
			return -1;
		if (ZSTD_decompress(piece, length, packed, frame->length) != length)
			return error_input(err, "a frame of it does not decode");
		if (write_piece(arrival, frame, (struct slice){piece, length}, err) < 0 ||
		    cancel_check(err) < 0)
			return -1;
		count_frame(arrival);
	}
	return 0;
}

static int work(void *context, size_t index, struct error *err)
{
	struct arrival *arrival = context;
	int result;

	(void)index;
	TEMP_FAILURE_RETRY(sem_wait(arrival->repack->places));
	result = take_frames(arrival, err);
	if (result < 0)
		arrival->next_frame = arrival->index.frames.count;
	sem_post(arrival->repack->places);
	return result;
}

int unpack_repack(struct unpacking *unpacking, struct error *err)
{
	const struct repack *repack = unpacking->archive->repack;
	struct arrival arrival = {
		.unpacking = unpacking,
		.repack = repack,
		.path = arena_printf(unpacking->arena, "/blobs/%s", repack->record.blob)};
	/* One more than there are cores, as each also waits for the network. */
	const size_t threads = cpu_count() < MAX_THREADS ? cpu_count() + 1 : MAX_THREADS;
	struct stat status;

	if (read_index(unpacking->arena, &arrival, err) < 0 ||
	    add_files(unpacking, &arrival.index.listed, err) < 0 ||
	    room_require(unpacking->folder, arrival.index.total, "its files", err) < 0 ||
	    parallel_for(threads, threads, work, &arrival, err) < 0)
		return -1;
	VEC_EACH(file, &unpacking->files) {
		if (fstatat(unpacking->tree, (*file)->path, &status, 0) < 0)
			return error_errno(err, "cannot examine '%s'", (*file)->path);
		manifest_describe(*file, &status);
	}
	return 0;
}
