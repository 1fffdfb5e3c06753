/*
 * Memory by lifetime. Whatever an arena hands out is zeroed and lives until arena_free().
 * An arena belongs to one thread at a time.
 *
 * Allocation does not fail: input is bounded before it is read, and a job that still runs out of
 * memory ends its own process (base/memory.h), which the daemon outlives.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct arena;

NEVER_NULL struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* Has arena_free() call release(object), in reverse order of deferral. */
void arena_defer(struct arena *arena, void (*release)(void *), void *object);
/* Has `other` freed with the arena. */
void arena_adopt(struct arena *arena, struct arena *other);

NEVER_NULL void *arena_alloc(struct arena *arena, size_t count, size_t size);
NEVER_NULL void *arena_memdup(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
NEVER_NULL __attribute__((format(printf, 2, 0))) char *
arena_vprintf(struct arena *arena, const char *format, va_list arguments);

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

static inline void arena_cleanup(struct arena **arena)
{
	arena_free(*arena);
}

/* AUTO_ARENA struct arena *scratch = arena_new(); is freed when its block ends. */
#define AUTO_ARENA __attribute__((cleanup(arena_cleanup)))
