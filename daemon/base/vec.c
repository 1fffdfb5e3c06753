#include "base/vec.h"

#include <string.h>

#include "base/memory.h"

void *vec_reserve(struct arena *arena, void *items, size_t count, size_t *capacity,
		  size_t item_size)
{
	const size_t used = count * item_size;

	if (count >= *capacity) {
		void *larger;

		*capacity = count < 4 ? 4 : count * 2;
		larger = arena_alloc(arena, *capacity, item_size);
		items = count ? memcpy(larger, items, used) : larger;
		memory_forbid((char *)items + used, *capacity * item_size - used);
	}
	memory_allow((char *)items + used, item_size);
	return items;
}
