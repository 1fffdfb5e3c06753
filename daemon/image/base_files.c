/* Reads through a base's layers, to check them and to learn which libraries the image ends up with.
 */
#include <archive_entry.h>
#include <stdio.h>

#include "base/file.h"
#include "formats/binary/elf.h"
#include "formats/python/version.h"
#include "image/base_source.h"
#include "store/libarchive.h"

/* Where the system's own libraries are, as opposed to those of a sysroot or of another ABI. */
#define SYSTEM_FOLDERS "?(usr/)lib?(64)?(/@(x86_64|aarch64|powerpc64le)-linux-gnu)"
/* A file named so removes its namesake of the lower layers, or with the second all of its folder.
 */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum {
	CHUNK_BYTES = 256 << 10,
	LIBRARY_LIMIT = 64 << 20,
};

/* A file that matters here. */
struct seen_file {
	const char *path; /* NULL once it has been removed */
	size_t layer;
	const char *glibc, *libstdcxx; /* if it is that library */
};

struct reading {
	struct arena *arena;
	const char *scratch;
	struct VEC(struct seen_file) files;

	size_t layer;
	struct archive *stream; /* the layer's bytes, decompressed */
	struct sha256 *hash;    /* of those */
	char *chunk;
};

static la_ssize_t read_stream(struct archive *tar, void *context, const void **bytes)
{
	const struct reading *reading = context;
	const la_ssize_t got = archive_read_data(reading->stream, reading->chunk, CHUNK_BYTES);

	(void)tar;
	*bytes = reading->chunk;
	if (got > 0)
		sha256_add(reading->hash, reading->chunk, (size_t)got);
	return got;
}

static struct slice read_library(struct arena *arena, struct archive *tar,
				 struct archive_entry *entry)
{
	const int64_t size = archive_entry_size(entry);
	char *bytes;

	if (size <= 0 || size > LIBRARY_LIMIT)
		return slice_of("");
	bytes = arena_alloc(arena, (size_t)size + 1, 1);
	return archive_read_data(tar, bytes, (size_t)size) == size
		       ? (struct slice){bytes, (size_t)size}
		       : slice_of("");
}

/* Its symbols' versions would not do, since many releases add none. */
static const char *glibc_release(struct arena *arena, struct slice library)
{
	static const char banner[] = " release version ";
	const char *found = memmem(library.data, library.length, banner, strlen(banner));
	char release[16];

	return found && sscanf(found + strlen(banner), "2.%8[0-9]", release) == 1
		       ? arena_printf(arena, "2.%s", release)
		       : NULL;
}

static int read_libstdcxx(const struct reading *reading, struct slice library, const char **out,
			  struct error *err)
{
	static const char family[] = "GLIBCXX_";
	const char *copy = path_join(reading->arena, reading->scratch, "libstdc++");
	struct elf_info elf;

	if (file_write(copy, library, 0600, err) < 0)
		return -1;
	if (elf_read(reading->arena, copy, &elf, IGNORE_ERROR) == 0)
		VEC_EACH(version, &elf.versions)
			if (path_matches("GLIBCXX_[0-9]*", *version) &&
			    (!*out || version_text_compare(*version + strlen(family), *out) > 0))
				*out = *version + strlen(family);
	return 0;
}

static void remove_lower(const struct reading *reading, const char *path)
{
	VEC_EACH(file, &reading->files)
		if (file->path && file->layer < reading->layer &&
		    (!*path || path_is_within(file->path, path)))
			file->path = NULL;
}

static bool is_in_way_of_prefix(const char *path, struct archive_entry *entry)
{
	return archive_entry_filetype(entry) != AE_IFDIR &&
	       (path_is_within(path, PREFIX_IN_LAYER) || path_is_within(PREFIX_IN_LAYER, path));
}

static int note_member(struct reading *reading, struct archive *tar, struct archive_entry *entry,
		       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *given = archive_entry_pathname(entry);
	const char *path = path_tidy(scratch, given ? given + strspn(given, "/") : ""),
		   *name = path_name(path);
	const char *folder = path_folder(scratch, path);
	const bool is_systems =
		archive_entry_filetype(entry) == AE_IFREG && path_matches(SYSTEM_FOLDERS, folder);
	struct seen_file file = {.layer = reading->layer};

	if (text_starts(name, WHITEOUT)) {
		remove_lower(reading,
			     text_equal(name, OPAQUE_WHITEOUT)
				     ? folder
				     : path_join(scratch, folder, name + strlen(WHITEOUT)));
		return 0;
	}
	if (!strstr(name, ".so") && !is_in_way_of_prefix(path, entry))
		return 0;
	if (is_systems && path_matches("libc@(.so.6|-2.*.so)", name))
		file.glibc = glibc_release(reading->arena, read_library(scratch, tar, entry));
	if (is_systems && path_matches("libstdc++.so.6*([0-9.])", name) &&
	    read_libstdcxx(reading, read_library(scratch, tar, entry), &file.libstdcxx, err) < 0)
		return -1;
	file.path = arena_strdup(reading->arena, path);
	VEC_PUSH(reading->arena, &reading->files, file);
	return 0;
}

