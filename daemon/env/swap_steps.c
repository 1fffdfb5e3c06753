/* The steps of a swap. Each is one system call, which leaves a state that swap_finish() knows. */
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "env/env.h"
#include "env/swap.h"
#include "env/transaction.h"
#include "env/user_files.h"

#define TRASH "trash-"

static int exchange(const struct swap *swap)
{
	return renameat2(AT_FDCWD, swap->other, AT_FDCWD, swap->prefix, RENAME_EXCHANGE);
}

static int sync_folder_of(const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return env_sync_path(path_parent(scratch, path), err);
}

/* Every rename here is within the work folder, or between that and the prefix's parent. */
static int sync_renames(const struct swap *swap, struct error *err)
{
	return env_sync_path(swap->work, err) < 0 ? -1 : sync_folder_of(swap->prefix, err);
}

static int move(const struct swap *swap, const char *from, const char *to, struct error *err)
{
	return move_path(from, to, err) < 0 ? -1 : sync_renames(swap, err);
}

static int remove_cloned_prefix(const struct swap *swap, struct error *err)
{
	if (tree_remove(swap->prefix) < 0)
		return error_errno(err, "cannot remove '%s'", swap->prefix);
	return move(swap, swap->clone, swap->old, err);
}

/* overlayfs cannot rename a folder that an earlier layer of a container image made. */
static int set_aside(const struct swap *swap, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (move(swap, swap->prefix, swap->old, err) == 0)
		return 0;
	if (errno != EXDEV || carry_over_all(scratch, swap->prefix, swap->new, err) < 0 ||
	    env_sync_tree(swap->new, swap->prefix, err) < 0 ||
	    move(swap, swap->new, swap->clone, err) < 0)
		return -1;
	return remove_cloned_prefix(swap, err);
}

int swap_commit(const struct swap *swap, const struct strings *carried, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const bool replacing = path_exists(swap->prefix);

	VEC_EACH(parent, &swap->made_parents)
		if (sync_folder_of(*parent, err) < 0)
			return -1;
	if (file_write(path_join(scratch, swap->new, STATE_ON_TRIAL), slice_of(""), 0666, err) <
		    0 ||
	    (!replacing && file_write(swap->first, slice_of(""), 0666, err) < 0) ||
	    env_sync_tree(swap->new, swap->prefix, err) < 0 ||
	    deletions_record(swap->carried, carried, swap->prefix, swap->new, err) < 0 ||
	    move(swap, swap->new, swap->other, err) < 0)
		return -1;
	if (replacing && exchange(swap) == 0)
		return sync_renames(swap, err);
	if (replacing && set_aside(swap, err) < 0)
		return -1;
	return move(swap, swap->other, swap->prefix, err);
}

/* A missing file counts as an empty one. */
static const char *hash_of(struct arena *arena, const char *path)
{
	char *hash = sha256_of(arena, slice_of(""));

	sha256_of_file(path, hash, IGNORE_ERROR);
	return hash;
}

int swap_tie(const struct swap *swap, const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = arena_printf(scratch, "%s %s", hash_of(scratch, path), path);

	/* Its final NUL shows that it is whole. */
	if (file_publish(swap->tie, (struct slice){text, strlen(text) + 1}, err) < 0)
		return -1;
	return env_sync_path(swap->work, err);
}

/* The tied file, and its hash at the time; or NULL. */
static const char *read_tie(struct arena *arena, const struct swap *swap, const char **hash)
{
	const struct slice text = file_read_or_empty(arena, swap->tie, SHA256_HEX_SIZE + PATH_MAX);

	if (text.length <= SHA256_HEX_SIZE || text.data[text.length - 1])
		return NULL;
	*hash = arena_strndup(arena, text.data, SHA256_HEX_SIZE - 1);
	return text.data + SHA256_HEX_SIZE;
}

static bool tied_file_has_changed(const struct swap *swap)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *before, *path = read_tie(scratch, swap, &before);

	return path && !text_equal(before, hash_of(scratch, path));
}

/* A kill inside file_publish() leaves its copy in the user's folder. */
static void remove_unpublished(const struct swap *swap)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *hash, *path = read_tie(scratch, swap, &hash);
	struct strings names;

	if (!path)
		return;
	names = folder_names(scratch, path_parent(scratch, path));
	VEC_EACH(name, &names)
		if (text_starts(*name, path_name(path)) &&
		    fnmatch(".????????????????.tmp", *name + strlen(path_name(path)), 0) == 0)
			unlink(path_join(scratch, path_parent(scratch, path), *name));
}

/* The tied file may have changed already, so a failure to sync must not undo the change. */
static int end_trial(const struct swap *swap, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *hash, *tied = read_tie(scratch, swap, &hash);

	if (tied)
		sync_folder_of(tied, IGNORE_ERROR);
	if (unlink(swap->on_trial) < 0 && errno != ENOENT)
		return error_errno(err, "cannot remove '%s'", swap->on_trial);
	sync_folder_of(swap->on_trial, IGNORE_ERROR);
	return 0;
}

