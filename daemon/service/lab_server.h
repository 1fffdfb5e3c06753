/* `envd serve`, which works in the client's own process and never in the daemon. */
#pragma once

#include "base/events.h"
#include "base/json.h"

/*
 * With no operands, is the lab's server until a signal stops it; with some, administers one. The
 * reporter is called from any thread. An administrator's warnings go into the result too.
 */
int service_lab_server(const cJSON *options, const struct strings *operands,
		       const struct reporter *reporter, cJSON *result, struct error *err);
