/*
 * Keeps people's own files and edits through a change of their prefix; private to this layer.
 *
 * Before the swap, they are carried over into the new tree. They are then in two trees, and
 * deleting one takes it from only one of them. A record of what both trees had tells such a
 * deletion from a file that is new in the other tree. Packages' files are not in that record, since
 * the lock says which of those there are.
 *
 * The prefix is in use while it is changed, so the tree that leaves may also hold late files, which
 * the tree that stays has never seen. They are moved across after the swap.
 *
 * A file that cannot keep its place is saved under STATE_REPLACED, with a warning.
 */
#pragma once

#include "env/state.h"

/* carry_over.c */

struct carried_over {
	struct strings carried; /* the files and folders of no package that stay, parents first */
	struct strings saved;   /* the files that were in the way */
	const char *saved_folder;
};

/*
 * Makes `folder`, which must not exist, from the target's prefix, less the files that the new
 * owners displace or no longer have. A folder that loses all its contents goes too.
 */
int carry_over(const struct target *target, const struct state *old,
	       const struct filesets *filesets, const struct path_owners *owners,
	       const char *folder, struct carried_over *out, struct error *err);
int carry_over_all(struct arena *arena, const char *from, const char *to, struct error *err);
/* rename(), with its error in words. */
int move_path(const char *from, const char *to, struct error *err);
/*
 * Whether it is what NFS and FUSE leave of a file that is removed while open, until it is closed.
 */
bool is_deleted_but_open(const char *path);

/* deletions.c */

/*
 * Called just before the successor becomes the prefix. Removes from it those of the `carried` paths
 * that have been deleted from the prefix since, and lists the others in the file `record`.
 */
int deletions_record(const char *record, const struct strings *carried, const char *prefix,
		     const char *successor, struct error *err);
/* Called just before an undo: removes from the former tree what was deleted from the prefix. */
void deletions_apply_to_former(const char *record, const char *prefix, const char *former);
/*
 * Removes from the prefix what was deleted from the tree that has left, at the last moment or by a
 * program that works inside it. Only the command that took that tree out may call it: after a kill,
 * someone may have begun to remove the tree as rubbish.
 */
void deletions_apply_to_prefix(const char *record, const char *leaving, const char *prefix);

/* The record's files by path; empty if there is no record. */
struct map deletions_read(struct arena *arena, const char *record);
/*
 * Whether a file of the leaving tree was carried over, and so is in the prefix or was deleted
 * there.
 */
bool deletions_account_for(const struct map *recorded, const char *leaving, const char *prefix,
			   const char *path);

/* late_files.c */

struct late_files {
	struct arena *arena;
	const char *leaving, *prefix;
	struct state state; /* of the leaving tree */
	struct map carried; /* from deletions_read() */
	struct strings paths;
};

/* Costs one stat a file. `record` is that of deletions_record(). */
int late_files_find(struct arena *arena, const char *leaving, const char *prefix,
		    const char *record, struct late_files *out, struct error *err);
/*
 * Moves each to its path in the prefix. One that cannot go there, is a package's, or is the older
 * of two, is saved under STATE_REPLACED instead, with a warning. It goes on past a file that it
 * cannot move, and then fails. After a kill, finding again goes on from there.
 */
int late_files_rescue(const struct late_files *late, const struct reporter *reporter,
		      struct error *err);

/* replaced.c */

/* The first folder of STATE_REPLACED that the prefix does not have, relative to it. */
NEVER_NULL const char *replaced_next_folder(struct arena *arena, const char *prefix);
/*
 * Whether a file holds only the start of `whole`, or all of it. That is what a power cut leaves of
 * a package's file, and is nobody's work.
 */
bool replaced_is_remnant(const char *path, const char *whole);
/* Removes the saved files in `folder` that are only remnants of the tree's, also from *saved. */
void replaced_drop_remnants(const char *tree, const char *folder, struct strings *saved);
/* Names the files, if there are any. */
void replaced_warn(const struct reporter *reporter, const char *prefix, const char *folder,
		   struct strings *saved);
