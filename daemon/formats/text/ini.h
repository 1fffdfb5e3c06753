/* INI files as Python's configparser reads them: entry_points.txt, pip.conf, setup.cfg. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Case is kept. The lines of a continued value are trimmed, and joined by '\n'. */
struct ini_entry {
	const char *section, *key, *value;
	struct VEC(size_t) lines; /* where in the file each line of the value stands */
};

/* In the file's order; lives as long as the arena. */
struct ini VEC(struct ini_entry);

/* A key ends at the first of `delimiters`: "=" for entry points, "=:" for configuration. */
int ini_parse(struct arena *arena, struct slice bytes, const char *delimiters, struct ini *out,
	      struct error *err);
/* The last value given, or NULL. As in pip, keys match in either case, and '_' matches '-'. */
const char *ini_get(const struct ini *ini, const char *section, const char *key);
/* The entry that has that value. */
const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key);
