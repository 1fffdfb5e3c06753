/* /etc/ld.so.cache, the list of a machine's libraries that ldconfig writes. */
#pragma once

#include "base/text.h"

/*
 * The paths listed under a name, in the loader's order and for every architecture, less the copies
 * tuned for one processor. They point into `cache`, which must be NUL-terminated. As for the
 * loader, a damaged cache lists nothing.
 */
struct strings ld_cache_find(struct arena *arena, struct slice cache, const char *name);
