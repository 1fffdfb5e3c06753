/* Makes the archives that the tests of the store and of environments read. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/file.h"
#include "support.h"

enum member_kind {
	REGULAR,
	EXECUTABLE,
	SYMBOLIC,
	HARD,
};

/* A list of these ends with a NULL name. */
struct member {
	const char *name;
	const char *content; /* or a link's target */
	enum member_kind kind;
	size_t length; /* 0 for that of a string */
};

#define MEMBERS(...) ((const struct member[]){__VA_ARGS__, {0}})
#define FILE_OF(path, text) ((struct member){.name = (path), .content = (text)})
#define SPECIAL(how, path, text) ((struct member){.name = (path), .content = (text), .kind = (how)})

enum {
	MEMBER_MTIME = 1600000000
};

static inline void write_member(struct archive *writer, const struct member *member)
{
	struct archive_entry *header = archive_entry_new();
	// NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only the last has no content
	const size_t length = member->length ? member->length : strlen(member->content);

	archive_entry_set_pathname(header, member->name);
	archive_entry_set_filetype(header, member->kind == SYMBOLIC ? AE_IFLNK : AE_IFREG);
	archive_entry_set_perm(header, member->kind == EXECUTABLE ? 04755 : 0644);
	archive_entry_set_mtime(header, MEMBER_MTIME, 0);
	archive_entry_set_size(header, member->kind < SYMBOLIC ? (int64_t)length : 0);
	if (member->kind == SYMBOLIC)
		archive_entry_set_symlink(header, member->content);
	if (member->kind == HARD)
		archive_entry_set_hardlink(header, member->content);
	assert_true(archive_write_header(writer, header) >= ARCHIVE_WARN);
	if (member->kind < SYMBOLIC)
		assert_int_equal(archive_write_data(writer, member->content, length), length);
	archive_entry_free(header);
}

/* The name's ending says the format. `options` are libarchive's. */
static inline const char *make_archive_with(struct arena *arena, const char *name,
					    const char *options, const struct member *members)
{
	const char *path = path_join(arena, scratch_folder(arena), name);
	struct archive *writer = archive_write_new();

	if (text_ends(name, ".whl") || text_ends(name, ".zip") || text_ends(name, ".conda"))
		archive_write_set_format_zip(writer);
	else if (text_ends(name, ".deb"))
		archive_write_set_format_ar_svr4(writer);
	else
		archive_write_set_format_pax_restricted(writer);
	if (text_ends(name, ".gz"))
		archive_write_add_filter_gzip(writer);
	if (text_ends(name, ".bz2"))
		archive_write_add_filter_bzip2(writer);
	if (text_ends(name, ".xz"))
		archive_write_add_filter_xz(writer);
	if (text_ends(name, ".zst"))
		archive_write_add_filter_zstd(writer);
	assert_int_equal(archive_write_set_options(writer, options), ARCHIVE_OK);
	assert_int_equal(archive_write_open_filename(writer, path), ARCHIVE_OK);
	for (; members->name; members++)
		write_member(writer, members);
	assert_int_equal(archive_write_free(writer), ARCHIVE_OK);
	return path;
}

static inline const char *make_archive(struct arena *arena, const char *name,
				       const struct member *members)
{
	return make_archive_with(arena, name, "", members);
}

static inline struct slice bytes_of(struct arena *arena, const char *path)
{
	struct slice bytes;
	struct error err;

	assert_ok(file_read(arena, path, SIZE_MAX, &bytes, &err), &err);
	return bytes;
}

/* The names in a folder, joined by spaces. */
static inline const char *names_in(struct arena *arena, const char *folder)
{
	struct strings names;
	struct error err;

	assert_ok(folder_list(arena, folder, &names, &err), &err);
	return strings_join(arena, &names, " ");
}
