/* Steps that parsers share. Each moves a cursor along NUL-terminated text. */
#pragma once

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACES " \t\r\n\f\v"

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_alnum(char c)
{
	return isalnum((unsigned char)c);
}

static inline bool is_space(char c)
{
	return isspace((unsigned char)c);
}

static inline char to_lower(char c)
{
	return (char)tolower((unsigned char)c);
}

/* Unlike strchr(), false for the terminator. */
static inline bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* -1, 0 or 1. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){start, (size_t)(end - start)};
}

static inline bool slice_is_any_case(struct slice slice, const char *text)
{
	return slice.length == strlen(text) && strncasecmp(slice.data, text, slice.length) == 0;
}

static inline void scan_spaces(const char **at)
{
	while (is_space(**at))
		++*at;
}

/* Steps over the text, if it comes next. */
static inline bool scan_text(const char **at, const char *text)
{
	const size_t length = strlen(text);

	if (strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

/* The run of characters that are in the set. */
static inline struct slice scan_while(const char **at, const char *set)
{
	const struct slice run = {*at, strspn(*at, set)};

	*at += run.length;
	return run;
}

/* The run of characters that are not in the set. */
static inline struct slice scan_until(const char **at, const char *set)
{
	const struct slice run = {*at, strcspn(*at, set)};

	*at += run.length;
	return run;
}
