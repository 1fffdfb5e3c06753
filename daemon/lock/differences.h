/* How sets differ: one after another in a prefix, or side by side in a lock. */
#pragma once

#include "lock/lock.h"

struct package_change {
	const char *name;
	enum locked_kind kind;
	const char *from, *to; /* versions; NULL where it is added or removed */
	const char *detail;    /* what else has changed, where the version has not; or NULL */
};

struct package_changes VEC(struct package_change);

/* In the order of the names. `before` is NULL for a new prefix. */
struct package_changes locked_set_changes(struct arena *arena, const struct locked_set *before,
					  const struct locked_set *after);

struct package_difference {
	const char *name;
	enum locked_kind kind;
	struct strings versions; /* one for each set, or NULL where that set lacks it */
};

struct package_differences VEC(struct package_difference);

/* The packages that not all sets have in one version, in the order of the names. */
struct package_differences lock_differences(struct arena *arena, const struct lock *lock);
