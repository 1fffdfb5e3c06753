/*
 * Where a bundle has each part of a lock, and taking them out again.
 *
 *	envd.lock
 *	files/SHA256/NAME	each archive as its source has it, so that the lock's hash checks it
 *	builds/N/NAME		the wheel of the lock's Nth package, from 0 and through all sets
 */
#pragma once

#include "install/context.h"

#define BUNDLED_LOCK "envd.lock"

NEVER_NULL const char *bundled_file_name(struct arena *arena, const struct artifact *artifact);
NEVER_NULL const char *bundled_archive(struct arena *arena, const struct artifact *artifact);
bool is_bundled_as_wheel(const struct locked_package *package);
/* The folder of such a wheel. */
NEVER_NULL const char *bundled_build(struct arena *arena, const struct lock *lock,
				     const struct locked_package *package);

/*
 * Checks a bundle, and puts the archives of one of its sets into the store and that set's wheels
 * among the kept builds. It is the one for the same host as `wanted`, or else as set_choose() says.
 * *out becomes that set, and the context gets a catalog. The two given sets may be NULL.
 */
int bundle_import(struct context *context, const char *path, const struct locked_set *wanted,
		  const struct locked_set *installed, struct locked_set *out, struct error *err);
