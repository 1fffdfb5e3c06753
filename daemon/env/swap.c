/* The names of a prefix's siblings, and the lock on them. */
#include "env/swap.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "env/state.h"
#include "env/transaction.h"

enum {
	MAX_LINKS_FOLLOWED = 40
};

/*
 * Follows a link even to nothing: the folder may be yet to make, or be set aside by a killed job.
 */
static const char *resolve(struct arena *arena, const char *path)
{
	for (int i = 0; i < MAX_LINKS_FOLLOWED; i++) {
		char target[PATH_MAX] = "";

		path = path_absolute(arena, path);
		if (readlink(path, target, sizeof(target) - 1) < 0)
			break;
		path = path_join(arena, *target == '/' ? "" : path_parent(arena, path), target);
	}
	return path;
}

static struct swap swap_of(struct arena *arena, const char *prefix, const struct reporter *reporter)
{
	const char *real = resolve(arena, prefix);
	const char *stem = path_join(arena, path_parent(arena, real),
				     arena_printf(arena, ".%s.envd", path_name(real)));
	const char *work = arena_printf(arena, "%s-work", stem);

	return (struct swap){.prefix = real,
			     .on_trial = path_join(arena, real, STATE_ON_TRIAL),
			     .lock_path = arena_printf(arena, "%s-lock", stem),
			     .work = work,
			     .new = path_join(arena, work, "new"),
			     .other = path_join(arena, work, "other"),
			     .old = path_join(arena, work, "old"),
			     .clone = path_join(arena, work, "clone"),
			     .first = path_join(arena, work, "first"),
			     .carried = path_join(arena, work, "carried"),
			     .tie = path_join(arena, work, "tie"),
			     .reporter = reporter,
			     .lock = -1};
}

static int take_lock(struct swap *swap, struct error *err)
{
	swap->lock = file_lock(swap->lock_path, false, err);
	if (swap->lock < 0 && err->cause == CAUSE_BUSY) {
		report_note(swap->reporter, "waiting for another command that is changing '%s'",
			    swap->prefix);
		swap->lock = file_lock(swap->lock_path, true, err);
	}
	if (swap->lock >= 0)
		return 0;
	if (err->cause != CAUSE_LOCAL_FAULT)
		return -1;
	return error_advice(err, "envd must be able to write in the folder that holds the prefix.");
}

static void unlock(struct swap *swap)
{
	unlink(swap->lock_path);
	close(swap->lock);
	swap->lock = -1;
}

static bool is_mount_point(const char *path, const char *parent)
{
#ifdef STATX_ATTR_MOUNT_ROOT
	struct statx status;

	if (statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
	    (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return true;
#endif
	return path_exists(path) && !disk_is_same(path, parent);
}

int swap_open(struct arena *arena, struct swap *swap, const char *prefix,
	      const struct reporter *reporter, struct error *err)
{
	const char *parent;

	*swap = swap_of(arena, prefix, reporter);
	parent = path_parent(arena, swap->prefix);
	if (is_mount_point(swap->prefix, parent)) {
		error_input(err, "'%s' is a mount point, which cannot be replaced as a whole",
			    swap->prefix);
		return error_advice(err, "Choose a folder inside it as the prefix.");
	}
	for (; !path_exists(parent) && strlen(parent) > 1; parent = path_parent(arena, parent))
		VEC_PUSH(arena, &swap->made_parents, parent);
	if (take_lock(swap, err) < 0)
		return -1;
	if (swap_finish(swap, err) == 0)
		return 0;
	unlock(swap);
	return error_context(err, "cannot recover from an interrupted change");
}

void swap_close(struct swap *swap)
{
	struct error why;

	if (swap->lock >= 0) {
		if (swap_finish(swap, &why) < 0)
			report_warning(swap->reporter, "unsettled",
				       "the next command on '%s' has to tidy up after a change: %s",
				       swap->prefix, why.message);
		unlock(swap);
	}
	VEC_EACH(parent, &swap->made_parents)
		rmdir(*parent);
	swap->made_parents.count = 0;
}

bool env_recover(const char *prefix, const struct reporter *reporter)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct swap swap = swap_of(scratch, prefix, reporter);

	if ((!path_exists(swap.lock_path) && !path_exists(swap.work)) ||
	    disk_has_local_locks(DISK_MOUNTS, swap.work))
		return false;
	/* A live command is waited for only between its two renames. */
	swap.lock = file_lock(swap.lock_path, path_exists(swap.old) && !path_exists(swap.prefix),
			      IGNORE_ERROR);
	if (swap.lock < 0)
		return false;
	swap_close(&swap);
	return true;
}
