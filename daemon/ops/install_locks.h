/*
 * The two locks that a change starts from: the prefix's own, and the file. A lock file belongs to
 * one prefix. Others may read it, and keep their changes in their own. Private to ops/.
 */
#pragma once

#include "env/transaction.h"
#include "ops/job.h"

/* Each is NULL where there is none. */
struct install_locks {
	const struct lock *installed, *on_file;
	const struct lock *earlier; /* the one of them whose choices stay */
	bool file_leads;            /* the file's request is taken in */
	/* Where a change writes its lock; NULL if the file belongs to another prefix. */
	const char *path_to_write;
};

/* Whether the lock file is this prefix's by name: --lock was given, or the prefix is .venv. */
bool install_names_lock(struct job *job);
/* A prefix other than .venv that is to write envd.lock remembers that, through the transaction. */
int install_locks_read(struct job *job, struct env_transaction *transaction,
		       struct install_locks *out, struct error *err);
/* The request that a change starts from. */
struct request install_locks_request(struct job *job, const struct install_locks *locks);
/* Whether the file is there, and asks for something else than the prefix has. */
bool install_locks_disagree(struct job *job, const struct install_locks *locks);
/* After a change to `request`: says that the file was left alone, or what it no longer asks for. */
void install_locks_report(struct job *job, const struct install_locks *locks,
			  const struct request *request);
