/*
 * A lock with a set for each machine. Each set is planned as it would be alone, except that it
 * prefers the versions that the others have. A machine that cannot have one of those takes its own,
 * and the others then follow it if they can. What a set has had locked stays, so a new machine
 * moves none of the others.
 */
#pragma once

#include "install/lock_files.h"
#include "install/loop.h"

/* Does what the command asks for the context's host, starting from these locks. */
struct set_maker {
	int (*make)(void *state, const struct install_locks *locks, struct install_task task,
		    struct install_result *result, struct error *err);
	void *state;
};

/* Whether the command is about several sets, given the file that it would write. */
bool machine_sets_are_meant(const struct context *context, const struct lock *file);

/*
 * Plans a set for each machine of the file and of the options, as far as `goal`. The result has
 * them all as its lock, and is otherwise that of this machine's set, or else of the first.
 */
int machine_sets_resolve(struct context *context, const struct lock *file, struct set_maker maker,
			 enum install_goal goal, struct install_result *result, struct error *err);
/*
 * The same, and then gives the prefix this machine's set, as `task` says. For a cluster, the other
 * sets are fetched and built too.
 */
int machine_sets_install(struct context *context, struct install_locks locks,
			 struct set_maker maker, struct install_task task,
			 struct install_result *result, struct error *err);
