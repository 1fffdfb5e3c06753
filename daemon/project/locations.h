/* Needs that are paths or URLs, in the form that a request keeps. */
#pragma once

#include "formats/python/requirement.h"
#include "project/needs.h"
#include "sources/catalog.h"

/* A lock is used from other folders, so a path in it is a file: URL. */
NEVER_NULL const char *location_lasting(struct arena *arena, const char *location);
/* Whether the need is a bare path or URL, so that only its source can tell its name. */
bool need_is_unnamed(const struct project_need *need);
/* Parses a package's need. A path or URL becomes "NAME @ URL", for which its source may be read. */
int need_parse(struct catalog *catalog, const struct project_need *need, struct requirement *out,
	       struct error *err);
/* "NAME[EXTRAS]", then `middle`, then the requirement's marker. */
NEVER_NULL const char *requirement_rewrite(struct arena *arena,
					   const struct requirement *requirement, const char *name,
					   const char *middle);
