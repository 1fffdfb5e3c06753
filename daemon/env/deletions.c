/* Makes a deletion from one of the two trees of a change hold in the other too. */
#include <inttypes.h>

#include "base/file.h"
#include "env/user_files.h"

enum {
	RECORD_MAX_BYTES = 1 << 30
};

/* A row of the record is these numbers and the path, and ends with a NUL. */
struct carried {
	int64_t size, mtime;
	uint64_t inode, former_inode; /* they differ for a copy */
	const char *path;
};

struct carried_files VEC(struct carried);

static bool examine(const char *tree, const char *path, struct carried *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct stat status;

	if (lstat(path_join(scratch, tree, path), &status) < 0)
		return false;
	*out = (struct carried){status.st_size, mtime_of(&status), status.st_ino, status.st_ino,
				path};
	return true;
}

static bool lacks(const char *tree, const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return !path_exists(path_join(scratch, tree, path)) &&
	       (errno == ENOENT || errno == ENOTDIR);
}

static bool is_unchanged(const struct carried *file, const char *tree)
{
	struct carried found;

	return examine(tree, file->path, &found) && found.size == file->size &&
	       found.mtime == file->mtime;
}

/* A log, say, may have been written to before it was deleted from the other tree. */
static bool is_same_file(const struct carried *file, const char *tree)
{
	struct carried found;

	return is_unchanged(file, tree) ||
	       (examine(tree, file->path, &found) &&
		(found.inode == file->inode || found.inode == file->former_inode));
}

/* A folder goes only if it is empty. Nothing is removed through a link, which may lead outside. */
static void remove_from(const char *tree, const char *path, bool is_that_file)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *place = path_join(scratch, tree, path), *folder = path_parent(scratch, place);

	if (text_equal(path_absolute(scratch, folder), folder) && rmdir(place) < 0 && is_that_file)
		unlink(place);
}

static int write_record(const char *record, const struct carried_files *files, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer text = {.arena = scratch};

	VEC_EACH(file, files) {
		buffer_printf(&text, "%" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 " ", file->size,
			      file->mtime, file->inode, file->former_inode);
		buffer_add(&text, file->path, strlen(file->path) + 1);
	}
	return file_publish(record, buffer_slice(&text), err);
}

/* In the record a folder comes after its contents, so that it is empty when its turn comes. */
static struct carried_files read_record(struct arena *arena, const char *record)
{
	struct carried_files files = {0};
	const struct slice text = file_read_or_empty(arena, record, RECORD_MAX_BYTES);

	for (const char *row = text.data; row < text.data + text.length; row += strlen(row) + 1) {
		struct carried file;
		char *rest;

		file.size = strtoll(row, &rest, 10);
		file.mtime = strtoll(rest, &rest, 10);
		file.inode = strtoull(rest, &rest, 10);
		file.former_inode = strtoull(rest, &rest, 10);
		file.path = rest + (*rest == ' ');
		if (path_stays_inside(file.path))
			VEC_PUSH(arena, &files, file);
	}
	return files;
}

int deletions_record(const char *record, const struct strings *carried, const char *prefix,
		     const char *successor, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct carried_files files = {0};

	for (size_t i = carried->count; i-- > 0;) {
		const char *path = carried->items[i];
		struct carried file, former;

		if (!examine(successor, path, &file))
			continue;
		if (examine(prefix, path, &former)) {
			file.former_inode = former.inode;
			VEC_PUSH(scratch, &files, file);
		} else if (lacks(prefix, path)) {
			remove_from(successor, path, true);
		}
	}
	return files.count ? write_record(record, &files, err) : 0;
}

void deletions_apply_to_former(const char *record, const char *prefix, const char *former)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct carried_files files = read_record(scratch, record);
	struct carried_files deleted = {0}, others = {0};

	VEC_EACH(file, &files) {
		struct carried_files *list = lacks(prefix, file->path) ? &deleted : &others;

		VEC_PUSH(scratch, list, *file);
	}
	/* They leave the record first, so that one that is put back later counts as a new file. */
	if (deleted.count)
		write_record(record, &others, IGNORE_ERROR);
	VEC_EACH(file, &deleted)
		remove_from(former, file->path, is_same_file(file, former));
}

void deletions_apply_to_prefix(const char *record, const char *leaving, const char *prefix)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct carried_files files = read_record(scratch, record);

	VEC_EACH(file, &files)
		if (lacks(leaving, file->path))
			remove_from(prefix, file->path, is_unchanged(file, prefix));
}

struct map deletions_read(struct arena *arena, const char *record)
{
	const struct carried_files files = read_record(arena, record);
	struct map by_path = {0};

	VEC_EACH(file, &files)
		map_put(arena, &by_path, file->path, file);
	return by_path;
}

bool deletions_account_for(const struct map *recorded, const char *leaving, const char *prefix,
			   const char *path)
{
	const struct carried *file = map_get(recorded, path);

	return file && (is_unchanged(file, leaving) ||
			(lacks(prefix, path) && is_same_file(file, leaving)));
}