/* For a prefix on trial. NULL if there was none before it. */
static const char *former_tree(const struct swap *swap)
{
	if (path_exists(swap->other))
		return swap->other;
	return path_exists(swap->old) ? swap->old : NULL;
}

int swap_keep(const struct swap *swap, struct error *err)
{
	const char *former = former_tree(swap);

	if (former)
		deletions_apply_to_prefix(swap->carried, former, swap->prefix);
	return end_trial(swap, err) == 0 || tied_file_has_changed(swap) ? 0 : -1;
}

/* A prefix that was copied or moved while on trial has nothing to go back to. */
static bool must_be_undone(const struct swap *swap)
{
	return (former_tree(swap) || path_exists(swap->first)) && !tied_file_has_changed(swap);
}

static int withdraw_successor(const struct swap *swap, struct error *err)
{
	const char *former = former_tree(swap);

	remove_unpublished(swap);
	if (former)
		deletions_apply_to_former(swap->carried, swap->prefix, former);
	if (path_exists(swap->other)) {
		if (exchange(swap) == 0)
			return sync_renames(swap, err);
		if (move(swap, swap->other, swap->old, err) < 0)
			return -1;
	}
	return move(swap, swap->prefix, swap->other, err);
}

/* If the successor has not taken the prefix's place, puts `old` or `clone` back there. */
static int restore_former(const struct swap *swap, struct error *err)
{
	if (!path_exists(swap->other) && !path_exists(swap->new))
		return 0;
	if (path_exists(swap->clone) && remove_cloned_prefix(swap, err) < 0)
		return -1;
	if (!path_exists(swap->old) || move(swap, swap->old, swap->prefix, err) == 0)
		return 0;
	if (errno != ENOTEMPTY && errno != EEXIST)
		return -1;
	return error_advice(err, "Move away what has been put in the prefix's place since.");
}

static int move_to_trash(const struct swap *swap, const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return move(swap, path,
		    arena_printf(scratch, "%s/" TRASH "%s", swap->work, random_hex(scratch)), err);
}

/* An undone first install leaves a prefix with no packages, if there are files to keep in it. */
static int make_empty_prefix(const struct swap *swap, struct error *err)
{
	return state_write_empty(swap->new, err) < 0 ? -1
						     : move(swap, swap->new, swap->prefix, err);
}

/*
 * Moves the late files of the leaving tree into the prefix. If someone has removed the prefix, or
 * put a folder of their own in its place, they want nothing of it back.
 */
static int rescue_from(const struct swap *swap, const char *leaving, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const bool is_ours = env_is_prefix(swap->prefix);
	struct strings names = {0};
	struct late_files late;

	if (!is_ours && folder_list(arena, swap->prefix, &names, err) < 0)
		return -1;
	if (!is_ours && (names.count || !path_exists(path_join(arena, leaving, STATE_ON_TRIAL))))
		return 0;
	if (late_files_find(arena, leaving, swap->prefix, swap->carried, &late, err) < 0)
		return -1;
	if (!late.paths.count)
		return 0;
	if (!is_ours && make_empty_prefix(swap, err) < 0)
		return -1;
	return late_files_rescue(&late, swap->reporter, err);
}

/*
 * Keeps a tree that may still hold someone's files. `err` comes with the reason, for the warning.
 */
static int keep_for_user(const struct swap *swap, const char *leaving, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *place = arena_printf(scratch, "%s.left-%s", swap->prefix, random_hex(scratch));

	if (rename(leaving, place) < 0)
		return -1;
	report_warning(
		swap->reporter, "files-left",
		"files that were written into '%s' during a change may be in '%s'; take what "
		"you need, and remove it\n%s",
		swap->prefix, place, err->message);
	return 0;
}

/*
 * The tree is renamed before it is removed. After a kill, what was left of it without its lists
 * would otherwise be taken for late files.
 */
static int discard(const struct swap *swap, const char *leaving, struct error *err)
{
	if (!path_exists(leaving))
		return 0;
	return (rescue_from(swap, leaving, err) < 0 ? keep_for_user : move_to_trash)(swap, leaving,
										     err);
}

/* What cannot be removed yet must not be in the next change's way. */
static int clear_work(const struct swap *swap, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings names;

	if (tree_remove(swap->work) == 0)
		return 0;
	if (folder_list(scratch, swap->work, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (!text_starts(*name, TRASH) && !is_deleted_but_open(*name) &&
		    move_to_trash(swap, path_join(scratch, swap->work, *name), err) < 0)
			return -1;
	return 0;
}

int swap_finish(const struct swap *swap, struct error *err)
{
	if (path_exists(swap->on_trial) &&
	    (must_be_undone(swap) ? withdraw_successor : end_trial)(swap, err) < 0)
		return -1;
	if (!path_exists(swap->work))
		return 0;
	if (restore_former(swap, err) < 0 || discard(swap, swap->other, err) < 0 ||
	    discard(swap, swap->old, err) < 0)
		return -1;
	return clear_work(swap, err);
}
