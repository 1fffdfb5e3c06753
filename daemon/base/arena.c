#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/vec.h"

#if WITH_ASAN
/* A block for each allocation, so that the sanitizer sees every overrun. */
enum {
	BLOCK_BYTES = 0
};
#else
enum {
	BLOCK_BYTES = 64 * 1024
};
#endif

enum {
	FIRST_BLOCK_BYTES = 960,
	HUGE_PAGE_BYTES = 2 << 20,
	LARGE_ARENA_BYTES = 2 << 20,
};

struct block {
	struct block *next;
	max_align_t data[];
};

struct deferred {
	struct deferred *next;
	void (*release)(void *);
	void *object;
};

struct arena {
	struct block *blocks;
	struct deferred *deferred;
	char *unused;
	size_t unused_bytes, total_bytes;
};

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		memory_exhausted();
	return memory;
}

static void *adopt(struct arena *arena, struct block *block)
{
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

static void *add_block(struct arena *arena, size_t size)
{
	arena->total_bytes += size;
	return adopt(arena, allocate(sizeof(struct block) + size));
}

/*
 * A huge page costs one page fault in place of 512, where the kernel grants it. With small pages,
 * faults take half the time of a large solve.
 */
static void *add_huge_block(struct arena *arena)
{
	void *memory = aligned_alloc(HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);

	if (!memory)
		memory_exhausted();
	madvise(memory, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return adopt(arena, memset(memory, 0, HUGE_PAGE_BYTES));
}

static bool is_large(const struct arena *arena)
{
	return BLOCK_BYTES && arena->total_bytes > LARGE_ARENA_BYTES;
}

/* Blocks grow with the arena, since most arenas hold a few strings and there may be thousands. */
static void refill(struct arena *arena, size_t needed)
{
	size_t size = FIRST_BLOCK_BYTES;

	if (is_large(arena)) {
		arena->unused = add_huge_block(arena);
		arena->unused_bytes = HUGE_PAGE_BYTES - sizeof(struct block);
		return;
	}
	while (size <= needed || (size <= arena->total_bytes && size * 2 <= BLOCK_BYTES))
		size *= 2;
	arena->unused = add_block(arena, size);
	arena->unused_bytes = size;
}

struct arena *arena_new(void)
{
	return allocate(sizeof(struct arena));
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	for (struct deferred *entry = arena->deferred; entry; entry = entry->next)
		entry->release(entry->object);
	while (arena->blocks) {
		struct block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	free(arena);
}

void arena_defer(struct arena *arena, void (*release)(void *), void *object)
{
	struct deferred *entry = NEW(arena, struct deferred);

	*entry = (struct deferred){arena->deferred, release, object};
	arena->deferred = entry;
}

static void free_adopted(void *arena)
{
	arena_free(arena);
}

void arena_adopt(struct arena *arena, struct arena *other)
{
	arena_defer(arena, free_adopted, other);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	const size_t alignment = alignof(max_align_t);
	size_t bytes;
	void *memory;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
		memory_exhausted();
	if (bytes + 1 > (is_large(arena) ? HUGE_PAGE_BYTES : BLOCK_BYTES) / 4)
		return add_block(arena, bytes);
	bytes = (bytes + alignment - 1) / alignment * alignment;
	if (bytes >= arena->unused_bytes)
		refill(arena, bytes);
	memory = arena->unused;
	arena->unused += bytes;
	arena->unused_bytes -= bytes;
	return memory;
}

void *arena_memdup(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1, 1);

	return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	char start[256], *text;
	va_list again;
	size_t size;

	va_copy(again, arguments);
	size = (size_t)vsnprintf(start, sizeof(start), format, again) + 1;
	va_end(again);
	if (size <= sizeof(start))
		return arena_memdup(arena, start, size);
	text = arena_alloc(arena, size, 1);
	vsnprintf(text, size, format, arguments);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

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
