#include "env/carry.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/parallel.h"
#include "env/sharing.h"

enum {
	BATCH_FILES = 128
};

struct move {
	const char *from, *to;
	bool may_be_shared;
};

struct carrying {
	struct arena *arena;
	const char *from, *to, *saved_folder;
	const struct judge *judge;
	dev_t device;
	struct VEC(struct move) moves;
	struct strings *saved;
};

int carry_move(const char *from, const char *to, struct error *err)
{
	return rename(from, to) == 0 ? 0 : error_errno(err, "cannot move '%s' to '%s'", from, to);
}

bool carry_is_ghost(const char *path)
{
	const char *name = path_name(path);

	return *name == '.' && fnmatch(".@(nfs|fuse_hidden)[0-9a-f][0-9a-f][0-9a-f]+([0-9a-f])",
				       name, FNM_EXTMATCH) == 0;
}

/* For a file that must not be linked, or cannot: on this filesystem, or as another user's. */
static int duplicate(const struct move *move, struct error *err)
{
	char target[PATH_MAX] = "";
	struct stat status;
	int result;

	if (lstat(move->from, &status) < 0)
		return errno == ENOENT ? 0 : error_errno(err, "cannot examine '%s'", move->from);
	if (S_ISLNK(status.st_mode)) {
		result = readlink(move->from, target, sizeof(target) - 1) < 0
				 ? -1
				 : symlink(target, move->to);
	} else if (S_ISREG(status.st_mode)) {
		if (file_copy(move->from, move->to, status.st_mode & ACCESSPERMS, err) < 0)
			return errno == ENOENT && !path_exists(move->from) ? 0 : -1;
		result = utimensat(AT_FDCWD, move->to,
				   (struct timespec[]){status.st_atim, status.st_mtim}, 0);
	} else {
		result = mknod(move->to, status.st_mode, status.st_rdev);
	}
	return result == 0 ? 0 : error_errno(err, "cannot copy '%s'", move->from);
}

static int move_batch(void *context, size_t index, struct error *err)
{
	const struct carrying *carrying = context;

	for (size_t i = index * BATCH_FILES;
	     i < (index + 1) * BATCH_FILES && i < carrying->moves.count; i++) {
		const struct move *move = &carrying->moves.items[i];

		if (((move->may_be_shared && sharing_needs_copy(move->from)) ||
		     linkat(AT_FDCWD, move->from, AT_FDCWD, move->to, 0) < 0) &&
		    duplicate(move, err) < 0)
			return -1;
	}
	return 0;
}

/* Returns 1 if the file stays where it is, else 0. */
static int visit_file(struct carrying *carrying, const char *path, struct error *err)
{
	const struct judge *judge = carrying->judge;
	const enum fate fate = judge ? judge->file(judge->context, path) : FATE_STAYS;
	struct arena *arena = carrying->arena;
	const char *place = path;

	if (fate == FATE_GOES)
		return 0;
	if (fate == FATE_SAVED) {
		place = path_join(arena, carrying->saved_folder, path);
		VEC_PUSH(arena, carrying->saved, path);
		if (folder_make(path_join(arena, carrying->to, path_parent(arena, place)), err) < 0)
			return -1;
	}
	VEC_PUSH(arena, &carrying->moves,
		 (struct move){path_join(arena, carrying->from, path),
			       path_join(arena, carrying->to, place),
			       judge && judge->may_be_shared(judge->context, path)});
	return fate == FATE_STAYS;
}

static int copy_folder(const struct carrying *carrying, DIR *folder, const char *from,
		       const char *to, struct error *err)
{
	struct stat status;

	if (fstat(dirfd(folder), &status) < 0)
		return error_errno(err, "cannot examine '%s'", from);
	/* Removing the old prefix would empty what is mounted there. */
	if (status.st_dev != carrying->device)
		return error_input(err, "another filesystem is mounted at '%s', inside the prefix",
				   from);
	if (folder_make(to, err) < 0)
		return -1;
	/* Only a member of the group may give it the folder, and to others it stays as made. */
	if (chown(to, (uid_t)-1, status.st_gid) < 0 && errno == EDQUOT)
		return error_errno(err, "cannot create the folder '%s'", to);
	chmod(to, (status.st_mode & ALLPERMS) | S_IRWXU);
	return cancel_check(err);
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* Returns 1 if the folder stays, else 0. */
static int visit_folder(struct carrying *carrying, const char *path, struct error *err)
{
	struct arena *arena = carrying->arena;
	const char *from = path_join(arena, carrying->from, path),
		   *to = path_join(arena, carrying->to, path);
	const struct judge *judge = carrying->judge;
	const bool may_stay = !judge || judge->folder(judge->context, path);
	__attribute__((cleanup(close_folder))) DIR *folder = opendir(from);
	bool was_empty = true, keeps_some = false;

	/* Someone may have deleted it just now. */
	if (!folder)
		return errno == ENOENT && *path ? 0 : error_errno(err, "cannot list '%s'", from);
	if (copy_folder(carrying, folder, from, to, err) < 0)
		return -1;
	for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
		int stays;

		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		stays = (folder_entry_is_folder(folder, entry) ? visit_folder : visit_file)(
			carrying, path_join(arena, path, entry->d_name), err);
		if (stays < 0)
			return -1;
		was_empty = false;
		keeps_some = keeps_some || stays;
	}
	if (errno)
		return error_errno(err, "cannot list '%s'", from);
	return keeps_some || (was_empty && may_stay) || !*path || rmdir(to) < 0;
}

int carry_over(struct arena *arena, const char *from, const char *to, const struct judge *judge,
	       const char *saved_folder, struct strings *saved, struct error *err)
{
	struct carrying carrying = {.arena = arena,
				    .from = from,
				    .to = to,
				    .saved_folder = saved_folder,
				    .judge = judge,
				    .saved = saved};
	struct stat status;

	if (stat(from, &status) < 0)
		return error_errno(err, "cannot examine '%s'", from);
	carrying.device = status.st_dev;
	if (visit_folder(&carrying, "", err) < 0)
		return -1;
	return parallel_for((carrying.moves.count + BATCH_FILES - 1) / BATCH_FILES, cpu_count(),
			    move_batch, &carrying, err);
}
