/* The variables that activation sets for a set's native packages, and for its request. */
#pragma once

#include "install/fetch_list.h"

/* Adds them to the spec. It fetches the native packages that the prefix has no record of. */
int variables_expose(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		     const struct fetch_list *packages, struct env_spec *spec, struct error *err);
