/* The steps of project_weigh(). Private to project/. */
#pragma once

#include "project/project.h"

struct weighing {
	struct arena *arena;
	struct catalog *catalog;
	const struct matrix *matrix;
	const struct name_tables *names;
	struct project *project;
	bool asks_sources;
	struct map own_imports; /* dotted names that the project's own packages and extensions
				   supply */
};

/* weigh.c */

NEVER_NULL struct project_package *weighing_package(struct weighing *weighing, const char *name);
/*
 * Adds the need to its package, which *out then is. It is NULL where the need's source cannot be
 * reached or read, which is noted as a gap.
 */
int weighing_add(struct weighing *weighing, const struct project_need *need,
		 struct project_package **out, struct error *err);

/* own_packages.c: the project itself, its other packages and its extensions. */
int weigh_own_packages(struct weighing *weighing, struct error *err);

/* imported.c: packages for the code's imports, and bounds for the names that it uses. */
int weigh_imports(struct weighing *weighing, struct error *err);
void weigh_used_names(struct weighing *weighing);
