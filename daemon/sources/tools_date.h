/*
 * The day whose build tools a source is built with. A date is "YYYY-MM-DD", and NULL stands for
 * today's tools. One that is on trial holds for this command only; one that has worked is kept.
 */
#pragma once

#include "sources/learned.h"

/* What the date is a fact about: a source, as it is built for one minor version of Python. */
struct learned_key tools_date_key(const struct artifact *artifact, const char *subdirectory,
				  const char *python);

/* The date on trial; else `locked`, which is an earlier lock's; else the one that has worked. */
const char *tools_date_choose(struct catalog *catalog, struct learned_key key, const char *locked);
/* Has the next plans of this command take this date. */
void tools_date_try(struct catalog *catalog, struct learned_key key, const char *date);
/* The build has worked with this date. Unless that was on trial, nothing is kept. */
void tools_date_confirm(struct catalog *catalog, struct learned_key key, const char *date);

/*
 * The day on which a source was published: its upload to an index, else the newest time in its
 * archive, or that of its commit. NULL for a folder, and where none of those is known.
 */
const char *source_date(struct catalog *catalog, const char *name, const struct artifact *artifact);
