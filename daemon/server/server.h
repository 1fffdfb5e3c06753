/* The lab cache. Options are keyed by long flag name, as a job's are. */
#pragma once

#include "base/events.h"
#include "base/json.h"

/*
 * Serves until SIGINT or SIGTERM, and then lets transfers finish for a while. The process must have
 * no other thread. The reporter is called from any thread.
 */
int server_run(struct arena *arena, const cJSON *options, const struct reporter *reporter,
	       struct error *err);

/* `token`, `key` or `pin` and the words after it. It works beside a running server. */
int server_administer(struct arena *arena, const cJSON *options, const struct strings *words,
		      const struct reporter *reporter, cJSON *result, struct error *err);
