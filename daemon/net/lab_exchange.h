/* One request to the lab's cache, and the sense of its answer. For lab*.c only. */
#pragma once

#include "net/lab.h"

/* Adds the token to the transfer, and tries it once. Succeeds whatever the status. */
int lab_exchange(struct arena *arena, struct http *http, const char *path,
		 struct transfer *transfer, struct response *out, struct error *err);
/* Whether it is not the cache's business, or the cache could not get it either. */
bool lab_points_upstream(const struct response *response);
/* Turns a status into an error, and returns -1. */
int lab_unexpected(struct http *http, int status, struct error *err);

/* Returns whether the URL, which has no credentials, may be sent to the cache; or -1. */
int lab_serves(struct http *http, const char *url, struct error *err);
/* Whether it says that it signs with a key of `trusted-keys`. Only after lab_serves() gave 1. */
bool lab_has_trusted_key(struct http *http);

/* A receiver that wants nothing. */
int lab_begin_anything(void *context, const struct response *response, struct error *err);
int lab_drop(void *context, struct slice bytes, struct error *err);
