/* What a .dist-info or .egg-info folder says, whoever installed it; private to this layer. */
#pragma once

#include "env/parcel.h"

/* The normalised name in such a folder's own name. */
NEVER_NULL const char *distribution_name(struct arena *arena, const char *name);
/*
 * The paths below the prefix that its RECORD or installed-files.txt lists. `folder` is relative to
 * `root`, which holds the prefix's files now.
 */
struct strings distribution_files(const struct target *target, const char *root,
				  const char *folder);
