/* A layer's bytes. Every member is root's, has one date, and has the mode 0644 or 0755. */
#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "image/layer.h"
#include "store/libarchive.h"

enum {
	CHUNK_BYTES = 128 << 10
};

struct tar_writer {
	struct archive *tar;
	const struct byte_sink *sink;
	struct error *err;
	bool has_failed; /* the sink has, and has said why */
};

static int copy_file(const char *path, const struct byte_sink *sink, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[CHUNK_BYTES];
	ssize_t got = -1;

	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		if (cancel_check(err) < 0 ||
		    sink->write(sink->context, (struct slice){chunk, (size_t)got}, err) < 0)
			return -1;
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

/* After a failure libarchive still writes the archive's end, which must not replace the error. */
static la_ssize_t pass_on(struct archive *tar, void *context, const void *bytes, size_t size)
{
	struct tar_writer *writer = context;

	(void)tar;
	writer->has_failed = writer->has_failed ||
			     writer->sink->write(writer->sink->context, (struct slice){bytes, size},
						 writer->err) < 0;
	return writer->has_failed ? -1 : (la_ssize_t)size;
}

static int tar_failed(const struct tar_writer *writer)
{
	return writer->has_failed
		       ? -1
		       : error_set(writer->err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
				   "cannot make a layer: %s", archive_error_string(writer->tar));
}

static int add_data(void *context, struct slice bytes, struct error *err)
{
	const struct tar_writer *writer = context;

	(void)err;
	return archive_write_data(writer->tar, bytes.data, bytes.length) < 0 ? tar_failed(writer)
									     : 0;
}

static int add_member(struct tar_writer *writer, struct archive_entry *entry,
		      const struct staged_file *member)
{
	struct stat status = {.st_mode = S_IFDIR | S_IXUSR};
	char target[PATH_MAX];
	ssize_t length = 0;

	if (member->source &&
	    (lstat(member->source, &status) < 0 ||
	     (S_ISLNK(status.st_mode) &&
	      (length = readlink(member->source, target, sizeof(target) - 1)) < 0)))
		return error_errno(writer->err, "cannot read '%s'", member->source);
	target[length] = '\0';
	archive_entry_clear(entry);
	archive_entry_set_pathname(entry, member->path);
	archive_entry_set_mode(entry, (status.st_mode & S_IFMT) |
					      (status.st_mode & S_IXUSR ? 0755 : 0644));
	archive_entry_set_mtime(entry, IMAGE_TIME, 0);
	archive_entry_set_size(entry, S_ISREG(status.st_mode) ? status.st_size : 0);
	archive_entry_set_symlink(entry, length ? target : NULL);
	if (archive_write_header(writer->tar, entry) < ARCHIVE_WARN)
		return tar_failed(writer);
	return S_ISREG(status.st_mode)
		       ? copy_file(member->source, &(struct byte_sink){add_data, writer},
				   writer->err)
		       : 0;
}

static void free_entry(void *entry)
{
	archive_entry_free(entry);
}

/* GNU's format takes names as bytes, whereas pax would convert them by the locale. */
static int write_tar(struct arena *arena, const struct layer *layer, struct tar_writer *writer)
{
	struct archive_entry *entry = archive_entry_new();

	arena_defer(arena, free_entry, entry);
	writer->tar = libarchive_adopt(arena, archive_write_new());
	archive_write_set_format_gnutar(writer->tar);
	archive_write_set_bytes_per_block(writer->tar, CHUNK_BYTES);
	archive_write_set_bytes_in_last_block(writer->tar, 1);
	if (archive_write_open(writer->tar, writer, NULL, pass_on, NULL) < 0)
		return tar_failed(writer);
	VEC_EACH(member, &layer->members)
		if (add_member(writer, entry, member) < 0)
			return -1;
	return archive_write_close(writer->tar) < 0 ? tar_failed(writer) : 0;
}

int layer_write(const struct layer *layer, const struct byte_sink *sink, struct error *err)
{
	struct tar_writer writer = {.sink = sink, .err = err};
	AUTO_ARENA struct arena *scratch = arena_new();

	if (layer->path)
		return copy_file(layer->path, sink, err);
	writer.has_failed = write_tar(scratch, layer, &writer) < 0;
	return writer.has_failed ? -1 : 0;
}
