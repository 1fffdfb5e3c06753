/* A progress meter that many threads add bytes to. A NULL meter counts nothing. */
#pragma once

#include <stdatomic.h>

#include "base/events.h"

struct meter {
	const struct reporter *reporter;
	const char *label;
	_Atomic int64_t total, done, reported_at; /* bytes, bytes and milliseconds */
	atomic_size_t unknown_sizes;              /* the total is not shown while it lacks any */
};

void meter_add(struct meter *meter, int64_t bytes);
/* Ends the report, if it began. Nothing may be added afterwards. */
void meter_finish(struct meter *meter);
