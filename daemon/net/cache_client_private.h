/* What the files of the cache's client share; private to them. */
#pragma once

#include "net/cache_client.h"

/* Tries a transfer once, with the user's token. Succeeds whatever the status. */
int cache_client_exchange(struct arena *arena, struct http *http, const char *path,
			  const struct transfer *transfer, struct response *out, struct error *err);
/*
 * Whether the answer says to ask upstream: the cache does not serve the URL, or could not get it.
 */
bool cache_client_points_upstream(const struct response *response);
/* Turns a status into an error, and returns -1. */
int cache_client_unexpected(struct http *http, int status, struct error *err);

/* Returns whether the URL, which has no credentials, may be sent to the cache; or -1. */
int cache_client_serves(struct http *http, const char *url, struct error *err);
/* Whether the cache, once it has said what it serves, claims a key of `trusted-keys`. */
bool cache_client_has_trusted_key(struct http *http);
