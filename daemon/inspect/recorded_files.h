/*
 * The files that an environment's installers say they put there: each distribution's RECORD, and
 * conda's records. What is damaged or missing lists nothing. Results live in the arena.
 */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "inspect/environment.h"

struct recorded_file {
	const char *path; /* absolute */
	const struct recorded_package *package;
	const char *hash; /* as RECORD spells it, or conda's hex; "" when there is none */
	int64_t size;     /* -1 when unknown */
	const struct recorded_file *earlier; /* an earlier package's claim to the same path */
};

struct recorded_package {
	const char *name;
	const struct distribution *distribution; /* NULL for one of conda's records */
	int64_t installed;                       /* when its list was written, by mtime_of() */
	struct VEC(const struct recorded_file *) files;
};

struct recorded_files {
	struct VEC(const struct recorded_package *) packages;
	struct map files; /* by path: the last claim, so a distribution's before conda's */
};

void recorded_files_read(struct arena *arena, const struct environment *environment,
			 struct recorded_files *out);
