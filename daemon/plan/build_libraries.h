/*
 * Sources include the headers of libraries that they expect a system to have. Those that a build's
 * compiler lacks come from conda-forge, by the matrix's header_packages. Private to plan/.
 */
#pragma once

#include "plan/graph.h"

/* Fills in the build's `libraries`. `earlier` is the last lock's build of that source, or NULL. */
int build_libraries_plan(struct graph *graph, const struct locked_set *set,
			 const struct locked_package *package, const struct locked_build *earlier,
			 struct error *err);
