/* Unpacks tar files, bare or inside a .conda or a .deb. libarchive reads them. */
#include <archive_entry.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "store/libarchive.h"
#include "store/unpack.h"

enum {
	READ_BYTES = 256 * 1024
};

struct tar_reading {
	struct unpacking *unpacking;
	struct archive *tar;
	struct archive *outermost; /* reads the file itself, so its position is our progress */
	int64_t counted;
	bool input_failed; /* the archive could not be read, rather than a file be written */
};

static int unreadable(struct tar_reading *reading, struct archive *reader, struct error *err)
{
	const char *reason = archive_error_string(reader);

	if (archive_errno(reader) == ENOMEM)
		return memory_error(err);
	reading->input_failed = true;
	return error_input(err, "it is damaged (%s)", reason ? reason : "cut short");
}

static int note_progress(struct tar_reading *reading, struct error *err)
{
	if (reading->outermost) {
		const int64_t position = archive_filter_bytes(reading->outermost, -1);

		meter_add(reading->unpacking->archive->meter, position - reading->counted);
		reading->counted = position;
	}
	return cancel_check(err);
}

static int copy_contents(struct tar_reading *reading, struct archive_entry *header, int fd,
			 struct error *err)
{
	const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
					  {archive_entry_mtime(header), 0}};
	const int64_t size = archive_entry_size(header);
	const char *name = archive_entry_pathname(header);
	int64_t position = 0, offset;
	const void *block;
	size_t length;
	int result;

	while ((result = archive_read_data_block(reading->tar, &block, &length, &offset)) ==
	       ARCHIVE_OK) {
		if (offset < 0 || offset > size - (int64_t)length)
			return error_input(err, "the member '%s' is larger than it says", name);
		/* A sparse member skips its holes. */
		if ((offset != position && lseek(fd, offset, SEEK_SET) < 0) ||
		    fd_write_all(fd, block, length) < 0)
			return error_errno(err, "cannot write '%s'", name);
		position = offset + (int64_t)length;
		unpack_start_writing(fd, position, length);
		if (note_progress(reading, err) < 0)
			return -1;
	}
	if (result != ARCHIVE_EOF)
		return unreadable(reading, reading->tar, err);
	/* The dates are kept: shipped .pyc files and makefiles go by them. */
	if ((position < size && ftruncate(fd, size) < 0) || futimens(fd, times) < 0)
		return error_errno(err, "cannot write '%s'", name);
	return 0;
}

static int add_regular(struct tar_reading *reading, struct archive_entry *header, struct error *err)
{
	struct unpacking *unpacking = reading->unpacking;
	struct store_file *file;
	int fd;

	if (unpack_add_member(unpacking, archive_entry_pathname(header), archive_entry_size(header),
			      &file, err) < 0)
		return -1;
	fd = unpack_create(unpacking, file, archive_entry_perm(header) & 0111, err);
	if (fd < 0)
		return -1;
	if (copy_contents(reading, header, fd, err) == 0)
		return unpack_close(file, fd, err);
	close(fd);
	unpack_drop_member(unpacking, file);
	return -1;
}

static int add_symbolic_link(struct unpacking *unpacking, const char *name, const char *target,
			     struct error *err)
{
	struct store_file *file;

	if (!target || !*target)
		return error_input(err, "the link '%s' has no target", name);
	if (strlen(target) >= PATH_MAX)
		return error_input(err, "the target of the link '%s' is too long", name);
	if (unpack_spend(&unpacking->left,
			 (struct unpack_budget){.name_bytes = (int64_t)strlen(target)}, err) < 0 ||
	    unpack_add_member(unpacking, name, 0, &file, err) < 0)
		return -1;
	file->kind = STORE_LINK;
	file->target = arena_strdup(unpacking->arena, target);
	return 0;
}

