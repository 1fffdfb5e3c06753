/* A zip archive, or a bzip2 file. */
#include "formats/zip.h"
#include "fuzz.h"
#include "store/bzip2.h"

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

static void read_zip(struct arena *arena, struct slice archive, struct error *err)
{
	const struct zip_source source = {
		.read_at = read_at, .context = &archive, .size = (int64_t)archive.length};
	struct zip_entries entries = {0};

	if (!accepted(zip_list(arena, &source, &entries, err), err))
		return;
	VEC_EACH(entry, &entries) {
		struct slice content;
		int64_t offset;

		REQUIRE(entry->size >= 0 && entry->compressed_size >= 0);
		if (accepted(zip_data_offset(&source, entry, &offset, err), err))
			REQUIRE(offset > 0 && entry->compressed_size <= source.size - offset);
		if (accepted(zip_read(arena, &source, entry, MEMBER_LIMIT, &content, err), err))
			REQUIRE((int64_t)content.length == entry->size &&
				content.length <= MEMBER_LIMIT && !content.data[content.length]);
	}
}

static void read_bzip2(struct arena *arena, struct slice bytes)
{
	struct bzip2 *file = bzip2_open(arena, as_file(arena, bytes), NULL);
	struct slice block;

	while (file && bzip2_next(file, &block) && block.length)
		continue;
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	if (input.length && input.data[0] == 'B')
		read_bzip2(arena, input);
	else
		read_zip(arena, input, err);
}
