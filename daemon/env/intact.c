/* Compares a prefix's files with its lists of them. */
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/thread.h"
#include "env/state.h"
#include "store/manifest.h"

enum {
	BATCH_FILES = 256,
	NANOSECONDS = 1000000000,
};

struct batch {
	const struct store_file *files;
	size_t count;
	atomic_size_t *awaited; /* the batches of its fileset that have not passed */
};

struct check {
	int prefix;
	struct period filled;
	bool unedited;
	struct VEC(struct batch) batches;
};

/* The folder of the last file. Lists are sorted, so that the next file is usually in it too. */
struct current_folder {
	char path[PATH_MAX]; /* with its final slash */
	size_t length;
	bool is_untouched; /* since the prefix was filled, so it has lost no file */
	int fd;            /* open unless it is untouched */
};

/*
 * Makes `folder` the current one. False if it is missing or lies behind a symbolic link, since its
 * files are then not in the prefix and would not be carried over.
 */
static bool enter(const struct check *check, struct slice folder, struct current_folder *current)
{
	char *path = current->path;
	int64_t changed_at = -1;
	size_t shared = 0;

	if (folder.length >= sizeof(current->path))
		return false;
	/*
	 * The part that it shares with the last folder is known to have no links. The folder itself
	 * is always examined, for its time.
	 */
	while (shared + 1 < MIN(folder.length, current->length + 1) &&
	       path[shared] == folder.data[shared])
		shared++;
	*(char *)mempcpy(path, folder.data, folder.length) = '\0';
	current->length = folder.length;
	for (char *slash = path + shared; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		changed_at = state_folder_changed_at(check->prefix, path);
		if (changed_at < 0)
			return false;
	}
	current->is_untouched = !check->unedited && folder.length &&
				changed_at >= check->filled.start && changed_at < check->filled.end;
	close_cleanup(&current->fd);
	current->fd = current->is_untouched
			      ? -1
			      : openat(check->prefix, *path ? path : ".", O_PATH | O_CLOEXEC);
	return true;
}

/* A file that is shorter but has its old time was not edited: a power cut has left it so. */
static bool is_cut_short(const struct store_file *file, const struct stat *status)
{
	return status->st_size < file->size && mtime_of(status) == file->mtime;
}

static bool is_intact(const struct check *check, const struct store_file *file,
		      struct current_folder *current)
{
	const char *name = path_name(file->path);
	const struct slice folder = {file->path, (size_t)(name - file->path)};
	struct stat status;

	if (state_is_bytecode(file->path))
		return true;
	if (((current->fd < 0 && !current->is_untouched) || !slice_is(folder, current->path)) &&
	    !enter(check, folder, current))
		return false;
	if (check->unedited)
		return manifest_matches_at(file, current->fd, name);
	return current->is_untouched ||
	       (fstatat(current->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		!S_ISDIR(status.st_mode) && !is_cut_short(file, &status));
}

static int check_batch(void *context, size_t index, struct error *err)
{
	const struct check *check = context;
	const struct batch *batch = &check->batches.items[index];
	struct current_folder current = {.fd = -1};
	size_t passed = 0;

	(void)err;
	while (passed < batch->count && is_intact(check, &batch->files[passed], &current))
		passed++;
	close_cleanup(&current.fd);
	if (passed == batch->count)
		(*batch->awaited)--;
	return 0;
}

struct filesets filesets_intact(struct arena *arena, const char *prefix, struct period filled,
				const struct filesets *filesets, bool unedited)
{
	AUTO_CLOSE int root = open(prefix, O_PATH | O_DIRECTORY | O_CLOEXEC);
	atomic_size_t *awaited = NEW_ARRAY(arena, atomic_size_t, filesets->count);
	struct check check = {.prefix = root, .filled = filled, .unedited = unedited};
	struct filesets intact = {0};

	for (size_t i = 0; i < filesets->count; i++) {
		const struct store_files *files = &filesets->items[i]->files;

		for (size_t at = 0; at < files->count; at += BATCH_FILES, awaited[i]++)
			VEC_PUSH(arena, &check.batches,
				 (struct batch){files->items + at,
						MIN(BATCH_FILES, files->count - at), &awaited[i]});
	}
	parallel_for(check.batches.count, cpu_count(), check_batch, &check, IGNORE_ERROR);
	for (size_t i = 0; i < filesets->count; i++)
		if (!awaited[i])
			VEC_PUSH(arena, &intact, filesets->items[i]);
	return intact;
}

/* tar and container images keep whole seconds only. */
static bool has_rounded_time(const struct store_file *file, const char *path)
{
	struct store_file rounded = *file;

	rounded.mtime -= rounded.mtime % NANOSECONDS;
	return manifest_matches(&rounded, path);
}

int env_find_changes(struct arena *arena, const char *prefix, struct env_changes *out,
		     struct error *err)
{
	struct state state;

	*out = (struct env_changes){0};
	if (state_read(arena, prefix, &state, err) < 0)
		return -1;
	if (state.is_lost)
		return state_refuse_lost(prefix, err);
	VEC_EACH(fileset, &state.filesets) {
		if (cancel_check(err) < 0)
			return -1;
		VEC_EACH(file, &(*fileset)->files) {
			const char *path = path_join(arena, prefix, file->path);

			if (!state_is_bytecode(path) && !manifest_matches(file, path) &&
			    !has_rounded_time(file, path) && !file_has_sha256(path, file->sha256))
				VEC_PUSH(arena, out,
					 (struct env_change){(*fileset)->name, path,
							     !path_exists(path)});
		}
	}
	return 0;
}
