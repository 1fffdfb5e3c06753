#include "base/file.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

static const char *nearest_existing(struct arena *arena, const char *path)
{
	path = path_absolute(arena, path);
	while (!path_exists(path) && strlen(path) > 1)
		path = path_parent(arena, path);
	return path;
}

int64_t disk_free(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct statfs disk;
	int64_t bytes;

	if (statfs(nearest_existing(scratch, path), &disk) < 0 || !disk.f_blocks ||
	    __builtin_mul_overflow(geteuid() ? disk.f_bavail : disk.f_bfree, disk.f_frsize, &bytes))
		return INT64_MAX;
	return bytes;
}

bool disk_is_same(const char *a, const char *b)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct stat first, second;

	return stat(nearest_existing(scratch, a), &first) == 0 &&
	       stat(nearest_existing(scratch, b), &second) == 0 && first.st_dev == second.st_dev;
}

bool disk_may_be_shared(const char *path)
{
	static const uint32_t local_kinds[] = {
		EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
		TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1, /* ZFS */
	};
	AUTO_ARENA struct arena *scratch = arena_new();
	struct statfs disk;

	if (statfs(nearest_existing(scratch, path), &disk) < 0)
		return true;
	for (size_t i = 0; i < COUNT_OF(local_kinds); i++)
		if ((uint32_t)disk.f_type == local_kinds[i])
			return false;
	return true;
}

bool disk_syncs_reliably(const char *path)
{
	struct utsname system;
	struct statfs disk;

	return uname(&system) == 0 && strverscmp(system.release, "5.8") >= 0 &&
	       statfs(path, &disk) == 0 &&
	       ((uint32_t)disk.f_type == EXT4_SUPER_MAGIC ||
		(uint32_t)disk.f_type == XFS_SUPER_MAGIC ||
		(uint32_t)disk.f_type == BTRFS_SUPER_MAGIC);
}

bool disk_has_local_locks(const char *mounts, const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *real = path_absolute(scratch, path);
	FILE *table = setmntent(mounts, "re");
	char line[2 * PATH_MAX];
	struct mntent mount;
	size_t deepest = 0;
	bool is_local = false;

	if (!table)
		return false;
	while (getmntent_r(table, &mount, line, sizeof(line))) {
		if (strlen(mount.mnt_dir) < deepest || !path_is_within(real, mount.mnt_dir))
			continue;
		deepest = strlen(mount.mnt_dir);
		is_local = hasmntopt(&mount, "nolock") || hasmntopt(&mount, "local_lock=all") ||
			   hasmntopt(&mount, "local_lock=posix") ||
			   hasmntopt(&mount, "localflock") || hasmntopt(&mount, "nobrl");
	}
	endmntent(table);
	return is_local;
}
