/* conda's match specs, as needs for Python packages, an interpreter and a CUDA. */
#pragma once

#include "db/matrix.h"
#include "project/needs.h"
#include "sources/catalog.h"

/*
 * Replaces each NEED_CONDA, in place, by what it means, with the same origin and strength. What pip
 * was to install from the same file has the last word. What has no meaning here is added to
 * needs->unmet, unless it is optional. With a NULL catalog, no channel is asked about a name.
 */
int conda_terms_translate(struct arena *arena, const struct matrix *matrix, struct catalog *catalog,
			  struct project_needs *needs, struct error *err);