static int add_hard_link(struct unpacking *unpacking, const char *name, const char *target,
			 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *original;
	struct store_file *file;
	const char *path;

	if (unpack_clean_path(scratch, target, &target, err) < 0 ||
	    unpack_clean_path(scratch, name, &path, err) < 0)
		return -1;
	original = map_get(&unpacking->members, target);
	if (!original)
		return error_input(err, "the hard link '%s' names no earlier member", name);
	if (text_equal(path, target))
		return 0;
	if (original->kind == STORE_LINK)
		return add_symbolic_link(unpacking, path, original->target, err);
	if (unpack_add_member(unpacking, path, original->size, &file, err) < 0)
		return -1;
	path = file->path;
	*file = *original;
	file->path = path;
	if (linkat(unpacking->tree, target, unpacking->tree, path, 0) < 0)
		return error_errno(err, "cannot create the hard link '%s'", path);
	return 0;
}

static int add_member(struct tar_reading *reading, struct archive_entry *header, struct error *err)
{
	const char *name = archive_entry_pathname(header);
	struct unpacking *unpacking = reading->unpacking;

	if (!name)
		return error_input(err, "a member has no readable name");
	if (archive_entry_hardlink(header))
		return add_hard_link(unpacking, name, archive_entry_hardlink(header), err);
	switch (archive_entry_filetype(header)) {
	case AE_IFREG:
		return add_regular(reading, header, err);
	case AE_IFLNK:
		return add_symbolic_link(unpacking, name, archive_entry_symlink(header), err);
	case AE_IFDIR:
		return unpack_add_folder(unpacking, name, err);
	default:
		return 0;
	}
}

/* Returns 1 with a header, or 0 at the end. `reader` is the tar's or its container's. */
static int next_header(struct tar_reading *reading, struct archive *reader,
		       struct archive_entry **out, struct error *err)
{
	const int result = archive_read_next_header(reader, out);

	if (result == ARCHIVE_EOF)
		return 0;
	/* The warning is for a name outside this locale, which is given as its bytes. */
	return result == ARCHIVE_OK || result == ARCHIVE_WARN ? 1
							      : unreadable(reading, reader, err);
}

static int read_members(struct tar_reading *reading, struct error *err)
{
	struct unpack_budget *left = &reading->unpacking->left;
	struct archive_entry *header;
	int more;

	while ((more = next_header(reading, reading->tar, &header, err)) > 0) {
		const int64_t members = left->members;

		if (add_member(reading, header, err) < 0 || note_progress(reading, err) < 0)
			return -1;
		/* A member that makes no file, such as a device, still takes time to read. */
		if (left->members == members &&
		    unpack_spend(left, (struct unpack_budget){1, 0, archive_entry_size(header)},
				 err) < 0)
			return -1;
	}
	return more;
}

static struct archive *new_tar_reader(struct arena *arena)
{
	struct archive *reader = libarchive_adopt(arena, archive_read_new());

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
		return unreadable(reading, reader, err);
	return 0;
}

int unpack_tar(struct unpacking *unpacking, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct tar_reading reading = {.unpacking = unpacking, .tar = new_tar_reader(scratch)};

	return open_file(&reading, reading.tar, err) < 0 ? -1 : read_members(&reading, err);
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
		if (read_members(&reading, err) == 0)
			return 0;
		if (!reading.input_failed)
			return -1;
	}
	/*
	 * The file is damaged, or its data looked like a block's mark. Reading in order tells
	 * which.
	 */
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
		return unreadable(reading, reading->tar, err);
	return read_members(reading, err);
}

/* Reads the tar files in it whose names match `wanted`. */
static int read_container(struct unpacking *unpacking, int (*support_format)(struct archive *),
			  const char *wanted, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct archive *container = libarchive_adopt(scratch, archive_read_new());
	struct tar_reading reading = {.unpacking = unpacking};
	struct archive_entry *header;
	int more;

	support_format(container);
	if (open_file(&reading, container, err) < 0)
		return -1;
	while ((more = next_header(&reading, container, &header, err)) > 0) {
		const char *name = archive_entry_pathname(header);

		if (name && path_matches(wanted, name) && read_inner_tar(&reading, err) < 0)
			break;
	}
	return more == 0 || (reading.input_failed && unpacking->archive->cut) ? 0 : -1;
}

int unpack_conda(struct unpacking *unpacking, struct error *err)
{
	return read_container(unpacking, archive_read_support_format_zip_seekable, "*.tar.zst",
			      err);
}

int unpack_deb(struct unpacking *unpacking, struct error *err)
{
	return read_container(unpacking, archive_read_support_format_ar, "data.tar*", err);
}
