/*
 * Changes a prefix wholly or not at all. The new prefix is put together in a hidden sibling folder
 * and then takes the old one's place.
 *
 *	env_begin()	locks; the prefix's lock text can now be read and trusted
 *	env_compare()	then env_has() says what need not be fetched, env_is_current() what need
 *			not be done
 *	env_stage()	then env_add_bytecode(), if there is any
 *	env_commit()	the new prefix is live, and can be completed and checked
 *	env_tie()	if a file elsewhere is about to change with it
 *	env_keep()
 *
 * A transaction lives in its arena and belongs to one thread. Freeing the arena reverts whatever
 * was not kept, removes the siblings and unlocks. After a kill or a power cut, the next env_begin()
 * or env_recover() does that. Either way, what people wrote into the prefix meanwhile stays, and
 * what they deleted of their own files stays deleted.
 */
#pragma once

#include "env/env.h"
#include "env/outside_changes.h"

struct env_transaction;

/* Fails with STATUS_USAGE for a folder that holds something and was not made by envd. */
int env_begin(struct arena *arena, const char *prefix, const struct reporter *reporter,
	      struct env_transaction **out, struct error *err);
/* Absolute, with links resolved: what the prefix's scripts call it. */
const char *env_prefix(const struct env_transaction *transaction);

/* The lock file that the prefix has adopted, as an absolute path; or NULL. */
const char *env_lock_file(const struct env_transaction *transaction);
/* Before env_is_current(): has the prefix remember that, as part of the change. */
void env_adopt_lock_file(struct env_transaction *transaction, const char *path);

/* A change that leaves every package alone will then not be the one that a rollback undoes. */
void env_keep_previous_lock(struct env_transaction *transaction);

/* What other installers had done to the prefix when the transaction began. */
struct outside_changes env_outside_changes(const struct env_transaction *transaction);

/* Before env_compare(): a package with an edited file then counts as not installed. */
void env_undo_edits(struct env_transaction *transaction);
/* Compares the prefix with a spec, whose entries it does not read. Costs one stat a file. */
void env_compare(struct env_transaction *transaction, const struct env_spec *spec);
/* True when the package is installed whole and can stay, so that it needs no store entry. */
bool env_has(const struct env_transaction *transaction, const char *id);
/* True when staging the compared spec with this lock text would change nothing. */
bool env_is_current(const struct env_transaction *transaction, const char *lock_text);

/*
 * `spec` is the compared one, now with its entries. Files that envd did not put there, or that were
 * edited, stay; those in the way are named in a warning and saved under .envd/replaced/.
 */
int env_stage(struct env_transaction *transaction, const struct env_spec *spec,
	      const char *lock_text, struct error *err);
/* After env_stage(): a folder for work in progress, which goes when the transaction ends. */
const char *env_work_folder(const struct env_transaction *transaction);
/*
 * Gives a module of the staged prefix its .pyc file, if the module is that of the package with this
 * id. The file is in no package's list, as if Python had written it, and one that Python did write
 * stays. A failure leaves the module without. Any thread may call.
 */
void env_add_bytecode(const struct env_transaction *transaction, const char *id, const char *source,
		      struct slice bytecode);
int env_commit(struct env_transaction *transaction, struct error *err);
/* From now on, a killed command's change is kept if file_publish() has replaced that file. */
int env_tie(struct env_transaction *transaction, const char *path, struct error *err);
int env_keep(struct env_transaction *transaction, struct error *err);
/* Undoes what was staged or committed and not kept. The lock stays; env_compare() is next. */
int env_revert(struct env_transaction *transaction, struct error *err);

/*
 * For commands that only use a prefix: finishes or undoes a killed command's change, and says
 * whether there was one. It leaves alone a prefix that is being changed, or that this user cannot
 * change.
 */
bool env_recover(const char *prefix, const struct reporter *reporter);

enum env_lock {
	ENV_LOCK_CURRENT,
	ENV_LOCK_PREVIOUS, /* the last one that differed */
};

/*
 * These need no transaction. A power cut can have emptied the records of a prefix that was never
 * synced (see env/state.h). They then fail with "damaged-prefix", and any change repairs it.
 */

bool env_is_prefix(const char *folder);
/* Passes a folder that is not envd's. */
int env_check_state(const char *prefix, struct error *err);
/* *out is NULL when the prefix has no such lock, or its previous one is damaged. */
int env_read_lock(struct arena *arena, const char *prefix, enum env_lock which, const char **out,
		  struct error *err);
