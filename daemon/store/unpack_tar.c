/* Opens tar files, bare or inside a .conda or a .deb. */
#include "base/cancel.h"
#include "base/memory.h"
#include "store/bzip2.h"
#include "store/tar_members.h"

enum {
	READ_BYTES = 256 * 1024
};

static void free_reader(void *reader)
{
	archive_read_free(reader);
}

static struct archive *new_reader(struct arena *arena)
{
	struct archive *reader = archive_read_new();

	if (!reader)
		memory_exhausted();
	arena_defer(arena, free_reader, reader);
	return reader;
}

static struct archive *new_tar_reader(struct arena *arena)
{
	struct archive *reader = new_reader(arena);

	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_tar(reader);
	return reader;
}

static int open_file(struct tar_reading *reading, struct archive *reader, struct error *err)
{
	reading->outermost = reader;
	if (archive_read_open_filename(reader, reading->unpacking->archive->path, READ_BYTES) < 0)
		return tar_unreadable(reading, reader, err);
	return 0;
}

int unpack_tar(struct unpacking *unpacking, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct tar_reading reading = {.unpacking = unpacking, .tar = new_tar_reader(scratch)};

	return open_file(&reading, reading.tar, err) < 0 ? -1 : tar_read_members(&reading, err);
}

static la_ssize_t pull_bzip2(struct archive *tar, void *blocks, const void **data)
{
	struct slice block;

	(void)tar;
	if (!bzip2_next(blocks, &block))
		return -1;
	*data = block.data;
	return (la_ssize_t)block.length;
}

int unpack_tar_bzip2(struct unpacking *unpacking, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct bzip2 *blocks =
		bzip2_open(scratch, unpacking->archive->path, unpacking->archive->meter);
	struct tar_reading reading = {.unpacking = unpacking, .tar = new_tar_reader(scratch)};
	const struct unpack_budget budget = unpacking->left;

	if (blocks &&
	    archive_read_open(reading.tar, blocks, NULL, pull_bzip2, NULL) == ARCHIVE_OK) {
		if (tar_read_members(&reading, err) == 0)
			return 0;
		if (!reading.ran_out)
			return -1;
	}
	/* Damage, or data that looked like the start of a block: reading in order tells which. */
	unpacking->left = budget;
	return cancel_check(err) < 0 ? -1 : unpack_tar(unpacking, err);
}

static la_ssize_t pull_member(struct archive *tar, void *container, const void **data)
{
	size_t length = 0;
	int64_t offset;
	int result;

	(void)tar;
	do
		result = archive_read_data_block(container, data, &length, &offset);
	while (result == ARCHIVE_OK && !length);
	if (result == ARCHIVE_OK)
		return (la_ssize_t)length;
	return result == ARCHIVE_EOF ? 0 : -1;
}

static int read_inner_tar(struct tar_reading *reading, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	reading->tar = new_tar_reader(scratch);
	if (archive_read_open(reading->tar, reading->outermost, NULL, pull_member, NULL) < 0)
		return tar_unreadable(reading, reading->tar, err);
	return tar_read_members(reading, err);
}

static int read_container(struct unpacking *unpacking, int (*support_format)(struct archive *),
			  bool (*is_wanted)(const char *name), struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct archive *container = new_reader(scratch);
	struct tar_reading reading = {.unpacking = unpacking};
	struct archive_entry *header;
	int more;

	support_format(container);
	if (open_file(&reading, container, err) < 0)
		return -1;
	while ((more = tar_next_header(&reading, container, &header, err)) > 0) {
		const char *name = archive_entry_pathname(header);

		if (name && is_wanted(name) && read_inner_tar(&reading, err) < 0)
			break;
	}
	return more == 0 || (reading.ran_out && unpacking->archive->cut) ? 0 : -1;
}

static bool is_conda_tar(const char *name)
{
	return text_ends(name, ".tar.zst");
}

int unpack_conda(struct unpacking *unpacking, struct error *err)
{
	return read_container(unpacking, archive_read_support_format_zip_seekable, is_conda_tar,
			      err);
}

static bool is_deb_data(const char *name)
{
	return text_starts(name, "data.tar");
}

int unpack_deb(struct unpacking *unpacking, struct error *err)
{
	return read_container(unpacking, archive_read_support_format_ar, is_deb_data, err);
}
