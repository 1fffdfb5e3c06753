#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sanitizer.h"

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
	FIRST_BLOCK_BYTES = 960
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
	size_t unused_bytes;
};

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

static void *add_block(struct arena *arena, size_t size)
{
	struct block *block = allocate(sizeof(*block) + size);

	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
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

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	const size_t alignment = alignof(max_align_t);
	size_t bytes;
	void *memory;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
		abort();
	if (bytes + 1 > BLOCK_BYTES / 4)
		return add_block(arena, bytes);
	bytes = (bytes + alignment - 1) / alignment * alignment;
	if (bytes >= arena->unused_bytes) {
		/*
		 * Most arenas are scratch for a few strings, and zeroing a whole block would cost
		 * more than they do.
		 */
		arena->unused_bytes = !arena->unused && bytes < FIRST_BLOCK_BYTES
					      ? FIRST_BLOCK_BYTES
					      : BLOCK_BYTES;
		arena->unused = add_block(arena, arena->unused_bytes);
	}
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
	va_list again;
	size_t size;
	char *text;

	va_copy(again, arguments);
	size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
	va_end(again);
	text = arena_alloc(arena, size, 1);
	if (size)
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
