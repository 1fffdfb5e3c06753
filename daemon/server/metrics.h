/* What the server counts. The counts outlive a restart. Any thread may call. */
#pragma once

#include "server/server.h"

enum counter {
	COUNT_REQUESTS,
	COUNT_REFUSALS,
	COUNT_FAILURES,
	COUNT_HITS,
	COUNT_MISSES,
	COUNT_STALE,
	COUNT_SENT_BYTES,
	COUNT_SAVED_BYTES,
	COUNT_UPSTREAM_DOWNLOADS,
	COUNT_UPSTREAM_BYTES,
	COUNT_BUILDS_PUBLISHED,
	COUNT_BUILDS_SERVED,
	COUNT_SAVED_BUILD_SECONDS,
	COUNT_EVICTIONS,
	COUNT_BAD_HASHES,
	/* Not saved, and it falls too. */
	COUNT_OPEN_REQUESTS,
	COUNTERS,
};

int metrics_open(struct arena *arena, struct server *server, struct error *err);
int metrics_save(const struct server *server, struct error *err);

/* In Prometheus's text format. */
int metrics_write(const struct server *server, struct buffer *out, struct error *err);
