/*
 * A prefix is in use while it is changed, so the tree that leaves may hold files that the one that
 * stays has never seen. Those are its strays. Private to this layer.
 */
#pragma once

#include "env/state.h"

struct strays {
	struct arena *arena;
	const char *leaving, *prefix;
	struct state state; /* of the leaving tree */
	struct map carried; /* from deletions_read() */
	struct strings paths;
};

/* Costs one stat a file. `record` is that of env/deletions.h. */
int strays_find(struct arena *arena, const char *leaving, const char *prefix, const char *record,
		struct strays *out, struct error *err);
/*
 * Moves each to its path in the prefix. One that cannot go there, is a package's, or is the older
 * of two, is saved under STATE_REPLACED instead, with a warning. It goes on past a file that it
 * cannot move, and then fails. After a kill, finding again goes on from there.
 */
int strays_rescue(const struct strays *strays, const struct reporter *reporter, struct error *err);
