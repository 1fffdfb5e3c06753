#include "env/intact.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/parallel.h"
#include "store/manifest.h"

enum {
	BATCH_FILES = 256
};

struct batch {
	const struct store_file *files;
	size_t count;
	atomic_size_t *awaited; /* the batches of its parcel that have not passed */
};

struct check {
	int prefix;
	struct period filled;
	bool unedited;
	struct VEC(struct batch) batches;
};

/* The folder of the last file. Lists are sorted, so that the next file is usually in it too. */
struct place {
	char path[PATH_MAX]; /* with its final slash */
	size_t length;
	bool is_untouched;
	int fd; /* else this is open */
};

/* Files that are reached through someone's link are not in the prefix, and would not be carried. */
static bool enter(const struct check *check, struct slice folder, struct place *place)
{
	char *path = place->path;
	int64_t changed_at = -1;
	size_t shared = 0;

	if (folder.length >= sizeof(place->path))
		return false;
	/* What it shares with the last path is known to be real. Its own time is always read. */
	while (shared + 1 < MIN(folder.length, place->length + 1) &&
	       path[shared] == folder.data[shared])
		shared++;
	*(char *)mempcpy(path, folder.data, folder.length) = '\0';
	place->length = folder.length;
	for (char *slash = path + shared; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		changed_at = state_folder_changed_at(check->prefix, path);
		if (changed_at < 0)
			return false;
	}
	place->is_untouched = !check->unedited && folder.length &&
			      changed_at >= check->filled.start && changed_at < check->filled.end;
	close_cleanup(&place->fd);
	place->fd = place->is_untouched
			    ? -1
			    : openat(check->prefix, *path ? path : ".", O_PATH | O_CLOEXEC);
	return true;
}

/* An edit would have changed its time. This is what a power cut leaves. */
static bool is_cut_short(const struct store_file *file, const struct stat *status)
{
	struct store_file found;

	manifest_describe(&found, status);
	return found.size < file->size && found.mtime == file->mtime;
}

static bool is_intact(const struct check *check, const struct store_file *file, struct place *place)
{
	const char *name = path_name(file->path);
	const struct slice folder = {file->path, (size_t)(name - file->path)};
	struct stat status;

	if (state_is_bytecode(file->path))
		return true;
	if (((place->fd < 0 && !place->is_untouched) || !slice_is(folder, place->path)) &&
	    !enter(check, folder, place))
		return false;
	if (check->unedited)
		return manifest_matches_at(file, place->fd, name);
	return place->is_untouched ||
	       (fstatat(place->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		!S_ISDIR(status.st_mode) && !is_cut_short(file, &status));
}

static int check_batch(void *context, size_t index, struct error *err)
{
	const struct check *check = context;
	const struct batch *batch = &check->batches.items[index];
	struct place place = {.fd = -1};
	size_t passed = 0;

	(void)err;
	while (passed < batch->count && is_intact(check, &batch->files[passed], &place))
		passed++;
	close_cleanup(&place.fd);
	if (passed == batch->count)
		(*batch->awaited)--;
	return 0;
}

struct parcels parcels_intact(struct arena *arena, const char *prefix, struct period filled,
			      const struct parcels *parcels, bool unedited)
{
	AUTO_CLOSE int root = open(prefix, O_PATH | O_DIRECTORY | O_CLOEXEC);
	atomic_size_t *awaited = NEW_ARRAY(arena, atomic_size_t, parcels->count);
	struct check check = {.prefix = root, .filled = filled, .unedited = unedited};
	struct parcels intact = {0};

	for (size_t i = 0; i < parcels->count; i++) {
		const struct store_files *files = &parcels->items[i]->files;

		for (size_t at = 0; at < files->count; at += BATCH_FILES, awaited[i]++)
			VEC_PUSH(arena, &check.batches,
				 (struct batch){files->items + at,
						MIN(BATCH_FILES, files->count - at), &awaited[i]});
	}
	parallel_for(check.batches.count, cpu_count(), check_batch, &check, IGNORE_ERROR);
	for (size_t i = 0; i < parcels->count; i++)
		if (!awaited[i])
			VEC_PUSH(arena, &intact, parcels->items[i]);
	return intact;
}
