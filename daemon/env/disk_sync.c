/*
 * Syncs a tree. One syncfs() is several times quicker than a sync of each file, but also waits for
 * all that others have written to that disk. So it serves only where that is little.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "env/env.h"
#include "store/integrity.h"

enum {
	/* These wait for the disk, not for a core, and those that wait together share one flush. */
	SYNCING_THREADS = 16,
	/* A disk writes about this much in the time that syncing one small file takes. */
	BYTES_PER_SYNC = 64 * 1024,
	/* A smaller tree takes under a tenth of a second either way. */
	MANY_PATHS = 2000,
};

struct tree {
	const char *root, *former;
	struct strings paths; /* below the root; NULL for one that needs no sync */
};

int env_sync_path(const char *path, struct error *err)
{
	/* Some filesystems sync no folders, and a prefix's parent may be closed to reading. */
	return file_sync(path, err) == 0 || errno == EINVAL || errno == EACCES ? 0 : -1;
}

static bool is_carried(struct arena *arena, const struct tree *tree, const char *name,
		       const struct stat *status)
{
	struct stat before;

	return tree->former && status->st_nlink > 1 &&
	       lstat(path_join(arena, tree->former, name), &before) == 0 &&
	       before.st_ino == status->st_ino;
}

/* Once all files are being written, a few commits of the filesystem's journal cover them all. */
static int start_writing(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct tree *tree = context;
	const char **name = &tree->paths.items[index];
	const char *path = path_join(scratch, tree->root, *name);
	struct stat status;

	if (lstat(path, &status) < 0)
		return error_errno(err, "cannot examine '%s'", path);
	if (S_ISREG(status.st_mode) && !is_carried(scratch, tree, *name, &status)) {
		AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);

		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	} else if (!S_ISDIR(status.st_mode)) {
		*name = NULL;
	}
	return 0;
}

static int finish_writing(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct tree *tree = context;
	const char *name = tree->paths.items[index];

	return name ? env_sync_path(path_join(scratch, tree->root, name), err) : 0;
}

/* After a failure, which may concern another program's file, each file is asked by itself. */
static bool sync_at_once(const struct tree *tree)
{
	return tree->paths.count >= MANY_PATHS && disk_syncs_reliably(tree->root) &&
	       memory_unwritten() / BYTES_PER_SYNC <= tree->paths.count &&
	       integrity_sync_filesystem(tree->root, IGNORE_ERROR) == 0;
}

int env_sync_tree(const char *root, const char *former, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct tree tree = {.root = root, .former = former};

	if (tree_list_all(scratch, root, &tree.paths, err) < 0)
		return -1;
	if (sync_at_once(&tree))
		return 0;
	if (parallel_for(tree.paths.count, cpu_count(), start_writing, &tree, err) < 0)
		return -1;
	return parallel_for(tree.paths.count, SYNCING_THREADS, finish_writing, &tree, err);
}
