/*
 * The modules that a distribution in `site`, a folder of the import path, has installed. `name` is
 * normalised. Results live in the arena, and are empty for one that is not there.
 */
#pragma once

#include "base/text.h"

/* Those that can be imported by name, less tests, examples and the like. */
struct strings installed_top_modules(struct arena *arena, const char *site, const char *name,
				     bool is_editable);
/* The paths of those that are compiled. */
struct strings installed_compiled_modules(struct arena *arena, const char *site, const char *name);
