/* Tells libcurl what to ask for, and by which route. For exchange.c and S3 only. */
#pragma once

#include "net/session.h"
#include "net/transfer.h"

/* What the handle points to lives as long as the arena. */
void request_options_set(struct arena *arena, CURL *curl, struct http *http, const char *url,
			 const struct transfer *transfer);

/*
 * Parsing the system's bundle of certificates costs each new connection more than its handshake,
 * whereas its folder is read on demand. So the bundle is left out until `with_bundle` asks for it.
 * Returns whether it was left out.
 */
bool request_options_trust(CURL *curl, const struct settings *settings, bool with_bundle);
/* The same for one transfer of a job, which may go by conda's settings. */
bool request_options_trust_for(CURL *curl, struct http *http, const struct transfer *transfer);
