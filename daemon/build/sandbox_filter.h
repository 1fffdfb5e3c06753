/*
 * The seccomp filter that goes with Landlock. It refuses the network and the ways to other
 * processes that are no files, and hands to sandbox_broker.h the calls that may be allowed. It is
 * the same on every kernel, so it assumes only what Landlock's first version does.
 */
#pragma once

#include <linux/filter.h>

#include "base/arena.h"

struct sock_fprog filter_compose(struct arena *arena);
/* Returns the descriptor for the broker, or -1 with errno set. Safe in the child of a fork. */
int filter_install(const struct sock_fprog *filter);
