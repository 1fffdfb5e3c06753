/* Unpacks wheels and other zip files, several members at a time. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/thread.h"
#include "formats/python/record.h"
#include "store/integrity.h"
#include "store/manifest.h"
#include "store/store.h"
#include "store/unpack.h"
#include "store/zip_stream.h"

enum {
	RECORD_MAX_BYTES = 128 << 20
};

struct member {
	const struct zip_entry *entry;
	struct store_file *file;
	char *sha256;
	const struct inflated *inflated; /* by the stream */
};

struct extraction {
	const struct unpacking *unpacking;
	struct zip_source source;
	struct VEC(struct member) members;
};

static int extract_member(void *context, size_t index, struct error *err)
{
	const struct extraction *extraction = context;
	const struct unpacking *unpacking = extraction->unpacking;
	struct member *member = &extraction->members.items[index];
	const struct zip_entry *entry = member->entry;
	struct zip_member packed = {&extraction->source, entry, 0, unpacking->archive->meter};
	int fd;

	if (!member->file->path)
		return 0;
	if (zip_data_offset(packed.source, entry, &packed.offset, err) < 0)
		return -1;
	/* As pip has it: only a regular file is executable, and a link is a file like any other. */
	fd = unpack_create(unpacking, member->file, S_ISREG(entry->mode) && (entry->mode & 0111),
			   err);
	if (fd < 0)
		return -1;
	if (unpacking->archive->stream)
		member->inflated =
			zip_stream_take(unpacking->archive->stream, entry, packed.offset);
	if (!member->inflated && zip_member_write(&packed, fd, member->sha256, err) < 0) {
		close(fd);
		return -1;
	}
	member->file->sha256 = member->sha256;
	return unpack_close(member->file, fd, err);
}

/*
 * An empty file has reserved the name, and shows which mode the umask allows. It goes first, since
 * ext4 writes out at once a file that is renamed over another.
 */
static int move_in(int tree, const struct member *member, struct error *err)
{
	const char *from = member->inflated->path, *to = member->file->path;
	struct stat status;

	if (!member->inflated->is_whole)
		return error_input(err, "the member '%s' is damaged", to);
	if ((chmod(from, member->file->mode) < 0 && errno != EPERM) || unlinkat(tree, to, 0) < 0 ||
	    renameat(AT_FDCWD, from, tree, to) < 0 || fstatat(tree, to, &status, 0) < 0)
		return error_errno(err, "cannot create '%s'", to);
	manifest_describe(member->file, &status);
	return 0;
}

/* It is read from the tree, since a long RECORD was streamed and is not in the remainder. */
static struct slice read_record(struct arena *arena, const struct unpacking *unpacking)
{
	struct slice text;

	VEC_EACH(file, &unpacking->files)
		if ((*file)->path &&
		    fnmatch("*.dist-info/RECORD", (*file)->path, FNM_PATHNAME) == 0 &&
		    file_read(arena, path_join(arena, unpacking->folder, (*file)->path),
			      RECORD_MAX_BYTES, &text, IGNORE_ERROR) == 0)
			return text;
	return slice_of("");
}

static void take_row(struct arena *arena, struct slice line, const struct map *files,
		     struct map *hashes)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *file;
	struct record rows;

	if (record_parse(scratch, line, &rows, IGNORE_ERROR) < 0 || !rows.count)
		return;
	file = map_get(files, rows.items[0].path);
	if (file && file->size == rows.items[0].size && !map_get(hashes, file->path))
		map_put(arena, hashes, file->path,
			arena_strdup(arena, record_sha256(scratch, rows.items[0].hash)));
}

/*
 * The SHA-256s that RECORD gives the large files, by path. `files` has the wheel's store_files by
 * path, and a row counts only if it agrees with one in size.
 */
static struct map record_hashes(struct arena *arena, struct slice record, const struct map *files)
{
	/* A member can be a little smaller than its compressed bytes. */
	const int64_t least_size = ZIP_STREAM_LEAST_MEMBER_BYTES / 2;
	struct map hashes = {0};

