/* The two ways to confine a program, of which sandbox.c chooses one. Private to this folder. */
#pragma once

#include <linux/filter.h>

#include "build/sandbox/sandbox.h"

/* bubblewrap.c: the sandbox as namespaces, which bubblewrap sets up. */

/* A link to the view's temporary folder. */
#define BUBBLEWRAP_TEMPORARY "/tmp/envd-tmp"

/* Sets *fault to why it cannot be used here, or to NULL. */
int bubblewrap_try(struct arena *arena, const char **fault, struct error *err);
void bubblewrap_enclose(const struct sandbox_view *view, struct process *process);

/*
 * landlock.c: the sandbox without namespaces, for Linux 5.13 and later. Landlock limits which files
 * are opened and which processes are inspected. The filter and the broker cover what it does not.
 */

/* Why it cannot be used here, or NULL. */
const char *landlock_try(struct arena *arena);
int landlock_enclose(const struct sandbox_view *view, struct process *process, struct error *err);

/*
 * filter.c: the seccomp filter that goes with Landlock. It refuses the network, and those ways to
 * reach other processes that do not go through a file. Calls that may be allowed are handed to the
 * broker (broker.h). It is the same on every kernel, so it assumes only Landlock's first version.
 */

struct sock_fprog filter_compose(struct arena *arena);
/* Returns the descriptor for the broker, or -1 with errno set. Safe in the child of a fork. */
int filter_install(const struct sock_fprog *filter);
