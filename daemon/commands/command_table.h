/*
 * The commands. A request is what the client made of its arguments:
 *
 *	{"command": "install", "operands": ["torch"], "options": {"gpu": ["3090"]},
 *	 "detection": {...}}
 *
 * with options keyed by long flag name. The result is the object that --json prints.
 */
#pragma once

#include "base/events.h"
#include "base/json.h"

/* Runs in this process's folder and environment. The reporter is called by one thread at a time. */
NEVER_NULL cJSON *commands_run(struct arena *arena, const cJSON *request,
			       const struct reporter *reporter, enum status *status);
/*
 * `envd serve`. With no operands it runs the lab's server until a signal stops it, and calls the
 * reporter from any thread. With some, it administers a server's root and adds to the result.
 */
int commands_serve(const cJSON *options, const struct strings *operands,
		   const struct reporter *reporter, cJSON *result, struct error *err);
/* A failure, or with NULL an empty success. */
NEVER_NULL cJSON *commands_result(struct arena *arena, const struct error *err);

/*
 * What every job would otherwise do first. The daemon does it once, and its jobs inherit it. It
 * starts no thread and leaves no file open, so that the caller may fork afterwards.
 */
void commands_warm_up(void);
