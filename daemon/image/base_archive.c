/*
 * A base in a folder or a tar file: an OCI layout, or what `docker save` writes. A tar's files are
 * copied out under numbers, so no name or link in it reaches the file system.
 */
#include <archive_entry.h>
#include <fcntl.h>

#include "base/file.h"
#include "image/base_source.h"
#include "store/libarchive.h"

enum {
	CHUNK_BYTES = 256 << 10,
	MOST_MEMBERS = 100000,
};

struct base_archive {
	struct arena *arena;
	const char *folder; /* NULL for a tar */
	struct map copies;  /* from a member's name to the path of its copy */
	struct map
		links; /* from a link's name to its target's; Docker links a layer that repeats */
};

static int copy_member(struct archive *tar, const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char chunk[CHUNK_BYTES];
	la_ssize_t got;

	if (fd < 0)
		return error_errno(err, "cannot create '%s'", path);
	while ((got = archive_read_data(tar, chunk, sizeof(chunk))) > 0) {
		if (fd_write_all(fd, chunk, (size_t)got) < 0)
			return error_errno(err, "cannot write '%s'", path);
		if (cancel_check(err) < 0)
			return -1;
	}
	return got < 0 ? base_refuse("it is cut off or damaged", err) : 0;
}

static int copy_members(struct base_archive *archive, const char *path, const char *scratch,
			struct error *err)
{
	AUTO_ARENA struct arena *handles = arena_new();
	struct archive *tar = libarchive_adopt(handles, archive_read_new());
	struct arena *arena = archive->arena;
	struct archive_entry *entry;
	int status = ARCHIVE_FATAL;

	archive_read_support_format_tar(tar);
	archive_read_support_filter_gzip(tar);
	archive_read_support_filter_zstd(tar);
	if (archive_read_open_filename(tar, path, CHUNK_BYTES) < 0)
		return error_input(err, "it cannot be read as a tar file: %s",
				   archive_error_string(tar));
	for (int count = 0;
	     count < MOST_MEMBERS && (status = archive_read_next_header(tar, &entry)) == ARCHIVE_OK;
	     count++) {
		const char *name = archive_entry_pathname(entry),
			   *copy = arena_printf(arena, "%s/member-%d", scratch, count);

		name = path_tidy(arena, arena_strdup(arena, name ? name : ""));
		if (archive_entry_hardlink(entry)) {
			map_put(arena, &archive->links, name,
				path_tidy(arena,
					  arena_strdup(arena, archive_entry_hardlink(entry))));
		} else if (archive_entry_symlink(entry)) {
			map_put(arena, &archive->links, name,
				path_tidy(arena, path_join(arena, path_folder(arena, name),
							   archive_entry_symlink(entry))));
		} else if (archive_entry_filetype(entry) == AE_IFREG &&
			   !archive_entry_sparse_count(entry)) {
			map_put(arena, &archive->copies, name, copy);
			if (copy_member(tar, copy, err) < 0)
				return -1;
		}
	}
	return status == ARCHIVE_EOF ? 0 : base_refuse("it is cut off or damaged", err);
}

/* NULL if the archive has no such file. */
static const char *member_path(const struct base_archive *archive, const char *name)
{
	const char *tidy = path_tidy(archive->arena, name), *path;
	struct stat status;

	if (!archive->folder)
		return map_get(&archive->copies, map_get(&archive->links, tidy)
							 ? map_get(&archive->links, tidy)
							 : tidy);
	path = path_join(archive->arena, archive->folder, tidy);
	return path_stays_inside(tidy) && stat(path, &status) == 0 && S_ISREG(status.st_mode)
		       ? path
		       : NULL;
}

/* A file that is named after a hash has to have that hash. */
static int open_member(const struct base_archive *archive, const char *name, struct layer *out,
		       struct error *err)
{
	const char *stated = text_replace(archive->arena, path_name(name), ".json", "");
	char *sha256 = NEW_ARRAY(archive->arena, char, SHA256_HEX_SIZE);

	*out = (struct layer){.path = member_path(archive, name), .sha256 = sha256};
	if (!out->path)
		return base_refuse(arena_printf(archive->arena, "it lacks '%s'", name), err);
	if (sha256_of_file(out->path, sha256, err) < 0)
		return -1;
	if (sha256_is_valid(stated) && !text_equal(stated, sha256))
		return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
				 "its '%s' does not have that hash", name);
	return 0;
}

static int get_blob(void *context, const char *sha256, bool is_manifest, const char **path,
		    struct error *err)
{
	const struct base_archive *archive = context;
	struct layer blob;

	(void)is_manifest;
	if (open_member(archive, path_join(archive->arena, "blobs/sha256", sha256), &blob, err) < 0)
		return -1;
	*path = blob.path;
	return 0;
}

static int choose_saved(struct arena *arena, const cJSON *images, const char *wanted,
			const cJSON **out, struct error *err)
{
	struct strings names = {0};
	const cJSON *image;
	int count = 0;

	cJSON_ArrayForEach(image, images) {
		const struct strings tags = json_strings(arena, image, "RepoTags");
		bool is_wanted = !wanted;

		strings_extend(arena, &names, &tags);
		VEC_EACH(tag, &tags)
			is_wanted = is_wanted || base_name_matches(*tag, wanted);
		if (is_wanted)
			*out = image;
		count += is_wanted;
	}
	return count == 1 ? 0 : base_refuse_choice(arena, &names, wanted, err);
}

static int read_saved(struct catalog *catalog, const struct base_archive *archive,
		      const cJSON *images, const char *wanted, struct base_image *out,
		      struct error *err)
{
	const cJSON *image = NULL;
	struct strings layers;
	struct layer blob;

	if (choose_saved(archive->arena, images, wanted, &image, err) < 0 ||
	    open_member(archive, json_string_or(image, "Config", ""), &blob, err) < 0 ||
	    base_read_document(archive->arena, blob.path, &out->config, err) < 0 ||
	    base_check_platform(catalog, out->config, err) < 0)
		return -1;
	layers = json_strings(archive->arena, image, "Layers");
	VEC_EACH(name, &layers) {
		if (open_member(archive, *name, &blob, err) < 0)
			return -1;
		VEC_PUSH(archive->arena, &out->layers, blob);
	}
	return 0;
}

int base_read_archive(struct catalog *catalog, const char *path, const char *wanted,
		      const char *scratch, struct base_image *out, struct error *err)
{
	struct base_archive archive = {.arena = catalog->arena,
				       .folder = path_is_folder(path) ? path : NULL};
	const char *index, *listing, *sha256;
	const cJSON *document;

	if (!archive.folder && copy_members(&archive, path, scratch, err) < 0)
		return -1;
	index = member_path(&archive, "index.json");
	listing = index ? index : member_path(&archive, "manifest.json");
	if (!listing)
		return error_input(err,
				   "it is neither an OCI layout nor what 'docker save' writes");
	if (base_read_document(archive.arena, listing, &document, err) < 0)
		return -1;
	if (!index)
		return read_saved(catalog, &archive, document, wanted, out, err);
	if (base_choose(catalog, document, wanted, &sha256, err) < 0)
		return -1;
	return base_follow(catalog, &(struct blob_source){get_blob, &archive}, sha256, out, err);
}
