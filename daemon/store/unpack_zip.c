/*
 * Wheels and other zip files: members side by side, each inflated, checked and hashed in one pass.
 */
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "formats/zip.h"
#include "store/room.h"
#include "store/unpack.h"

enum {
	CHUNK_BYTES = 256 * 1024
};

struct member {
	const struct zip_entry *entry;
	struct store_file *file;
	char *sha256;
};

struct extraction {
	const struct unpacking *unpacking;
	struct zip_source source;
	struct VEC(struct member) members;
};

/* One member on its way from the archive to its file. */
struct stream {
	const struct extraction *extraction;
	const struct zip_entry *entry;
	int64_t offset, unread, written;
	uint32_t crc;
	struct sha256 *hash;
	int fd;
};

static int damaged(const struct stream *stream, struct error *err)
{
	return error_input(err, "the member '%s' is damaged", stream->entry->name);
}

/* Returns how many bytes it read. */
static int read_chunk(struct stream *stream, uint8_t *chunk, struct error *err)
{
	const struct zip_source *source = &stream->extraction->source;
	const int length = stream->unread < CHUNK_BYTES ? (int)stream->unread : CHUNK_BYTES;

	if (source->read_at(source->context, stream->offset, (size_t)length, chunk, err) < 0)
		return -1;
	stream->offset += length;
	stream->unread -= length;
	meter_add(stream->extraction->unpacking->archive->meter, length);
	return length;
}

static int write_chunk(struct stream *stream, const uint8_t *chunk, size_t length,
		       struct error *err)
{
	stream->written += (int64_t)length;
	if (stream->written > stream->entry->size)
		return damaged(stream, err);
	stream->crc = crc32_gzip_refl(stream->crc, chunk, length);
	sha256_add(stream->hash, chunk, length);
	if (fd_write_all(stream->fd, chunk, length) < 0)
		return error_errno(err, "cannot write '%s'", stream->entry->name);
	return cancel_check(err);
}

static int copy_stored(struct stream *stream, struct error *err)
{
	uint8_t chunk[CHUNK_BYTES];

	while (stream->unread) {
		const int length = read_chunk(stream, chunk, err);

		if (length < 0 || write_chunk(stream, chunk, (size_t)length, err) < 0)
			return -1;
	}
	return 0;
}

static int copy_deflated(struct stream *stream, struct error *err)
{
	uint8_t input[CHUNK_BYTES], output[CHUNK_BYTES];
	struct inflate_state state;

	isal_inflate_init(&state);
	state.next_out = output;
	state.avail_out = sizeof(output);
	while (state.block_state != ISAL_BLOCK_FINISH) {
		const uint32_t room = state.avail_out;
		uint32_t offered;

		if (!state.avail_in && stream->unread) {
			const int length = read_chunk(stream, input, err);

			if (length < 0)
				return -1;
			state.next_in = input;
			state.avail_in = (uint32_t)length;
		}
		offered = state.avail_in;
		if (isal_inflate(&state) != ISAL_DECOMP_OK)
			return damaged(stream, err);
		/* With no progress left to make, the size and the CRC decide. */
		if (state.avail_out == room && state.avail_in == offered)
			break;
		/* Whole, aligned chunks let the kernel cache the file in large pieces. */
		if (state.avail_out)
			continue;
		if (write_chunk(stream, output, sizeof(output), err) < 0)
			return -1;
		state.next_out = output;
		state.avail_out = sizeof(output);
	}
	return write_chunk(stream, output, sizeof(output) - state.avail_out, err);
}

static int copy_member(struct stream *stream, struct error *err)
{
	const struct zip_entry *entry = stream->entry;

	if (entry->method != ZIP_STORED && entry->method != ZIP_DEFLATED)
		return error_input(err,
				   "the member '%s' is compressed by method %d, not by deflate",
				   entry->name, entry->method);
	if (zip_data_offset(&stream->extraction->source, entry, &stream->offset, err) < 0 ||
	    (entry->method == ZIP_STORED ? copy_stored : copy_deflated)(stream, err) < 0)
		return -1;
	return stream->written == entry->size && stream->crc == entry->crc ? 0
									   : damaged(stream, err);
}

static int extract_member(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct extraction *extraction = context;
	const struct member *member = &extraction->members.items[index];
	const struct zip_entry *entry = member->entry;
	struct stream stream = {.extraction = extraction,
				.entry = entry,
				.unread = entry->compressed_size,
				.hash = sha256_new(scratch)};

	if (!member->file->path)
		return 0;
	/* As pip has it: only a regular file is executable, and a link is a file like any other. */
	stream.fd = unpack_create(extraction->unpacking, member->file,
				  S_ISREG(entry->mode) && (entry->mode & 0111), err);
	if (stream.fd < 0)
		return -1;
	if (copy_member(&stream, err) < 0) {
		close(stream.fd);
		return -1;
	}
	sha256_finish(stream.hash, member->sha256);
	member->file->sha256 = member->sha256;
	return unpack_close(member->file, stream.fd, err);
}

static int largest_first(const void *a, const void *b)
{
	const struct member *left = a, *right = b;

	return (left->entry->size < right->entry->size) - (left->entry->size > right->entry->size);
}

/* The directory tells the whole cost, before anything is made. */
static int check_cost(const struct unpacking *unpacking, const struct zip_entries *entries,
		      struct error *err)
{
	struct unpack_budget left = unpacking->left;

	VEC_EACH(entry, entries)
		if (unpack_spend(
			    &left,
			    (struct unpack_budget){1, (int64_t)strlen(entry->name), entry->size},
			    err) < 0)
			return -1;
	return room_require(unpacking->folder, unpacking->left.bytes - left.bytes, "its files",
			    err);
}

int unpack_zip(struct unpacking *unpacking, struct error *err)
{
	struct extraction extraction = {.unpacking = unpacking};
	struct arena *arena = unpacking->arena;
	struct zip_entries entries = {0};

	if (zip_open(arena, unpacking->archive->path, &extraction.source, NULL, err) < 0 ||
	    zip_list(arena, &extraction.source, &entries, err) < 0 ||
	    check_cost(unpacking, &entries, err) < 0)
		return -1;
	VEC_EACH(entry, &entries) {
		struct member member = {entry, NULL, NEW_ARRAY(arena, char, SHA256_HEX_SIZE)};

		if (text_ends(entry->name, "/")) {
			if (unpack_add_folder(unpacking, entry->name, err) < 0)
				return -1;
			continue;
		}
		if (unpack_add_member(unpacking, entry->name, entry->size, &member.file, err) < 0)
			return -1;
		VEC_PUSH(arena, &extraction.members, member);
	}
	VEC_SORT(&extraction.members, largest_first);
	return parallel_for(extraction.members.count, cpu_count(), extract_member, &extraction,
			    err);
}
