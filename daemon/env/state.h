/*
 * What a prefix knows about itself; private to this layer.
 *
 *	.envd/state.json	its path, Python, lock file and filesets; marks the folder as envd's
 *	.envd/files/ID		a fileset's files, as a manifest
 *	.envd/files/filled	when its folders were filled, if nothing was missing then
 *	.envd/lock.json		the lock that it was made from
 *	.envd/previous.json	the one before that
 *	.envd/replaced/N/	what the Nth change that had to displace someone's files saved
 *	.envd/on-trial		the change that made it may yet be undone (env/swap.h)
 */
#pragma once

#include "env/fileset.h"

#define STATE_FILE ".envd/state.json"
#define STATE_LISTS ".envd/files"
#define STATE_REPLACED ".envd/replaced"
#define STATE_ON_TRIAL ".envd/on-trial"

/* By the filesystem's clock, in nanoseconds. The end does not belong to it. */
struct period {
	int64_t start, end;
};

struct state {
	const char *prefix, *python_version;
	const char *lock_file; /* from env_adopt_lock_file(); may be NULL */
	/* Its file is damaged, so that nothing is known and no file is known to be a package's. */
	bool is_lost;
	/*
	 * Its files were synced to the disk, and only libraries are hard links to the store.
	 * Earlier releases did neither.
	 */
	bool is_protected;
	struct filesets filesets;
	struct period filled; /* empty when unknown */
	struct map unlisted;  /* by id, the filesets whose list of files is lost */

	/* From state_index(), which a command with nothing to do is spared. */
	struct map owners; /* path to fileset */
	struct map files;  /* path to its description, which outlasts changes to the fileset */
};

int state_read(struct arena *arena, const char *prefix, struct state *out, struct error *err);
/* Fails, saying that the prefix's state is lost and how to repair it. */
int state_refuse_lost(const char *prefix, struct error *err);
void state_index(struct arena *arena, struct state *state);
/* Before state_write(). `folder` already has the former lock files, if there were any. */
int state_save_previous_lock(const char *folder, const char *lock_text, struct error *err);
int state_write(const struct target *target, const struct filesets *filesets, const char *lock_text,
		const char *lock_file, const char *folder, struct error *err);
/*
 * Records the period in which the folders were filled: from `start` until now.
 * Call it after state_write(), and only if no package's file is missing.
 */
int state_write_filled(const char *folder, int64_t start, struct error *err);
/* When the inode last changed, which for a folder includes its list of names; -1 for no folder. */
int64_t state_folder_changed_at(int parent, const char *path);

/* Marks a folder as envd's, with nothing installed. */
int state_write_empty(const char *folder, struct error *err);

/* Python rewrites these as it likes, and people delete them: neither is an edit. */
bool state_is_bytecode(const char *path);

/*
 * Those of `filesets` whose files are all in the prefix, and with `unedited` are as they were
 * placed. It costs one stat a file, on all cores. Without `unedited` it skips each folder that last
 * changed while the prefix was being `filled`, since that has lost no file. After a cancel it
 * returns fewer.
 */
struct filesets filesets_intact(struct arena *arena, const char *prefix, struct period filled,
				const struct filesets *filesets, bool unedited);
