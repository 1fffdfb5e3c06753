/* The steps of project_weigh(). Private to project/. */
#pragma once

#include "project/project.h"

struct merger {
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

NEVER_NULL struct project_package *merger_package(struct merger *merger, const char *name);
/*
 * Adds the need to its package, which *out then is. It is NULL where the need's source cannot be
 * reached or read, which is noted as a gap.
 */
int merger_add(struct merger *merger, const struct project_need *need, struct error *err);

/* own_packages.c: the project itself, its other packages and its extensions. */
int merge_own_packages(struct merger *merger, struct error *err);

/* imported.c: packages for the code's imports, and bounds for the names that it uses. */
int merge_imports(struct merger *merger, struct error *err);
void merge_used_names(struct merger *merger);
