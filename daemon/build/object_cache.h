/*
 * Keeps what ccache has stored during one build for later ones, in HOME/cache/objects/.
 *
 * A build is other people's code, and can write anything into the cache that it is given. So it
 * works on a copy, and there are many caches, each for builds that need not fear one another:
 *
 * - A source's cache is for builds with the same tools and the very same files, for any GPUs. It
 *   holds nothing that a build of other files has written.
 * - A folder's cache is for the builds in place and the editables of one folder of the user's, for
 *   as long as the tools and the build scripts stay the same. It starts as a copy of its source's.
 *
 * A cache that cannot be read or written only costs time, so nothing here fails.
 */
#pragma once

#include "build/workspace.h"

struct object_cache {
	const char *home;
	const char *copy;                  /* in the workspace */
	const char *of_source, *of_folder; /* those that the build may add to; NULL for others */
};

/* Whether the build would start from its folder's cache. It reads `source`, `sandbox` and
 * `objects`. */
bool object_cache_has_folder(struct arena *arena, const struct build_spec *spec);
/* Gives the workspace its copy, before any of the source's code has run. */
struct object_cache object_cache_open(struct arena *arena, const struct build_spec *spec,
				      const struct workspace *space);
/* Tells the user how many objects came from the cache, if any did. */
void object_cache_report(struct arena *arena, const struct build_spec *spec,
			 const struct workspace *space);
/* After the build has ended, whether it worked or not. */
void object_cache_keep(struct arena *arena, const struct object_cache *cache);
