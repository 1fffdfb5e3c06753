/* Strings: slices for parsers, a growing buffer, lists of strings, and small predicates. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/vec.h"

/* Bytes that someone else owns. Not NUL-terminated unless the function that made it says so. */
struct slice {
	const char *data;
	size_t length;
};

static inline struct slice slice_of(const char *text)
{
	return (struct slice){text, strlen(text)};
}

/* Takes from the front of *rest as much as it has, up to `most` bytes. */
static inline struct slice slice_take(struct slice *rest, size_t most)
{
	const struct slice front = {rest->data, rest->length < most ? rest->length : most};

	*rest = (struct slice){rest->data + front.length, rest->length - front.length};
	return front;
}

bool slice_is(struct slice slice, const char *text);
size_t slice_count(struct slice slice, char wanted);
struct slice slice_trim(struct slice slice);
/* Moves the piece before the next separator from *rest to *piece; false once *rest is empty. */
bool slice_next(struct slice *rest, char separator, struct slice *piece);
NEVER_NULL char *slice_dup(struct arena *arena, struct slice slice);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Whether it has one of ASCII's control characters. */
bool text_has_control(const char *text);
NEVER_NULL char *text_lower(struct arena *arena, const char *text);
NEVER_NULL char *text_replace(struct arena *arena, const char *text, const char *from,
			      const char *to);
/* The text as one word of a POSIX shell, quoted only where it has to be. */
NEVER_NULL const char *text_shell_word(struct arena *arena, const char *text);
/* Insertions, deletions, changes and swaps that turn a into b: for "did you mean". */
size_t text_distance(const char *a, const char *b);

/* Start with `struct buffer b = {.arena = arena}`. */
struct buffer {
	struct arena *arena;
	char *data;
	size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const void *data, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
/* Adds the text with `to` for each `from`. */
void buffer_add_replaced(struct buffer *out, struct slice text, const char *from, const char *to);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* What the buffer holds, NUL-terminated; "" when empty. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
struct slice buffer_slice(const struct buffer *buffer);

struct strings VEC(const char *);

bool strings_contain(const struct strings *list, const char *text);
/* Adds the text, which it does not copy, unless the list has it. */
void strings_add_once(struct arena *arena, struct strings *list, const char *text);
/* For a list of "NAME=VALUE": adds one, in place of any that has its name. */
void strings_set_variable(struct arena *arena, struct strings *variables, const char *entry);
void strings_extend(struct arena *arena, struct strings *list, const struct strings *more);
void strings_sort(struct strings *list);
/* The same strings in an array that ends with NULL, as execve() takes them. */
NEVER_NULL char *const *strings_to_argv(struct arena *arena, const struct strings *list);
/* Splits at any of the separators, and drops empty pieces. */
struct strings strings_split(struct arena *arena, const char *text, const char *separators);
NEVER_NULL const char *strings_join(struct arena *arena, const struct strings *list,
				    const char *separator);
/* "a", "a and b", "a, b and c". */
NEVER_NULL const char *strings_in_words(struct arena *arena, const struct strings *list,
					const char *conjunction);
