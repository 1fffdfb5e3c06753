#include "env/intact.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/parallel.h"
#include "env/state.h"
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
	bool unedited;
	struct VEC(struct batch) batches;
};

/* The folder of the last file. Lists are sorted, so that the next file is usually in it too. */
struct place {
	struct slice path; /* with its final slash */
	int fd;
};

/* Files that are reached through someone's link are not in the prefix, and would not be carried. */
static int open_real_folder(int prefix, struct slice folder, struct slice known)
{
	char path[PATH_MAX];
	struct stat status;
	size_t shared = 0;

	if (!folder.length)
		return fcntl(prefix, F_DUPFD_CLOEXEC, 0);
	if (folder.length > sizeof(path))
		return -1;
	memcpy(path, folder.data, folder.length);
	path[folder.length - 1] = '\0';
	while (shared < known.length && path[shared] == known.data[shared])
		shared++;
	for (char *slash = path + shared; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (fstatat(prefix, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISDIR(status.st_mode))
			return -1;
	}
	return openat(prefix, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_intact(const struct check *check, const struct store_file *file, struct place *place)
{
	const char *name = path_name(file->path);
	const struct slice folder = {file->path, (size_t)(name - file->path)};
	struct stat status;

	if (state_is_bytecode(file->path))
		return true;
	if (place->fd < 0 || folder.length != place->path.length ||
	    memcmp(folder.data, place->path.data, folder.length) != 0) {
		close_cleanup(&place->fd);
		*place = (struct place){folder,
					open_real_folder(check->prefix, folder, place->path)};
	}
	if (check->unedited)
		return manifest_matches_at(file, place->fd, name);
	return fstatat(place->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       !S_ISDIR(status.st_mode);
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

struct parcels parcels_intact(struct arena *arena, const char *prefix,
			      const struct parcels *parcels, bool unedited)
{
	AUTO_CLOSE int root = open(prefix, O_PATH | O_DIRECTORY | O_CLOEXEC);
	atomic_size_t *awaited = NEW_ARRAY(arena, atomic_size_t, parcels->count);
	struct check check = {.prefix = root, .unedited = unedited};
	struct parcels intact = {0};
	struct error cancelled;

	for (size_t i = 0; i < parcels->count; i++) {
		const struct store_files *files = &parcels->items[i]->files;

		for (size_t at = 0; at < files->count; at += BATCH_FILES, awaited[i]++)
			VEC_PUSH(arena, &check.batches,
				 (struct batch){files->items + at,
						MIN(BATCH_FILES, files->count - at), &awaited[i]});
	}
	parallel_for(check.batches.count, cpu_count(), check_batch, &check, &cancelled);
	for (size_t i = 0; i < parcels->count; i++)
		if (!awaited[i])
			VEC_PUSH(arena, &intact, parcels->items[i]);
	return intact;
}