static int read_members(struct arena *handles, struct reading *reading, struct error *err)
{
	struct archive *tar = libarchive_adopt(handles, archive_read_new());
	struct archive_entry *entry;
	const void *unused;
	la_ssize_t got;
	int status;

	archive_read_support_format_tar(tar);
	archive_read_support_format_empty(tar);
	status = archive_read_open(tar, reading, NULL, read_stream, NULL);
	/* It warns of names that are not in the locale's encoding. */
	while (status >= ARCHIVE_WARN &&
	       (status = archive_read_next_header(tar, &entry)) != ARCHIVE_EOF)
		if (cancel_check(err) < 0 ||
		    (status >= ARCHIVE_WARN && note_member(reading, tar, entry, err) < 0))
			return -1;
	/* The padding after the last member counts towards the hash. */
	while (status == ARCHIVE_EOF && (got = read_stream(tar, reading, &unused)) != 0)
		if (got < 0)
			status = ARCHIVE_FATAL;
	return status == ARCHIVE_EOF ? 0 : base_refuse("it is damaged, or is no tar file", err);
}

/* The media type is taken from the bytes, since `docker save` states none. */
static int read_layer(struct reading *reading, struct layer *layer, const char *diff_id,
		      struct error *err)
{
	AUTO_ARENA struct arena *handles = arena_new();
	char actual[SHA256_HEX_SIZE];
	struct archive_entry *entry;
	struct stat status;
	int filter;

	reading->stream = libarchive_adopt(handles, archive_read_new());
	archive_read_support_format_raw(reading->stream);
	archive_read_support_filter_gzip(reading->stream);
	archive_read_support_filter_zstd(reading->stream);
	if (stat(layer->path, &status) < 0)
		return error_errno(err, "cannot read '%s'", layer->path);
	if (archive_read_open_filename(reading->stream, layer->path, CHUNK_BYTES) < 0 ||
	    archive_read_next_header(reading->stream, &entry) != ARCHIVE_OK)
		return base_refuse("it is damaged, or is no tar file", err);
	if (read_members(handles, reading, err) < 0)
		return -1;
	sha256_finish(reading->hash, actual);
	filter = archive_filter_code(reading->stream, 0);
	layer->size = status.st_size;
	layer->tar_sha256 = digest_sha256(diff_id);
	if (filter != ARCHIVE_FILTER_NONE)
		layer->compression = filter == ARCHIVE_FILTER_GZIP ? "gzip" : "zstd";
	if (!text_equal(actual, layer->tar_sha256))
		return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
				 "it does not have the hash that the image's configuration states");
	return 0;
}

int base_read_files(struct arena *arena, const char *scratch, struct base_image *base,
		    struct error *err)
{
	const struct strings diff_ids =
		json_strings(arena, json_get(base->config, "rootfs"), "diff_ids");
	struct reading reading = {.arena = arena,
				  .scratch = scratch,
				  .hash = sha256_new(arena),
				  .chunk = arena_alloc(arena, CHUNK_BYTES, 1)};

	if (diff_ids.count != base->layers.count)
		return base_refuse(
			"its configuration and its manifest differ in their number of layers", err);
	for (; reading.layer < diff_ids.count; reading.layer++)
		if (read_layer(&reading, &base->layers.items[reading.layer],
			       diff_ids.items[reading.layer], err) < 0)
			return error_context(err, "layer %zu", reading.layer + 1);
	VEC_EACH(file, &reading.files) {
		if (!file->path)
			continue;
		map_add_key(arena, &base->libraries, path_name(file->path));
		base->glibc = file->glibc ? file->glibc : base->glibc;
		base->libstdcxx = file->libstdcxx ? file->libstdcxx : base->libstdcxx;
		base->has_musl |= text_starts(path_name(file->path), "ld-musl-");
		base->has_prefix |= path_is_within(file->path, PREFIX_IN_LAYER) ||
				    path_is_within(PREFIX_IN_LAYER, file->path);
	}
	return 0;
}
