#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/memory.h"

bool slice_is(struct slice slice, const char *text)
{
	return slice.length == strlen(text) &&
	       (!slice.length || memcmp(slice.data, text, slice.length) == 0);
}

size_t slice_count(struct slice slice, char wanted)
{
	size_t count = 0;

	for (size_t i = 0; i < slice.length; i++)
		count += slice.data[i] == wanted;
	return count;
}

struct slice slice_trim(struct slice slice)
{
	while (slice.length && isspace((unsigned char)slice.data[0])) {
		slice.data++;
		slice.length--;
	}
	while (slice.length && isspace((unsigned char)slice.data[slice.length - 1]))
		slice.length--;
	return slice;
}

bool slice_next(struct slice *rest, char separator, struct slice *piece)
{
	const char *end;
	size_t used;

	if (!rest->length)
		return false;
	end = memchr(rest->data, separator, rest->length);
	*piece = (struct slice){rest->data, end ? (size_t)(end - rest->data) : rest->length};
	used = piece->length + (end != NULL);
	*rest = (struct slice){rest->data + used, rest->length - used};
	return true;
}

char *slice_dup(struct arena *arena, struct slice slice)
{
	return arena_strndup(arena, slice.data, slice.length);
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
	const size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_has_control(const char *text)
{
	while ((unsigned char)*text >= ' ' && *text != 0x7F)
		text++;
	return *text;
}

char *text_lower(struct arena *arena, const char *text)
{
	char *lower = slice_dup(arena, slice_of(text));

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return lower;
}

char *text_replace(struct arena *arena, const char *text, const char *from, const char *to)
{
	struct buffer result = {.arena = arena};

	buffer_add_replaced(&result, slice_of(text), from, to);
	return result.data;
}

const char *text_shell_word(struct arena *arena, const char *text)
{
	bool plain = *text;

	for (const char *c = text; *c; c++)
		plain = plain && (isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c));
	return plain ? text : arena_printf(arena, "'%s'", text_replace(arena, text, "'", "'\\''"));
}

size_t text_distance(const char *a, const char *b)
{
	enum {
		LONGEST = 63
	};
	const size_t rows = strlen(a), columns = strlen(b);
	size_t cost[LONGEST + 1][LONGEST + 1];

	if (rows > LONGEST || columns > LONGEST)
		return strcmp(a, b) == 0 ? 0 : rows + columns;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
	if (!buffer->data || buffer->length + length >= buffer->capacity) {
		char *larger;

		buffer->capacity = (buffer->length + length) * 2 + 32;
		larger = arena_alloc(buffer->arena, buffer->capacity, 1);
		buffer->data = memcpy(larger, buffer_text(buffer), buffer->length);
		memory_forbid(larger + buffer->length, buffer->capacity - buffer->length);
	}
	memory_allow(buffer->data + buffer->length, length + 1);
	if (length)
		memcpy(buffer->data + buffer->length, data, length);
	buffer->length += length;
	buffer->data[buffer->length] = '\0';
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_replaced(struct buffer *out, struct slice text, const char *from, const char *to)
{
	const char *next = text.data, *end = text.data + text.length, *found;

	while (*from && (found = memmem(next, (size_t)(end - next), from, strlen(from)))) {
		buffer_add(out, next, (size_t)(found - next));
		buffer_puts(out, to);
		next = found + strlen(from);
	}
	buffer_add(out, next, (size_t)(end - next));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_puts(buffer, arena_vprintf(buffer->arena, format, arguments));
	va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

struct slice buffer_slice(const struct buffer *buffer)
{
	return (struct slice){buffer_text(buffer), buffer->length};
}

bool strings_contain(const struct strings *list, const char *text)
{
	VEC_EACH(item, list)
		if (text_equal(*item, text))
			return true;
	return false;
}

void strings_add_once(struct arena *arena, struct strings *list, const char *text)
{
	if (!strings_contain(list, text))
		VEC_PUSH(arena, list, text);
}

void strings_set_variable(struct arena *arena, struct strings *variables, const char *entry)
{
	const size_t length = strcspn(entry, "=") + 1;

	VEC_EACH(old, variables) {
		if (strncmp(*old, entry, length) == 0) {
			*old = entry;
			return;
		}
	}
	VEC_PUSH(arena, variables, entry);
}

void strings_extend(struct arena *arena, struct strings *list, const struct strings *more)
{
	VEC_EACH(item, more)
		VEC_PUSH(arena, list, *item);
}

char *const *strings_to_argv(struct arena *arena, const struct strings *list)
{
	char **array = NEW_ARRAY(arena, char *, list->count + 1);

	return list->count ? memcpy(array, list->items, list->count * sizeof(*array)) : array;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
	VEC_SORT(list, compare_strings);
}

struct strings strings_split(struct arena *arena, const char *text, const char *separators)
{
	struct strings list = {0};

	while (*(text += strspn(text, separators))) {
		const size_t length = strcspn(text, separators);

		VEC_PUSH(arena, &list, arena_strndup(arena, text, length));
		text += length;
	}
	return list;
}

static const char *join(struct arena *arena, const struct strings *list, const char *separator,
			const char *last_separator)
{
	struct buffer joined = {.arena = arena};

	for (size_t i = 0; i < list->count; i++) {
		if (i)
			buffer_puts(&joined, i + 1 < list->count ? separator : last_separator);
		buffer_puts(&joined, list->items[i]);
	}
	return buffer_text(&joined);
}

const char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
	return join(arena, list, separator, separator);
}

const char *strings_in_words(struct arena *arena, const struct strings *list,
			     const char *conjunction)
{
	return join(arena, list, ", ", arena_printf(arena, " %s ", conjunction));
}
