#include "store/unpack.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file.h"

struct copy {
	const struct zip_member *member;
	int64_t offset, unread, written;
	uint32_t crc;
	struct sha256 *hash;
	int fd;
};

static int damaged(const struct copy *copy, struct error *err)
{
	return error_input(err, "the member '%s' is damaged", copy->member->entry->name);
}

/* Returns how many bytes it read. */
static int read_chunk(struct copy *copy, uint8_t *chunk, struct error *err)
{
	const struct zip_source *source = copy->member->source;
	const int length = (int)MIN(copy->unread, ZIP_MEMBER_CHUNK_BYTES);

	if (source->read_at(source->context, copy->offset, (size_t)length, chunk, err) < 0)
		return -1;
	copy->offset += length;
	copy->unread -= length;
	meter_add(copy->member->meter, length);
	return length;
}

static int write_chunk(struct copy *copy, const uint8_t *chunk, size_t length, struct error *err)
{
	copy->written += (int64_t)length;
	if (copy->written > copy->member->entry->size)
		return damaged(copy, err);
	copy->crc = crc32_gzip_refl(copy->crc, chunk, length);
	if (copy->hash)
		sha256_add(copy->hash, chunk, length);
	if (fd_write_all(copy->fd, chunk, length) < 0)
		return error_errno(err, "cannot write '%s'", copy->member->entry->name);
	unpack_start_writing(copy->fd, copy->written, length);
	return cancel_check(err);
}

static int copy_stored(struct copy *copy, struct error *err)
{
	uint8_t chunk[ZIP_MEMBER_CHUNK_BYTES];

	while (copy->unread) {
		const int length = read_chunk(copy, chunk, err);

		if (length < 0 || write_chunk(copy, chunk, (size_t)length, err) < 0)
			return -1;
	}
	return 0;
}

static int copy_deflated(struct copy *copy, struct error *err)
{
	uint8_t input[ZIP_MEMBER_CHUNK_BYTES], output[ZIP_MEMBER_CHUNK_BYTES];
	struct inflate_state state;

	isal_inflate_init(&state);
	state.next_out = output;
	state.avail_out = sizeof(output);
	while (state.block_state != ISAL_BLOCK_FINISH) {
		const uint32_t room = state.avail_out;
		uint32_t offered;

		if (!state.avail_in && copy->unread) {
			const int length = read_chunk(copy, input, err);

			if (length < 0)
				return -1;
			state.next_in = input;
			state.avail_in = (uint32_t)length;
		}
		offered = state.avail_in;
		if (isal_inflate(&state) != ISAL_DECOMP_OK)
			return damaged(copy, err);
		/* With no progress left to make, the size and the CRC decide. */
		if (state.avail_out == room && state.avail_in == offered)
			break;
		/* Whole, aligned chunks let the kernel cache the file in large pieces. */
		if (state.avail_out)
			continue;
		if (write_chunk(copy, output, sizeof(output), err) < 0)
			return -1;
		state.next_out = output;
		state.avail_out = sizeof(output);
	}
	return write_chunk(copy, output, sizeof(output) - state.avail_out, err);
}

int zip_member_write(const struct zip_member *member, int fd, char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct zip_entry *entry = member->entry;
	struct copy copy = {.member = member,
			    .offset = member->offset,
			    .unread = entry->compressed_size,
			    .hash = sha256 ? sha256_new(scratch) : NULL,
			    .fd = fd};

	if (entry->method != ZIP_STORED && entry->method != ZIP_DEFLATED)
		return error_input(err,
				   "the member '%s' is compressed by method %d, not by deflate",
				   entry->name, entry->method);
	if ((entry->method == ZIP_STORED ? copy_stored : copy_deflated)(&copy, err) < 0)
		return -1;
	if (sha256)
		sha256_finish(copy.hash, sha256);
	return copy.written == entry->size && copy.crc == entry->crc ? 0 : damaged(&copy, err);
}
