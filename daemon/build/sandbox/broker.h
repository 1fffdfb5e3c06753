/*
 * Answers the system calls that Landlock does not limit, or limits too much, for a confined
 * program.
 *
 * - Modes, times and lengths change, and sockets are reached, only in the writable folder.
 * - Signals go only to the program's own processes.
 * - Files move between the folders of the writable one, which Landlock's first version forbids.
 * - Shared memory and semaphores, which multiprocessing needs, lie in a private folder.
 *
 * The program could change a path once it has been checked. So the broker opens the file, checks
 * where that lies, and makes the call itself. It lets the program go on with a call only where
 * Landlock will judge it, or where the arguments are plain numbers.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

#define SHARED_MEMORY "/dev/shm/"

struct broker {
	const char *writable;
	int shared_memory; /* the folder that stands in for SHARED_MEMORY */
	/*
	 * False where the kernel lets no process read its children's memory, and so their paths.
	 * Modes and times are then not limited, and the real SHARED_MEMORY has to be used.
	 */
	bool reads_memory;
};

/* It lasts as long as the arena. */
int broker_open(struct arena *arena, const char *writable, struct broker *out, struct error *err);
/* Takes one call from seccomp's descriptor. The program's processes descend from `reaper`. */
void broker_answer(const struct broker *broker, int requests, pid_t reaper);
