/* Running an environment's code with no network or home, and nothing of the user's to write to. */
#pragma once

#include "base/process.h"
#include "config/settings.h"

struct confinement {
	const char *prefix;      /* absolute, as all of these are */
	struct strings readable; /* folders that it sees besides the environment's import path */
	const char *scratch;     /* its home and its working folder; NULL for a temporary one */
	enum sandbox_wish wish;
	bool has_gpus;
	/* It gets the user's variables for Python, the loader and CUDA, and what those name. */
	bool is_as_users;
	const char *cuda_home; /* with that, it replaces the user's own; may be NULL */
};

/*
 * As process_run(), but the process's folder and environment are chosen here. Unless the sandbox is
 * turned off, it fails with "no-sandbox" where none works, and runs nothing.
 */
int confined_run(struct arena *arena, const struct confinement *confinement,
		 const struct process *process, struct process_result *out, struct error *err);
