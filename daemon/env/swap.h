/*
 * Puts one folder in another's place, so that a kill or a power cut at any moment can be recovered
 * from; private to this layer. Beside the prefix NAME there are, for as long as that takes,
 * .NAME.envd-lock and a folder .NAME.envd-work with:
 *
 *	new	the successor, while it is put together
 *	other	the whole successor, or the former prefix once the two have been exchanged
 *	old	the former prefix, where the filesystem cannot exchange
 *	clone	a whole copy of the former prefix, where it cannot even be renamed
 *	first	says that there was no former prefix
 *	carried	people's files that are in both trees (env/user_files.h)
 *	tie	the hash and path of a file that changes together with the prefix
 *	trash-*	what is being removed; on NFS it stays while a program has a file of it open
 *
 * The successor holds STATE_ON_TRIAL until it is kept. A prefix that is found with that file is put
 * back, unless the tied file has changed. All of that is read from the disk, so that the end of a
 * command and the recovery after a kill are the same code. The successor is synced to the disk
 * before it loses the name `new`, and each later step before the next begins.
 */
#pragma once

#include "base/error.h"
#include "base/events.h"
#include "base/text.h"

struct swap {
	const char *prefix; /* absolute, with links resolved */
	const char *on_trial, *lock_path, *work, *new, *other, *old, *clone, *first, *carried, *tie;
	struct strings made_parents; /* the deepest first */
	const struct reporter *reporter;
	int lock;
};

/* Locks and recovers. Whatever it returns, swap_close() must follow. */
int swap_open(struct arena *arena, struct swap *swap, const char *prefix,
	      const struct reporter *reporter, struct error *err);
/* Undoes what was not kept, removes the siblings and unlocks. It may be called again. */
void swap_close(struct swap *swap);

/* swap_steps.c, for the holder of the lock. */

/* Puts `new` in the prefix's place, on trial. `carried` is as for deletions_record(). */
int swap_commit(const struct swap *swap, const struct strings *carried, struct error *err);
/* From now on, a change to the file at `path` means that the successor is kept. */
int swap_tie(const struct swap *swap, const char *path, struct error *err);
int swap_keep(const struct swap *swap, struct error *err);
/* Keeps or undoes whatever change the siblings show, and removes them. */
int swap_finish(const struct swap *swap, struct error *err);
