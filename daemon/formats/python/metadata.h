/* A distribution's core metadata: METADATA or PKG-INFO. Results live as long as the arena. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Values are as written, except where noted. */
struct metadata {
	const char *metadata_version; /* "" when absent */
	const char *name, *version;
	const char *requires_python; /* NULL when absent */
	struct strings requires_dist;
	struct strings provides_extra; /* normalised */
	struct strings dynamic;        /* in lower case: "requires-dist" */
};

/* Fails if Name or Version is missing. */
int metadata_parse(struct arena *arena, struct slice text, struct metadata *out, struct error *err);
/* The first value of any field in a file of this form, such as WHEEL's Root-Is-Purelib; or NULL. */
const char *metadata_field(struct arena *arena, struct slice text, const char *field);
/*
 * Adds an egg-info's requires.txt to requires_dist, as PEP 508, and to provides_extra. That file is
 * only a hint, so one of absurd size adds nothing.
 */
void metadata_add_egg_requires(struct arena *arena, struct slice text, struct metadata *metadata);
