/*
 * The match specs of conda's `depends` and `constrains`. A parsed spec lives as long as its arena
 * and never changes. Matching allocates nothing.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "formats/conda/conda_version.h"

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
