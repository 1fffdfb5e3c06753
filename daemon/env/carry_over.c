/*
 * Decides which files of the old prefix stay, which go, and which are someone's work and must be
 * saved. Then brings those that do not go into the new tree, as hard links where it can.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/thread.h"
#include "env/fileset.h"
#include "env/user_files.h"
#include "store/manifest.h"

enum {
	BATCH_FILES = 128
};

enum fate {
	FATE_STAYS,
	FATE_GOES,
	FATE_SAVED, /* it goes, but it is someone's work */
};

/* What decides the fates. */
struct change {
	const struct target *target;
	const struct state *old;
	const struct path_owners *owners;
	struct map evicted; /* files and folders that must go, with all that is below them */
	struct carried_over *out;
};

struct move {
	const char *from, *to;
	bool may_be_shared;
};

struct carrying {
	struct arena *arena;
	const char *from, *to;
	struct change *change; /* NULL where everything stays */
	dev_t device;
	struct VEC(struct move) moves;
};

static void evict_listed(struct change *change, const char *folder)
{
	const struct target *target = change->target;
	const struct strings paths = distribution_files(target, target->prefix, folder);

	VEC_EACH(path, &paths)
		if (!map_get(&change->owners->files, *path) && !text_starts(*path, ".envd") &&
		    !path_is_folder(path_join(target->arena, target->prefix, *path)))
			map_add_key(change->target->arena, &change->evicted, *path);
}

static bool is_ours(const struct change *change, const char *folder)
{
	struct arena *arena = change->target->arena;
	const struct map *owners = &change->old->owners;

	return map_get(owners, folder) || map_get(owners, path_join(arena, folder, "METADATA")) ||
	       map_get(owners, path_join(arena, folder, "PKG-INFO"));
}

/* Takes out what pip has installed under the name of an arriving distribution. */
static int evict_pips_versions(struct change *change, const struct filesets *filesets,
			       struct error *err)
{
	const struct target *target = change->target;
	struct arena *arena = target->arena;
	struct map arriving = {0};
	struct strings names;

	VEC_EACH(fileset, filesets) {
		VEC_EACH(item, &(*fileset)->items) {
			const char *name = target_metadata_folder(target, item->path);

			if (name)
				map_put(arena, &arriving, distribution_name(arena, name), name);
		}
	}
	if (!arriving.count)
		return 0;
	if (folder_list(arena, path_join(arena, target->prefix, target->site_packages), &names,
			err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *folder = path_join(arena, target->site_packages, *name);

		if (!target_metadata_folder(target, folder) || is_ours(change, folder) ||
		    !map_get(&arriving, distribution_name(arena, *name)))
			continue;
		map_add_key(change->target->arena, &change->evicted, folder);
		evict_listed(change, folder);
	}
	return 0;
}

/* A fileset that stays is the same object in the old state and among the new owners. */
static bool must_go(const struct change *change, const char *path)
{
	return map_get(&change->old->owners, path) != map_get(&change->owners->files, path) ||
	       map_get(&change->owners->folders, path) || map_get(&change->evicted, path) ||
	       map_get(&change->evicted, path_parent(change->target->arena, path));
}

/* a/__pycache__/b.cpython-39.pyc is made from a/b.py. */
static const char *source_of(struct arena *arena, const char *bytecode)
{
	const char *name = path_name(bytecode);

	return arena_printf(arena, "%s/%.*s.py", path_parent(arena, path_parent(arena, bytecode)),
			    (int)strcspn(name, "."), name);
}

static bool is_as_installed(const struct change *change, const char *path)
{
	const struct target *target = change->target;
	const struct store_file *file = map_get(&change->old->files, path);

	return file && manifest_matches(file, path_join(target->arena, target->prefix, path));
}

static bool is_saved_earlier(const char *path)
{
	return path_is_within(path, STATE_REPLACED);
}

/*
 * The lists of files are written anew. If the state is lost, nothing vouches for the rest of envd's
 * subfolders, such as the compilers, so they go too.
 */
static enum fate fate_of_state_file(const struct change *change, const char *path)
{
	const bool is_in_folder = strchr(path + strlen(".envd/"), '/');

