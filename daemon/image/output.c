#include "image/output.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "store/libarchive.h"

#define LAYOUT_TEXT "{\"imageLayoutVersion\":\"1.0.0\"}\n"
#define PROGRESS_LABEL "writing the image"

enum {
	BLOCK_BYTES = 1 << 20,
	PROGRESS_INTERVAL_MS = 100,
};

struct output {
	struct arena *arena;
	const char *aside;
	struct packer packer; /* its archive is NULL for a folder */
	int fd;               /* of the tar file, or of the folder's latest file */
	struct sha256 *hash;  /* of the latest member */

	const struct reporter *reporter;
	int64_t written, total, reported_ms;
};

static bool wants_folder(const char *path)
{
	return text_ends(path, "/") || path_is_folder(path);
}

int output_check(struct arena *arena, const char *path, struct error *err)
{
	const char *real = path_absolute(arena, path_tidy(arena, path));
	struct stat status;

	if (stat(real, &status) < 0)
		return path_is_folder(path_parent(arena, real))
			       ? 0
			       : error_input(err, "there is no folder '%s'",
					     path_parent(arena, real));
	if (wants_folder(path) ? S_ISDIR(status.st_mode) && !folder_names(arena, real).count
			       : S_ISREG(status.st_mode))
		return 0;
	error_input(err, "'%s' is in the way", path);
	return error_advice(err, "An image replaces a plain file or an empty folder. Remove it, or "
				 "choose another -o.");
}

static int add_header(const struct output *output, const char *name, mode_t mode, int64_t size,
		      struct error *err)
{
	struct archive_entry *entry = archive_entry_new();
	int result;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, mode);
	archive_entry_set_mtime(entry, IMAGE_TIME, 0);
	archive_entry_set_size(entry, size);
	result = archive_write_header(output->packer.archive, entry);
	archive_entry_free(entry);
	return result < ARCHIVE_WARN ? packer_failed(&output->packer, err) : 0;
}

static int begin_member(struct output *output, const char *name, int64_t size, struct error *err)
{
	const char *path = path_join(output->arena, output->aside, name);

	if (!output->packer.archive) {
		if (folder_make(path_parent(output->arena, path), err) < 0)
			return -1;
		output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (output->fd < 0)
			return error_errno(err, "cannot create '%s'", path);
		close_with_arena(output->arena, output->fd);
		return 0;
	}
	return add_header(output, name, AE_IFREG | 0644, size, err);
}

static int add_bytes(void *context, struct slice bytes, struct error *err)
{
	struct output *output = context;

	sha256_add(output->hash, bytes.data, bytes.length);
	output->written += (int64_t)bytes.length;
	if (output->written < output->total &&
	    clock_ms() - output->reported_ms >= PROGRESS_INTERVAL_MS) {
		output->reported_ms = clock_ms();
		report_progress(output->reporter, PROGRESS_LABEL, PROGRESS_BYTES, output->written,
				output->total);
	}
	if (output->packer.archive)
		return archive_write_data(output->packer.archive, bytes.data, bytes.length) < 0
			       ? packer_failed(&output->packer, err)
			       : 0;
	return fd_write_all(output->fd, bytes.data, bytes.length) < 0
		       ? error_errno(err, "cannot write '%s'", output->packer.path)
		       : 0;
}

/* A layer is read a second time here, so it is held to the hash that it had the first time. */
static int end_member(const struct output *output, const char *expected, struct error *err)
{
	char actual[SHA256_HEX_SIZE];

	sha256_finish(output->hash, actual);
	if (expected && !text_equal(actual, expected))
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
				 "a layer's files changed while the image was written");
	return !output->packer.archive && fsync(output->fd) < 0
		       ? error_errno(err, "cannot write '%s'", output->packer.path)
		       : 0;
}

static int add_members(struct output *output, const struct image_documents *documents,
		       const struct layers *layers, struct error *err)
{
	struct arena *arena = output->arena;
	const struct {
		const char *name;
		struct slice text;
	} texts[] = {
		{"oci-layout", slice_of(LAYOUT_TEXT)},
		{"index.json", documents->index},
		{"manifest.json", documents->docker_manifest},
		{blob_member_name(arena, sha256_of(arena, documents->manifest)),
		 documents->manifest},
		{blob_member_name(arena, sha256_of(arena, documents->config)), documents->config},
	};
	struct map added = {0};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (begin_member(output, texts[i].name, (int64_t)texts[i].text.length, err) < 0 ||
		    add_bytes(output, texts[i].text, err) < 0 || end_member(output, NULL, err) < 0)
			return -1;
	VEC_EACH(layer, layers)
		if (map_add_key(arena, &added, layer->sha256) &&
		    (begin_member(output, blob_member_name(arena, layer->sha256), layer->size,
				  err) < 0 ||
		     layer_write(layer, &(struct byte_sink){add_bytes, output}, err) < 0 ||
		     end_member(output, layer->sha256, err) < 0))
			return -1;
	return 0;
}

static int open_tar(struct output *output, const char *place, struct error *err)
{
	char *aside = arena_printf(output->arena, "%s.%s.tmp", place, random_hex(output->arena));
	struct archive *tar;

	remove_with_arena(output->arena, aside);
	output->aside = aside;
	output->fd = open(output->aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (output->fd < 0)
		return error_errno(err, "cannot write '%s'", output->packer.path);
	close_with_arena(output->arena, output->fd);
	tar = output->packer.archive = libarchive_adopt(output->arena, archive_write_new());
	archive_write_set_format_gnutar(tar);
	archive_write_set_bytes_per_block(tar, BLOCK_BYTES);
	archive_write_set_bytes_in_last_block(tar, 1);
	if (archive_write_open_fd(tar, output->fd) < 0)
		return packer_failed(&output->packer, err);
	/* Apptainer makes no folder that the archive does not list. */
	if (add_header(output, "blobs", AE_IFDIR | 0755, 0, err) < 0)
		return -1;
	return add_header(output, "blobs/sha256", AE_IFDIR | 0755, 0, err);
}

static int finish(const struct output *output, const char *place, struct error *err)
{
	if (output->packer.archive && archive_write_close(output->packer.archive) < 0)
		return packer_failed(&output->packer, err);
	if (fsync(output->fd) < 0 || rename(output->aside, place) < 0)
		return error_errno(err, "cannot write '%s'", output->packer.path);
	return 0;
}

int output_write(const char *path, const struct image_documents *documents,
		 const struct layers *layers, const struct reporter *reporter, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *place = path_absolute(scratch, path_tidy(scratch, path));
	struct output output = {.arena = scratch,
				.packer.path = path,
				.hash = sha256_new(scratch),
				.reporter = reporter};
	int result;

	VEC_EACH(layer, layers)
		output.total += layer->size;
	if (require_free_space(path_parent(scratch, place), output.total, "the image", err) < 0 ||
	    (wants_folder(path)
		     ? folder_make_temporary(scratch, arena_printf(scratch, "%s.", place),
					     &output.aside, err)
		     : open_tar(&output, place, err)) < 0)
		return -1;
	result =
		add_members(&output, documents, layers, err) < 0 ? -1 : finish(&output, place, err);
	/* Or freeing it would pad the member that was cut to its full size. */
	if (result < 0 && output.packer.archive)
		archive_write_fail(output.packer.archive);
	report_progress(reporter, PROGRESS_LABEL, PROGRESS_BYTES, output.total, output.total);
	return result;
}
