/*
 * A hash table from strings to pointers, in an arena. A zeroed map is empty. Keys are not copied.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

/* NULL when the key is absent. */
void *map_get(const struct map *map, const char *key);
void map_put(struct arena *arena, struct map *map, const char *key, const void *value);
/* The value of the key, which is made of `size` zero bytes if the key is new. */
NEVER_NULL void *map_entry(struct arena *arena, struct map *map, const char *key, size_t size);
/* For a map that serves as a set: adds the key as its own value. False if it was there already. */
bool map_add_key(struct arena *arena, struct map *map, const char *key);
