/* By its first byte: a bzip2 file, the bits of one block, or text to compress and decode again. */
#include <archive.h>
#include <archive_entry.h>

#include "fuzz.h"
#include "store/bzip2_block.h"
#include "store/unpack.h"

static bool decode_file(struct arena *arena, struct slice bytes, struct buffer *out)
{
	struct bzip2 *file = bzip2_open(arena, as_file(arena, bytes), NULL);
	struct slice piece;

	while (file && bzip2_next(file, &piece)) {
		if (!piece.length)
			return true;
		buffer_add(out, piece.data, piece.length);
	}
	return false;
}

/* The first byte is the number of bits to leave off the end. */
static void decode_block(struct slice bits)
{
	static char packed[BZIP2_BLOCK_BYTES];
	static struct bzip2_decoder *decoder;
	static struct arena *lasting;

	if (!lasting) {
		lasting = arena_new();
		decoder = bzip2_decoder_new(lasting);
	}
	if (bits.length > BZIP2_READ_AHEAD + 1)
		REQUIRE(bzip2_block_decode(decoder, (const uint8_t *)bits.data, 8,
					   (bits.length - BZIP2_READ_AHEAD) * 8 -
						   (size_t)bits.data[0],
					   packed) <= BZIP2_BLOCK_BYTES);
}

static struct slice compressed(struct arena *arena, struct slice text)
{
	const size_t room = 2 * text.length + 1024;
	struct archive *writer = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	char *bytes = arena_alloc(arena, room, 1);
	size_t used = 0;

	archive_write_add_filter_bzip2(writer);
	archive_write_set_options(writer, "compression-level=1");
	archive_write_set_format_raw(writer);
	archive_write_set_bytes_per_block(writer, 0);
	archive_entry_set_filetype(entry, AE_IFREG);
	REQUIRE(archive_write_open_memory(writer, bytes, room, &used) == ARCHIVE_OK &&
		archive_write_header(writer, entry) == ARCHIVE_OK &&
		archive_write_data(writer, text.data, text.length) == (ssize_t)text.length &&
		archive_write_free(writer) == ARCHIVE_OK);
	archive_entry_free(entry);
	return (struct slice){bytes, used};
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const uint8_t kind = input.length ? (uint8_t)input.data[0] : UINT8_MAX;
	struct buffer text = {.arena = arena};

	(void)err;
	if (kind < 8)
		decode_block(input);
	else if (kind == 'B')
		decode_file(arena, input, &text);
	else if (kind == 'T')
		REQUIRE(decode_file(arena, compressed(arena, input), &text) &&
			text.length == input.length &&
			memcmp(buffer_text(&text), input.data, input.length) == 0);
}
