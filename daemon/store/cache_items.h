/* What a home keeps that can be fetched or built again, and so may be evicted. */
#pragma once

#include "store/store.h"

/* A commit's files are in cache/trees/, under this and its id. */
#define GIT_TREE_PREFIX "envd-"
/* The parts of base images are in cache/images/, under this and a hash. */
#define IMAGE_BLOB_PREFIX "envd-"

enum cache_item_kind {
	CACHE_ITEM_ARCHIVE,
	CACHE_ITEM_BUILD,
	CACHE_ITEM_GIT,
	CACHE_ITEM_INDEX,
	CACHE_ITEM_IMAGE,
	CACHE_ITEM_OBJECTS,
	CACHE_ITEM_TOOLS,
	CACHE_ITEM_KINDS,
};

struct cache_item {
	enum cache_item_kind kind;
	const char *path;
	const char *id;     /* the last part of the path: a hash, a build's key or a commit */
	int64_t size, used; /* bytes; nanoseconds since 1970 */
};

struct cache_items VEC(struct cache_item);

/* Lists only what envd made, the least recently used first. Listing does not count as a use. */
int cache_items_list(struct arena *arena, const char *home, struct cache_items *out,
		     struct error *err);
/* Removes what killed jobs and evictions left long ago. */
void cache_items_sweep(const struct store *store);
/* As usage_evict(). */
int cache_item_evict(const char *home, const struct cache_item *cache_item, struct error *err);
/*
 * Reads an archive's tree again. *out names a file that is not as it was unpacked, or is NULL.
 * Damaged bytecode is removed, and is no change.
 */
int cache_item_find_change(struct arena *arena, const struct cache_item *archive, const char **out,
			   struct error *err);
