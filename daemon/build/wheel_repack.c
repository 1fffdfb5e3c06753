/* Opens a wheel that a backend has just made, and packs it again. */
#include "build/workspace.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <locale.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "formats/python/record.h"
#include "store/libarchive.h"

enum {
	CHUNK_SIZE = 65536
};

static void restore_locale(void *previous)
{
	freelocale(uselocale(previous));
}

/* libarchive converts names to and from the thread's locale; a wheel's are UTF-8. */
static void use_utf8(struct arena *scratch)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	if (utf8)
		arena_defer(scratch, restore_locale, uselocale(utf8));
}

static int unreadable(struct archive *archive, struct error *err)
{
	return error_input(err, "%s", archive_error_string(archive));
}

static int unpack_member(struct archive *archive, struct archive_entry *entry, const char *tree,
			 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *name = archive_entry_pathname(entry), *path;

	if (archive_entry_filetype(entry) == AE_IFDIR)
		return 0;
	if (!name || !path_stays_inside(name) || archive_entry_filetype(entry) != AE_IFREG)
		return error_input(err, "'%s' is not a plain file inside it", name ? name : "");
	path = path_join(scratch, tree, name);
	if (file_write(path, slice_of(""), archive_entry_perm(entry) & S_IXUSR ? 0777 : 0666, err) <
	    0)
		return -1;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	char chunk[CHUNK_SIZE];
	la_ssize_t got;

	while ((got = archive_read_data(archive, chunk, sizeof(chunk))) > 0)
		if (fd < 0 || fd_write_all(fd, chunk, (size_t)got) < 0)
			return error_errno(err, "cannot write '%s'", path);
	return got < 0 ? unreadable(archive, err) : cancel_check(err);
}

int wheel_unpack(const char *wheel, const char *tree, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct archive *archive = libarchive_adopt(scratch, archive_read_new());
	struct archive_entry *entry;
	int status;

	use_utf8(scratch);
	archive_read_support_format_zip_seekable(archive);
	if (archive_read_open_filename(archive, wheel, CHUNK_SIZE) != ARCHIVE_OK)
		return unreadable(archive, err);
	while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK)
		if (unpack_member(archive, entry, tree, err) < 0)
			return -1;
	return status == ARCHIVE_EOF ? 0 : unreadable(archive, err);
}

static bool is_metadata(const char *name, const char *file)
{
	const char *slash = strchr(name, '/');

	return slash && fnmatch("*.dist-info/*", name, FNM_PATHNAME | FNM_LEADING_DIR) == 0 &&
	       (!file || text_equal(slash + 1, file));
}

/* The metadata goes last, as PEP 427 recommends, and RECORD last of all. */
static int list_members(struct arena *arena, const char *tree, struct strings *out,
			struct error *err)
{
	struct strings names, metadata = {0};
	const char *record = NULL;

	if (tree_list(arena, tree, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		if (is_metadata(*name, "WHEEL"))
			record = path_join(arena, path_parent(arena, *name), "RECORD");
		if (!is_metadata(*name, NULL))
			VEC_PUSH(arena, out, *name);
		else if (!is_metadata(*name, "RECORD"))
			VEC_PUSH(arena, &metadata, *name);
	}
	if (!record)
		return error_input(err, "it has no .dist-info/WHEEL");
	strings_extend(arena, out, &metadata);
	VEC_PUSH(arena, out, record);
	return 0;
}

static int write_record(struct arena *arena, const char *tree, const struct strings *members,
			struct error *err)
{
	const char *record = members->items[members->count - 1];
	struct buffer rows = {.arena = arena};

	for (size_t i = 0; i + 1 < members->count; i++) {
		const char *path = path_join(arena, tree, members->items[i]);
		char sha256[SHA256_HEX_SIZE];
		struct stat status;

		if (stat(path, &status) < 0)
			return error_errno(err, "cannot read '%s'", path);
		if (sha256_of_file(path, sha256, err) < 0)
			return -1;
		record_write_row(&rows,
				 &(struct record_row){members->items[i], record_hash(arena, sha256),
						      status.st_size});
	}
	record_write_row(&rows, &(struct record_row){record, NULL, -1});
	return file_write(path_join(arena, tree, record), buffer_slice(&rows), 0666, err);
}

int wheel_pack(const char *tree, const char *wheel, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct archive *archive = libarchive_adopt(scratch, archive_write_new());
	const struct packer packer = {archive, wheel, .keeps_executables = true};
	struct strings members = {0};

	use_utf8(scratch);
	if (list_members(scratch, tree, &members, err) < 0 ||
	    write_record(scratch, tree, &members, err) < 0)
		return -1;
	archive_write_set_format_zip(archive);
	if (archive_write_open_filename(archive, wheel) != ARCHIVE_OK)
		return packer_failed(&packer, err);
	VEC_EACH(name, &members)
		if (packer_add_file(&packer, *name, path_join(scratch, tree, *name), NULL, err) < 0)
			return -1;
	return archive_write_close(archive) == ARCHIVE_OK ? 0 : packer_failed(&packer, err);
}