	if (text_starts(path, STATE_LISTS "/") ||
	    (change->old->is_lost && is_in_folder && !is_saved_earlier(path)))
		return FATE_GOES;
	return FATE_STAYS;
}

static enum fate fate_of(const struct change *change, const char *path)
{
	if (is_deleted_but_open(path))
		return FATE_GOES;
	if (text_starts(path, ".envd/"))
		return fate_of_state_file(change, path);
	if (state_is_bytecode(path))
		return must_go(change, path) ||
				       must_go(change, source_of(change->target->arena, path))
			       ? FATE_GOES
			       : FATE_STAYS;
	if (!must_go(change, path))
		return FATE_STAYS;
	return is_as_installed(change, path) ? FATE_GOES : FATE_SAVED;
}

static void note_if_carried(const struct change *change, const char *path)
{
	if (*path && !map_get(&change->owners->files, path) &&
	    !map_get(&change->owners->folders, path) &&
	    (!path_is_within(path, ".envd") || is_saved_earlier(path)))
		VEC_PUSH(change->target->arena, &change->out->carried, path);
}

/*
 * Whether a file may be a writable hard link to the store, as in a prefix that is not protected.
 * Hard links that people have made of their own files are left as they are.
 */
static bool may_be_shared(const struct change *change, const char *path)
{
	return !change->old->is_protected && (map_get(&change->old->owners, path) ||
					      text_starts(path, ".envd/") || must_go(change, path));
}

/* Called before the folder's contents are judged, so that an eviction passes down. */
static bool folder_may_stay(struct change *change, const char *path)
{
	if (*path && (map_get(&change->owners->files, path) ||
		      map_get(&change->evicted, path_parent(change->target->arena, path))))
		map_add_key(change->target->arena, &change->evicted, path);
	note_if_carried(change, path);
	return !map_get(&change->evicted, path) && !text_equal(path_name(path), "__pycache__");
}

int move_path(const char *from, const char *to, struct error *err)
{
	return rename(from, to) == 0 ? 0 : error_errno(err, "cannot move '%s' to '%s'", from, to);
}

bool is_deleted_but_open(const char *path)
{
	const char *name = path_name(path);

	return *name == '.' &&
	       path_matches(".@(nfs|fuse_hidden)[0-9a-f][0-9a-f][0-9a-f]+([0-9a-f])", name);
}

/*
 * For a file that must not be linked, or cannot be: the filesystem has no hard links, or the file
 * is another user's.
 */
static int copy_file(const struct move *move, struct error *err)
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

		if (((move->may_be_shared && is_wrongly_shared(move->from)) ||
		     linkat(AT_FDCWD, move->from, AT_FDCWD, move->to, 0) < 0) &&
		    copy_file(move, err) < 0)
			return -1;
	}
	return 0;
}

/* Returns 1 if the file stays where it is, else 0. */
static int visit_file(struct carrying *carrying, const char *path, struct error *err)
{
	const struct change *change = carrying->change;
	const enum fate fate = change ? fate_of(change, path) : FATE_STAYS;
	struct arena *arena = carrying->arena;
	const char *place = path;

	if (fate == FATE_GOES)
		return 0;
	if (fate == FATE_SAVED) {
		place = path_join(arena, change->out->saved_folder, path);
		VEC_PUSH(arena, &change->out->saved, path);
		if (folder_make(path_join(arena, carrying->to, path_parent(arena, place)), err) < 0)
			return -1;
	} else if (change) {
		note_if_carried(change, path);
	}
	VEC_PUSH(arena, &carrying->moves,
		 (struct move){path_join(arena, carrying->from, path),
			       path_join(arena, carrying->to, place),
			       change && may_be_shared(change, path)});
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
	/* Only a member of the old folder's group may keep that group, so a refusal is ignored. */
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
	const bool may_stay = !carrying->change || folder_may_stay(carrying->change, path);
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

static int carry(struct arena *arena, const char *from, const char *to, struct change *change,
		 struct error *err)
{
	struct carrying carrying = {.arena = arena, .from = from, .to = to, .change = change};
	struct stat status;

	if (stat(from, &status) < 0)
		return error_errno(err, "cannot examine '%s'", from);
	carrying.device = status.st_dev;
	if (visit_folder(&carrying, "", err) < 0)
		return -1;
	return parallel_for((carrying.moves.count + BATCH_FILES - 1) / BATCH_FILES, cpu_count(),
			    move_batch, &carrying, err);
}

int carry_over(const struct target *target, const struct state *old,
	       const struct filesets *filesets, const struct path_owners *owners,
	       const char *folder, struct carried_over *out, struct error *err)
{
	struct change change = {.target = target, .old = old, .owners = owners, .out = out};

	*out = (struct carried_over){.saved_folder =
					     replaced_next_folder(target->arena, target->prefix)};
	if (evict_pips_versions(&change, filesets, err) < 0)
		return -1;
	return carry(target->arena, target->prefix, folder, &change, err);
}

int carry_over_all(struct arena *arena, const char *from, const char *to, struct error *err)
{
	return carry(arena, from, to, NULL, err);
}
