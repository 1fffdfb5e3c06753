/*
 * What people and `pip freeze` write into a project's files that no installer can use as it stands:
 * mistaken names, packages of other systems, and folders that conda once built in.
 */
#pragma once

#include "base/events.h"
#include "db/names.h"
#include "project/needs.h"

/* Something that a project asks for, and that envd cannot supply. */
struct project_gap {
	const char *name, *origin;
	const char *advice; /* why not, and what to do, in sentences */
};

struct project_gaps VEC(struct project_gap);

/*
 * Mends or drops the needs that came from files, with a warning for each kind of fault. A name
 * whose package on the index is not the one meant is dropped too, and listed in *refused.
 */
int needs_mend(struct arena *arena, const struct matrix *matrix, const struct reporter *reporter,
	       struct project_needs *needs, struct project_gaps *refused, struct error *err);
