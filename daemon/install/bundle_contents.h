/*
 * Where a bundle has each part of a lock, and taking them out again.
 *
 *	envd.lock
 *	files/SHA256/NAME	each archive as its source has it, so that the lock's hash checks it
 *	builds/N/NAME		the wheel of the lock's Nth package
 */
#pragma once

#include "install/context.h"

#define BUNDLED_LOCK "envd.lock"

NEVER_NULL const char *bundled_file_name(struct arena *arena, const struct artifact *artifact);
NEVER_NULL const char *bundled_archive(struct arena *arena, const struct artifact *artifact);
bool is_bundled_as_wheel(const struct locked_package *package);
/* The folder of such a wheel. */
NEVER_NULL const char *bundled_build(struct arena *arena, const struct locked_set *set,
				     const struct locked_package *package);

/*
 * Checks a bundle, and puts its archives into the store and its wheels among the kept builds. *out
 * becomes the bundle's own lock, and the context gets a catalog.
 */
int bundle_import(struct context *context, const char *path, struct locked_set *out,
		  struct error *err);
