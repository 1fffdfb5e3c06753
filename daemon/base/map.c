#include "base/map.h"

#include <stdint.h>
#include <string.h>

struct map_slot {
	const char *key;
	const void *value;
	uint64_t hash;
};

/* Multiplying mixes only upwards, so the top half is folded down. */
static uint64_t mix(uint64_t value)
{
	value *= 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

static uint64_t hash_of(const char *key)
{
	uint64_t hash = 0, word;
	size_t left = strlen(key);

	for (; left >= sizeof(word); key += sizeof(word), left -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; left; left--)
		word = word << 8 | (unsigned char)*key++;
	return mix(mix(hash ^ word));
}

/* The capacity is a power of two. */
static struct map_slot *find_slot(const struct map *map, const char *key, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		struct map_slot *slot = &map->slots[at & (map->capacity - 1)];

		if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
			return slot;
	}
}

static void grow(struct arena *arena, struct map *map)
{
	struct map larger = {.count = map->count,
			     .capacity = map->capacity ? map->capacity * 2 : 16};

	larger.slots = NEW_ARRAY(arena, struct map_slot, larger.capacity);
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].key)
			*find_slot(&larger, map->slots[i].key, map->slots[i].hash) = map->slots[i];
	*map = larger;
}

void *map_get(const struct map *map, const char *key)
{
	return map->capacity ? (void *)find_slot(map, key, hash_of(key))->value : NULL;
}

void map_put(struct arena *arena, struct map *map, const char *key, const void *value)
{
	const uint64_t hash = hash_of(key);
	struct map_slot *slot;

	if (map->count * 2 >= map->capacity)
		grow(arena, map);
	slot = find_slot(map, key, hash);
	map->count += !slot->key;
	*slot = (struct map_slot){key, value, hash};
}

void *map_entry(struct arena *arena, struct map *map, const char *key, size_t size)
{
	void *value = map_get(map, key);

	if (!value)
		map_put(arena, map, key, value = arena_alloc(arena, 1, size));
	return value;
}

bool map_add_key(struct arena *arena, struct map *map, const char *key)
{
	if (map_get(map, key))
		return false;
	map_put(arena, map, key, key);
	return true;
}
