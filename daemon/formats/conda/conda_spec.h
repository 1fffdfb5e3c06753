/*
 * conda's versions, and the match specs of its `depends` and `constrains`. A parsed spec lives as
 * long as its arena and never changes. Matching allocates nothing.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct conda_spec {
	const char *text; /* as written, trimmed */
	const char *name;
	const struct conda_range *versions; /* NULL for any */
	const char *build;                  /* may hold '*'; NULL for any */
};

/* Takes "NAME [VERSIONS [BUILD]]" and "NAME=VERSION[=BUILD]". */
int conda_spec_parse(struct arena *arena, const char *text, struct conda_spec *out,
		     struct error *err);
/* The name is not compared. */
bool conda_spec_match(const struct conda_spec *spec, const char *version, const char *build);

/*
 * The records of repodata's revision 3 write specs with brackets (CEP 48).
 *
 * Turns NAME[version=">=1",build="py*"] into "NAME >=1 py*", and gives NULL where its condition is
 * another system. Text that the plain form cannot say is returned as it is, and fails to parse.
 */
const char *conda_spec_without_brackets(struct arena *arena, const char *text);

/* conda_version.c orders versions straight from their text, and allocates nothing. */

/* Negative, zero or positive, as strcmp(). Any text has a place in the order. */
int conda_version_compare(const char *a, const char *b);
/* Whether the version is one of "PREFIX.*": 1.2 and 1.2.3 start with 1.2, but 1.20 does not. */
bool conda_version_starts(const char *version, const char *prefix);
