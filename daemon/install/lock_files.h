/*
 * Reading and writing the two locks of an environment: the one that its prefix keeps, and the lock
 * file. A prefix's has one set, and a file's may have several.
 */
#pragma once

#include "env/transaction.h"
#include "install/context.h"

enum {
	LOCK_LIMIT = 256 << 20
};

/* Where the relative paths in a lock file start. */
NEVER_NULL const char *lock_file_folder(struct arena *arena, const char *path);

/* *out is empty when there is no lock to read. */
int read_lock_file(struct arena *arena, const char *path, struct lock *out, struct error *err);
/* These two set *out to NULL then. The first reads the context's file, and calls set_choose(). */
int read_lock_file_set(struct context *context, const struct locked_set **out, struct error *err);
int read_prefix_lock(struct arena *arena, const char *prefix, enum env_lock which,
		     const struct locked_set **out, struct error *err);
/* The current lock of the context's prefix. To have none is an error. */
int require_prefix_lock(struct context *context, const struct locked_set **out, struct error *err);
/* The lock file's, or unless --lock names that, the prefix's. To have neither is an error. */
int require_lock(struct context *context, struct lock *out, struct error *err);
/* Leaves a file that already says the same alone. */
int write_lock_file(struct arena *arena, const char *path, const struct lock *lock,
		    struct error *err);

/* set_choice.c: which of a lock's sets a command is about. */

/*
 * The one that --machine names, or else the best that the machine can run: this one, or the one
 * that `options` describe. A lock's only set is taken whether it fits or not. `installed` is what
 * the prefix holds, or NULL.
 */
int set_choose(struct context *context, const struct lock *lock, const struct host_options *options,
	       const struct locked_set *installed, struct locked_set **out, struct error *err);
/* For work on every set: keeps only one of them if --machine or a host's options ask for that. */
int sets_narrow(struct context *context, struct lock *lock, struct error *err);
/* Fails if a Slurm job would take another machine's set out of a prefix that other jobs may be
 * using. */
int set_check_replacing(const struct context *context, const struct lock *lock,
			const struct locked_set *set, const struct locked_set *installed,
			struct error *err);
/* Whether the prefix is to remember the choice of this set as it would --cpu. */
bool set_is_cpu_by_choice(const struct context *context, const struct locked_set *set,
			  const struct locked_set *installed);

/*
 * lock_ownership.c. A lock file belongs to one prefix, whose changes are written to it. Other
 * prefixes may start from it, and keep their changes in their own locks.
 */

/* The locks that a change starts from. Each is NULL where there is none. */
struct install_locks {
	struct lock file;
	const struct locked_set *installed,
		*on_file;                 /* the latter is the file's set for this prefix */
	const struct locked_set *earlier; /* the one of them whose choices stay */
	bool has_lost_own;                /* the prefix's lock is damaged */
	bool file_leads;                  /* the file's request is taken in */
	/* Where a change writes its lock; NULL if the file belongs to another prefix. */
	const char *path_to_write;
};

/* Whether the lock file is this prefix's by name: --lock was given, or the prefix is .venv. */
bool install_names_lock(struct context *context);
/*
 * If a prefix other than .venv is to write envd.lock, the transaction records that in the prefix.
 */
int install_locks_read(struct context *context, struct env_transaction *transaction,
		       struct install_locks *out, struct error *err);
/* Takes this as the file's set for the prefix. For a file of one set, reading has done so. */
void install_locks_use(struct context *context, const struct locked_set *on_file,
		       struct install_locks *locks);
/* The request that a change starts from. */
struct request install_locks_request(struct context *context, const struct install_locks *locks);
/* Whether the file is there, and asks for something else than the prefix has. */
bool install_locks_disagree(struct context *context, const struct install_locks *locks);
/* After a change to `request`: says that the file was left alone, or what it no longer asks for. */
void install_locks_report(struct context *context, const struct install_locks *locks,
			  const struct request *request);
