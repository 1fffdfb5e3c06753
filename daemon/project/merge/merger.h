/*
 * Private to merge/: the steps of project_merge_needs(). It first collects the needs of each
 * package, from the manifests, the documents, the project's own folders and its imports, in that
 * order. It then chooses which of each package's needs go into the request.
 */
#pragma once

#include "project/project.h"

struct merger {
	struct arena *arena;
	struct catalog *catalog;
	const struct matrix *matrix;
	struct project *project;
	const struct locked_set *earlier; /* or NULL */
	bool asks_sources;
	struct map own_imports; /* dotted names that the project's own extensions supply */
};

/* packages.c */

NEVER_NULL struct project_package *merger_package(struct merger *merger, const char *name);
/* Adds the need to its package, or to project->left_out if its source cannot be read. */
int merger_add(struct merger *merger, const struct project_need *need, struct error *err);
/* Whether one of them asks for the package, and does not only limit it. */
bool has_package_need(const struct parsed_needs *needs);

/* own_packages.c: the project itself, its other packages and its extensions. */
int merge_own_packages(struct merger *merger, struct error *err);

/* imports.c: packages for the code's imports, and bounds for the names that it uses. */
int merge_imports(struct merger *merger, struct error *err);
void merge_used_names(struct merger *merger);
