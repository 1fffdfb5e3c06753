/* The leading numbers of a driver's, a toolkit's or a library's version. Private to compat/. */
#pragma once

#include <limits.h>
#include <string.h>

/* A solve calls it some 100,000 times, and strtol() would take a fifth of the time. */
static inline long dotted_major(const char *version)
{
	long number = 0;

	for (; *version >= '0' && *version <= '9' && number < INT_MAX / 10; version++)
		number = number * 10 + (*version - '0');
	return number;
}

static inline long dotted_minor(const char *version)
{
	const char *dot = strchr(version, '.');

	return dot ? dotted_major(dot + 1) : 0;
}

/* As strcmp(), with the patch level left out. */
static inline int dotted_compare_minors(const char *a, const char *b)
{
	if (dotted_major(a) != dotted_major(b))
		return dotted_major(a) < dotted_major(b) ? -1 : 1;
	return (dotted_minor(a) > dotted_minor(b)) - (dotted_minor(a) < dotted_minor(b));
}
