/*
 * Where the home keeps what it has read from a source. What may have come through a lab's cache is
 * kept apart, for that server and the keys that were trusted, so that no other job reuses it.
 */
#pragma once

#include "config/settings.h"

enum cache_kind {
	CACHE_PAGE,
	CACHE_METADATA,
	CACHE_CHANNEL, /* its files add a suffix to the path, and the index's is ".db" */
};

NEVER_NULL const char *cache_path(struct arena *arena, const struct settings *settings,
				  enum cache_kind kind, const char *key);
