/* The two locks that an install starts from: the prefix's own, and the file. Private to ops/. */
#pragma once

#include "ops/job.h"

/* Each is NULL where there is none. */
struct install_locks {
	const struct lock *installed, *on_file;
	const struct lock *earlier; /* the one of them whose choices stay */
	bool file_leads;            /* the file's request is taken in */
};

/* The caller holds the prefix. */
int install_locks_read(struct job *job, struct install_locks *out, struct error *err);
/* Warns if the file asked for something that `request`, which has replaced it, does not. */
void install_warn_of_overwriting(struct job *job, const struct install_locks *locks,
				 const struct request *request);
