/*
 * Old setup.py files declare nothing, and import what they expect to find. A module becomes a
 * requirement of the build only through its row in the matrix.
 */
#pragma once

#include "db/matrix.h"
#include "lock/lock.h"
#include "project/package_info.h"

struct build_import {
	const struct strings *distributions; /* the first, unless the environment has another */
	const char *specifier;               /* the first one's versions that have it; "" for all */
};

struct build_imports VEC(struct build_import);

/*
 * What the source cannot be built without: what its setup.py imports under no condition, what an
 * earlier build was seen to lack, and Cython for a .pyx that comes without its C, or for any
 * with `regenerates_c`. Results live in the catalog's arena.
 */
int build_imports_list(struct catalog *catalog, const struct artifact *artifact,
		       const char *subdirectory, const struct package_info *project,
		       bool regenerates_c, struct build_imports *out, struct error *err);
