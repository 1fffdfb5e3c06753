/* What a home keeps that can be fetched or built again, and so may be evicted. */
#pragma once

#include "store/store.h"

/* A commit's files are in cache/trees/, under this and its id. */
#define GIT_TREE_PREFIX "envd-"

enum holding_kind {
	HOLDING_ARCHIVE,
	HOLDING_BUILD,
	HOLDING_GIT,
	HOLDING_INDEX,
	HOLDING_KINDS,
};

struct holding {
	enum holding_kind kind;
	const char *path;
	const char *id;     /* the last part of the path: a hash, a build's key or a commit */
	int64_t size, used; /* bytes; nanoseconds since 1970 */
};

struct holdings VEC(struct holding);

/* Lists only what envd made, the least recently used first. Listing does not count as a use. */
int holdings_list(struct arena *arena, const char *home, struct holdings *out, struct error *err);
/* Removes what killed jobs and evictions left long ago. */
void holdings_sweep(const struct store *store);
/* As usage_evict(). */
int holding_evict(const char *home, const struct holding *holding, struct error *err);
/* Reads an archive's tree again. *out names a file that is not as it was unpacked, or is NULL. */
int holding_find_change(struct arena *arena, const struct holding *archive, const char **out,
			struct error *err);
