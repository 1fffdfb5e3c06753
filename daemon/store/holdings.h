/* What a home keeps that can be fetched or built again, and so may be evicted. */
#pragma once

#include "store/store.h"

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

/* What was used longest ago comes first. Looking counts as no use. */
int holdings_list(struct arena *arena, const char *home, struct holdings *out, struct error *err);
/* Removes what killed jobs and evictions left long ago. */
void holdings_sweep(const struct store *store);
/*
 * Reads an archive's tree again. Returns the name of a file that is not as it was unpacked, or
 * NULL. Files of wheels are hashed; for others, the size, time and mode have to do.
 */
const char *holding_find_change(struct arena *arena, const struct holding *archive);
/* The key on whose signature an archive was taken, or NULL for one that its own hash vouched for.
 */
const char *holding_signer(struct arena *arena, const struct holding *archive);
