/* Points in time, as seconds since 1970. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/*
 * Reads RFC 3339, where a time with no zone is UTC. A date alone means the end of that day in UTC.
 * Gives 0 for NULL and for anything else.
 */
int64_t timestamp_parse(const char *text);
/* YYYY-MM-DD, in UTC. */
NEVER_NULL const char *timestamp_date(struct arena *arena, int64_t seconds);
