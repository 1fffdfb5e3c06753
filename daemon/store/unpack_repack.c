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
#include "store/room.h"
#include "store/unpack.h"

enum {
	MAX_THREADS = 8
};

struct frame {
	const char *sha256;
	int64_t offset;
	size_t length;
	size_t first_file; /* that has bytes in its piece */
	int64_t skipped;   /* of that file, which earlier pieces hold */
};

struct arrival {
	const struct unpacking *unpacking;
	const struct repack *repack;
	const char *path; /* on the server */
	struct VEC(struct frame) frames;
	struct store_entry listed;
	int64_t total; /* of the files' sizes */
	atomic_size_t next_frame;
};

static int fetch_checked(const struct arrival *arrival, const struct frame *frame, char *out,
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
	struct slice rest = {text, size}, line, sha256;
	int64_t offset = 0;

	if (fetch_checked(arrival,
			  &(struct frame){.sha256 = record->index,
					  .offset = record->index_offset,
					  .length = size},
			  text, err) < 0)
		return -1;
	if (!text_starts(text, REPACK_HEADING))
		return malformed(err);
	slice_next(&rest, '\n', &line);
	while (slice_next(&rest, '\n', &line) && slice_next(&line, ' ', &sha256)) {
		const size_t length = strtoul(line.data, NULL, 10);

		if (!length || length > REPACK_MAX_FRAME_BYTES ||
		    sha256.length != SHA256_HEX_SIZE - 1)
			return malformed(err);
		VEC_PUSH(arena, &arrival->frames,
			 (struct frame){.sha256 = slice_dup(arena, sha256),
					.offset = offset,
					.length = length});
		offset += (int64_t)length;
	}
	return manifest_parse(arena, rest, &arrival->listed) ? 0 : malformed(err);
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
static int add_files(struct unpacking *unpacking, struct arrival *arrival, struct error *err)
{
	const struct store_files *files = &arrival->listed.files;
	size_t started = 0;

	if (unpack_set_size(unpacking, arrival->listed.archive_size, err) < 0)
		return -1;
	for (size_t i = 0; i < files->count; i++) {
		const struct store_file *listed = &files->items[i];
		struct store_file *file;

		if (create_empty(unpacking, listed, &file, err) < 0)
			return -1;
		if (!listed->sha256 || !sha256_is_valid(listed->sha256) ||
		    !text_equal(file->path, listed->path) || unpacking->members.count != i + 1)
			return malformed(err);
		file->sha256 = listed->sha256;
		for (int64_t start; (start = (int64_t)started * REPACK_PIECE_BYTES) <
				    arrival->total + listed->size;) {
			if (started == arrival->frames.count)
				return malformed(err);
			arrival->frames.items[started].first_file = i;
			arrival->frames.items[started++].skipped = start - arrival->total;
		}
		arrival->total += listed->size;
	}
	return started == arrival->frames.count ? 0 : malformed(err);
}

static int write_piece(const struct arrival *arrival, const struct frame *frame, struct slice piece,
		       struct error *err)
{
	const struct store_file *file = &arrival->listed.files.items[frame->first_file];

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
	const int64_t share = arrival->listed.archive_size / (int64_t)arrival->frames.count;

	meter_add(arrival->repack->downloaded, share);
	meter_add(arrival->unpacking->archive->meter, share);
}

static int take_frames(struct arrival *arrival, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	char *packed = NULL, *piece = NULL;

	for (size_t i; (i = arrival->next_frame++) < arrival->frames.count;) {
		const struct frame *frame = &arrival->frames.items[i];
		const int64_t left = arrival->total - (int64_t)i * REPACK_PIECE_BYTES;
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
		arrival->next_frame = arrival->frames.count;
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
	    add_files(unpacking, &arrival, err) < 0 ||
	    room_require(unpacking->folder, arrival.total, "its files", err) < 0 ||
	    parallel_for(threads, threads, work, &arrival, err) < 0)
		return -1;
	VEC_EACH(file, &unpacking->files) {
		if (fstatat(unpacking->tree, (*file)->path, &status, 0) < 0)
			return error_errno(err, "cannot examine '%s'", (*file)->path);
		manifest_describe(*file, &status);
	}
	return 0;
}