	/* A row ends with its size. Parsing them all would be slow where there are 100,000. */
	for (struct slice line; slice_next(&record, '\n', &line);) {
		const char *comma = memrchr(line.data, ',', line.length);

		if (comma && strtoll(comma + 1, NULL, 10) >= least_size)
			take_row(arena, line, files, &hashes);
	}
	return hashes;
}

/*
 * Hashing the large members would take a seventh of an install's time and prove nothing, since the
 * wheel's own hash has been checked. So they take the hashes that RECORD states.
 */
static int hash_inflated(const struct extraction *extraction, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct unpacking *unpacking = extraction->unpacking;
	const struct map hashes =
		record_hashes(scratch, read_record(scratch, unpacking), &unpacking->members);

	VEC_EACH(member, &extraction->members) {
		const char *stated;

		if (!member->inflated)
			continue;
		stated = map_get(&hashes, member->file->path);
		if (stated) {
			memcpy(member->sha256, stated, SHA256_HEX_SIZE);
			integrity_note_stated(unpacking->archive->stated, member->file,
					      member->entry->crc);
		} else if (sha256_of_file(path_join(scratch, unpacking->folder, member->file->path),
					  member->sha256, err) < 0) {
			return -1;
		}
	}
	return 0;
}

static int take_from_stream(const struct extraction *extraction, struct error *err)
{
	const struct unpacking *unpacking = extraction->unpacking;

	if (zip_stream_wait(unpacking->archive->stream, err) < 0)
		return -1;
	VEC_EACH(member, &extraction->members)
		if (member->inflated && move_in(unpacking->tree, member, err) < 0)
			return -1;
	return hash_inflated(extraction, err);
}

static int largest_first(const void *a, const void *b)
{
	const struct member *left = a, *right = b;

	return (left->entry->size < right->entry->size) - (left->entry->size > right->entry->size);
}

/* The directory tells the whole cost, before anything is made. */
static int check_cost(const struct unpacking *unpacking, const struct zip_entries *entries,
		      struct error *err)
{
	struct unpack_budget left = unpacking->left;

	VEC_EACH(entry, entries)
		if (unpack_spend(
			    &left,
			    (struct unpack_budget){1, (int64_t)strlen(entry->name), entry->size},
			    err) < 0)
			return -1;
	return require_free_space(unpacking->folder,
				  unpacking->left.bytes - left.bytes -
					  zip_stream_bytes(unpacking->archive->stream),
				  "its files", err);
}

int unpack_zip(struct unpacking *unpacking, struct error *err)
{
	struct extraction extraction = {.unpacking = unpacking};
	struct arena *arena = unpacking->arena;
	struct zip_entries entries = {0};

	if (unpacking->archive->stream)
		extraction.source = zip_stream_remainder(unpacking->archive->stream);
	else if (zip_open(arena, unpacking->archive->path, &extraction.source, err) < 0)
		return -1;
	if (zip_list(arena, &extraction.source, &entries, err) < 0 ||
	    check_cost(unpacking, &entries, err) < 0)
		return -1;
	VEC_EACH(entry, &entries) {
		struct member member = {.entry = entry,
					.sha256 = NEW_ARRAY(arena, char, SHA256_HEX_SIZE)};

		if (text_ends(entry->name, "/")) {
			if (unpack_add_folder(unpacking, entry->name, err) < 0)
				return -1;
			continue;
		}
		if (unpack_add_member(unpacking, entry->name, entry->size, &member.file, err) < 0)
			return -1;
		VEC_PUSH(arena, &extraction.members, member);
	}
	VEC_SORT(&extraction.members, largest_first);
	if (parallel_for(extraction.members.count, cpu_count(), extract_member, &extraction, err) <
	    0)
		return -1;
	return unpacking->archive->stream ? take_from_stream(&extraction, err) : 0;
}
