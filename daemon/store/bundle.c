#include "store/bundle.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "store/libarchive.h"

#define FORMAT_NAME "envd-bundle"
#define FORMAT_TEXT "1\n"
#define SUMS_NAME "SHA256SUMS"

enum {
	CHUNK_BYTES = 1 << 20,
	TEXT_LIMIT = 16 << 20,
	MOST_MEMBERS = 100000,
	NAME_COLUMN = SHA256_HEX_SIZE + 1, /* in a line of the sums */
};

struct bundle {
	struct arena *arena;
	const char *path;
	struct archive *tar;
	char *chunk;
	struct sha256 *hash;
	struct buffer sums;
};

static void add_sum(struct buffer *sums, struct sha256 *hash, const char *name)
{
	char sha256[SHA256_HEX_SIZE];

	sha256_finish(hash, sha256);
	buffer_printf(sums, "%s  %s\n", sha256, name);
}

static int write_all(int fd, const char *path, const struct bundle_members *members,
		     struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct archive *tar = libarchive_adopt(arena, archive_write_new());
	const struct packer packer = {.archive = tar, .path = path};
	struct sha256 *hash = sha256_new(arena);
	struct buffer sums = {.arena = arena};

	archive_write_set_format_gnutar(tar);
	archive_write_set_bytes_per_block(tar, CHUNK_BYTES);
	archive_write_set_bytes_in_last_block(tar, 1);
	if (archive_write_open_fd(tar, fd) < 0)
		return packer_failed(&packer, err);
	if (packer_add_text(&packer, FORMAT_NAME, slice_of(FORMAT_TEXT), err) < 0)
		return -1;
	VEC_EACH(member, members) {
		if (packer_add_file(&packer, member->name, member->path, hash, err) < 0)
			return -1;
		add_sum(&sums, hash, member->name);
	}
	if (packer_add_text(&packer, SUMS_NAME, buffer_slice(&sums), err) < 0)
		return -1;
	return archive_write_close(tar) < 0 ? packer_failed(&packer, err) : 0;
}

int bundle_write(const char *path, const struct bundle_members *members, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *aside = arena_printf(scratch, "%s.%s.tmp", path, random_hex(scratch));
	AUTO_CLOSE int fd = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int result;

	if (fd < 0)
		return error_errno(err, "cannot write '%s'", path);
	result = write_all(fd, path, members, err);
	if (result == 0 && (fsync(fd) < 0 || rename(aside, path) < 0))
		result = error_errno(err, "cannot write '%s'", path);
	if (result < 0)
		unlink(aside);
	return result;
}

static int damaged(const struct bundle *bundle, const char *how, struct error *err)
{
	error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE, "the bundle '%s' %s", bundle->path, how);
	return error_advice(err, "Copy it again, or write it anew with 'envd bundle'.");
}

static int unreadable(const struct bundle *bundle, struct error *err)
{
	return damaged(bundle, "is cut off or damaged", err);
}

/* NULL where the member is too long, or cut. */
static const char *read_text(struct bundle *bundle)
{
	struct buffer text = {.arena = bundle->arena};
	la_ssize_t got;

	while ((got = archive_read_data(bundle->tar, bundle->chunk, CHUNK_BYTES)) > 0 &&
	       text.length < TEXT_LIMIT)
		buffer_add(&text, bundle->chunk, (size_t)got);
	return got == 0 ? buffer_text(&text) : NULL;
}

/* NULL at the end, and for anything but a plain file that stays in its folder. */
static const char *next_member(struct bundle *bundle)
{
	struct archive_entry *entry;
	const char *name;

	if (archive_read_next_header(bundle->tar, &entry) != ARCHIVE_OK ||
	    archive_entry_filetype(entry) != AE_IFREG || archive_entry_sparse_count(entry))
		return NULL;
	name = archive_entry_pathname(entry);
	return name && path_stays_inside(name) ? arena_strdup(bundle->arena, name) : NULL;
}

static int extract_member(struct bundle *bundle, const char *name, const char *folder,
			  struct error *err)
{
	const char *path = path_join(bundle->arena, folder, name);
	la_ssize_t got;

	if (folder_make(path_parent(bundle->arena, path), err) < 0)
		return -1;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return errno == EEXIST ? unreadable(bundle, err)
				       : error_errno(err, "cannot create '%s'", path);
	while ((got = archive_read_data(bundle->tar, bundle->chunk, CHUNK_BYTES)) > 0) {
		sha256_add(bundle->hash, bundle->chunk, (size_t)got);
		if (fd_write_all(fd, bundle->chunk, (size_t)got) < 0)
			return error_errno(err, "cannot write '%s'", path);
		if (cancel_check(err) < 0)
			return -1;
	}
	add_sum(&bundle->sums, bundle->hash, name);
	return got < 0 ? unreadable(bundle, err) : 0;
}

static int check_sums(struct bundle *bundle, struct error *err)
{
	struct slice found = buffer_slice(&bundle->sums), line;
	const char *listed = read_text(bundle);

	if (!listed)
		return unreadable(bundle, err);
	if (slice_is(found, listed))
		return 0;
	while (slice_next(&found, '\n', &line))
		if (!strstr(listed, slice_dup(bundle->arena, line)))
			return damaged(
				bundle,
				arena_printf(
					bundle->arena, "has been altered: '%s' has another hash",
					path_name(slice_dup(bundle->arena, line) + NAME_COLUMN)),
				err);
	return damaged(bundle, "has been altered: it does not hold what it lists", err);
}

int bundle_extract(const char *path, const char *folder, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *name;

	if (fd < 0) {
		error_errno(err, "cannot open the bundle '%s'", path);
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	}
	AUTO_ARENA struct arena *arena = arena_new();
	struct bundle bundle = {.arena = arena,
				.path = path,
				.tar = libarchive_adopt(arena, archive_read_new()),
				.chunk = arena_alloc(arena, CHUNK_BYTES, 1),
				.hash = sha256_new(arena),
				.sums.arena = arena};
	const char *format;

	archive_read_support_format_tar(bundle.tar);
	if (archive_read_open_fd(bundle.tar, fd, CHUNK_BYTES) < 0 ||
	    !text_equal(next_member(&bundle), FORMAT_NAME))
		return error_input(err, "'%s' is not a bundle of envd's", path);
	format = read_text(&bundle);
	if (!format)
		return unreadable(&bundle, err);
	if (!text_equal(format, FORMAT_TEXT))
		return error_input(err, "the bundle '%s' is damaged, or needs a newer envd", path);
	for (int count = 0; count < MOST_MEMBERS && (name = next_member(&bundle)); count++) {
		if (text_equal(name, SUMS_NAME))
			return check_sums(&bundle, err);
		if (extract_member(&bundle, name, folder, err) < 0)
			return -1;
	}
	return unreadable(&bundle, err);
}
