/* The packages that pip or another installer has added to a prefix, replaced or removed. */
#pragma once

#include "base/events.h"
#include "base/json.h"

#define OUTSIDE_CHANGES_ADVICE                                                                     \
	"'envd install NAME' puts a package into the lock, and 'envd sync' restores the locked "   \
	"ones."

struct outside_change {
	const char *name;
	const char *from; /* the version that envd installed; NULL for a package that was added */
	const char *to;   /* the one that is there, or "" if it does not say; NULL if none is */
};

struct outside_changes VEC(struct outside_change);

struct state;

/* Sorted by name, and in the arena. A folder that is not a readable prefix of envd's has none. */
struct outside_changes outside_changes_find(struct arena *arena, const char *prefix);
/* The same within this layer, where the prefix's state has been read already. */
struct outside_changes outside_changes_of_state(struct arena *arena, const char *prefix,
						const struct state *state);

/* The warning "outside-changes", if there are any. `next_step` is a sentence that ends it. */
void outside_changes_warn(struct arena *arena, const struct outside_changes *changes,
			  const char *next_step, const struct reporter *reporter);
/* Adds the list "outside_changes", with "name", "from" and "to" for each. */
void outside_changes_to_json(const struct outside_changes *changes, cJSON *object);
