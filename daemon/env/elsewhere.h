/* Filling a prefix that will be used on another machine, as that of a container image is. */
#pragma once

#include "base/map.h"
#include "env/env.h"

/*
 * As env_populate(), but `prefix` is absolute and is taken as it is spelled, whatever links this
 * machine has on the way to it. *owners gets the path of each file and link below `folder`, with
 * the id of the package that it came from. The files that envd adds have an id of their own.
 */
int env_populate_elsewhere(struct arena *arena, const char *folder, const char *prefix,
			   const struct env_spec *spec, const struct reporter *reporter,
			   struct map *owners, struct error *err);
