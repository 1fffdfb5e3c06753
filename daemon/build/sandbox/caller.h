/* A confined thread that waits in a system call: its arguments, its files, and the answer to it. */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"

/*
 * An answer is the call's result, a negative errno, or this, which lets the kernel make the call.
 */
#define CALL_GOES_ON INT64_MIN

struct caller {
	struct arena *arena;
	int requests; /* seccomp's descriptor */
	uint64_t id;
	pid_t thread;
	struct seccomp_data call;
};

/* False if the thread has been interrupted or has ended meanwhile. */
bool caller_receive(struct arena *arena, int requests, struct caller *out);
void caller_answer(const struct caller *caller, int64_t answer);

bool caller_read(const struct caller *caller, uint64_t address, void *out, size_t size);
/* NULL if it cannot be read. */
const char *caller_text(const struct caller *caller, uint64_t address);
/* How this process spells the caller's path, or with a NULL path the caller's descriptor. */
NEVER_NULL const char *caller_path(const struct caller *caller, int folder, const char *path);
/* The O_ flags of one of its descriptors. */
int caller_descriptor_flags(const struct caller *caller, int descriptor);
/*
 * Gives it a copy of a descriptor, under `number` unless that is -1, and closed on exec if `flags`
 * say so. Returns the number, or a negative errno.
 */
int64_t caller_give(const struct caller *caller, int descriptor, int number, int flags);
