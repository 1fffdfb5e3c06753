/* A zip archive. */
#include "formats/binary/zip.h"
#include "fuzz.h"

enum {
	MEMBER_LIMIT = 1 << 16
};

static int read_at(void *context, int64_t offset, size_t length, void *buffer, struct error *err)
{
	const struct slice *archive = context;

	(void)err;
	REQUIRE(offset >= 0 && (size_t)offset <= archive->length &&
		length <= archive->length - (size_t)offset);
	if (length)
		memcpy(buffer, archive->data + offset, length);
	return 0;
}

static void check_own_header(struct arena *arena, struct slice bytes)
{
	struct zip_entry entry;
	const size_t length = zip_local_header(arena, bytes, &entry);

	if (!length || length > bytes.length)
		return;
	REQUIRE(entry.size >= 0 && entry.compressed_size >= 0);
	REQUIRE(zip_local_header(arena, (struct slice){bytes.data, length}, &entry) == length);
	REQUIRE(zip_local_header(arena, (struct slice){bytes.data, length - 1}, &entry) == length);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const struct zip_source source = {
		.read_at = read_at, .context = &input, .size = (int64_t)input.length};
	struct zip_entries entries = {0};

	check_own_header(arena, input);
	if (!accepted(zip_list(arena, &source, &entries, err), err))
		return;
	VEC_EACH(entry, &entries) {
		struct slice content, rest = input;
		int64_t offset;

		REQUIRE(entry->size >= 0 && entry->compressed_size >= 0);
		slice_take(&rest, (size_t)entry->header_offset);
		check_own_header(arena, rest);
		if (accepted(zip_data_offset(&source, entry, &offset, err), err))
			REQUIRE(offset > 0 && entry->compressed_size <= source.size - offset);
		if (accepted(zip_read(arena, &source, entry, MEMBER_LIMIT, &content, err), err))
			REQUIRE((int64_t)content.length == entry->size &&
				content.length <= MEMBER_LIMIT && !content.data[content.length]);
	}
}
