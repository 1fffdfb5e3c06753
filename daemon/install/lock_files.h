/*
 * Reading and writing the two locks of an environment: the one that its prefix keeps, and the lock
 * file. Each reader gives the lock's one set.
 */
#pragma once

#include "env/transaction.h"
#include "install/context.h"

enum {
	LOCK_LIMIT = 256 << 20
};

/* Where the relative paths in a lock file start. */
NEVER_NULL const char *lock_file_folder(struct arena *arena, const char *path);

/* These set *out to NULL when there is no lock to read. */
int read_lock_file(struct arena *arena, const char *path, const struct locked_set **out,
		   struct error *err);
int read_prefix_lock(struct arena *arena, const char *prefix, enum env_lock which,
		     const struct locked_set **out, struct error *err);
/* The current lock of the context's prefix. To have none is an error. */
int require_prefix_lock(struct context *context, const struct locked_set **out, struct error *err);
/* The lock file's, or unless --lock names that, the prefix's. To have neither is an error. */
int require_lock(struct context *context, struct locked_set *out, struct error *err);
/* Leaves a file that already says the same alone. */
int write_lock_file(struct arena *arena, const char *path, const struct locked_set *set,
		    struct error *err);

/*
 * lock_ownership.c. A lock file belongs to one prefix, whose changes are written to it. Other
 * prefixes may start from it, and keep their changes in their own locks.
 */

/* The locks that a change starts from. Each is NULL where there is none. */
struct install_locks {
	const struct locked_set *installed, *on_file;
	const struct locked_set *earlier; /* the one of them whose choices stay */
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
/* The request that a change starts from. */
struct request install_locks_request(struct context *context, const struct install_locks *locks);
/* Whether the file is there, and asks for something else than the prefix has. */
bool install_locks_disagree(struct context *context, const struct install_locks *locks);
/* After a change to `request`: says that the file was left alone, or what it no longer asks for. */
void install_locks_report(struct context *context, const struct install_locks *locks,
			  const struct request *request);
