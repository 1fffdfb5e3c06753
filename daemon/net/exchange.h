/* One request and its answer, with no retry and no redirect. For the net layer, git and S3. */
#pragma once

#include "net/session.h"
#include "net/transfer.h"

/* Each but OUTCOME_ANSWERED comes with an error. */
enum outcome {
	OUTCOME_ANSWERED,
	OUTCOME_NO_CONNECTION,
	OUTCOME_INTERRUPTED, /* cut or stalled: worth another try */
	OUTCOME_FAILED,
};

/* `url` has no user or password, and its host has been admitted. */
enum outcome exchange_remote(struct arena *arena, struct http *http, const char *url,
			     const struct transfer *transfer, struct response *out,
			     struct error *err);

/* How long a server may be silent. */
long exchange_stall_seconds(const struct transfer *transfer);

/* For a file: URL, which is answered as a plain web server would answer it. */
int exchange_local(struct arena *arena, const char *path, const struct transfer *transfer,
		   struct response *out, struct error *err);

/*
 * Tells a handle which certificate authorities to trust. Parsing the system's bundle costs each new
 * connection more than its handshake, whereas its folder is read on demand. So the bundle is left
 * out until `with_bundle` asks for it. Returns whether it was left out.
 */
bool request_options_trust(CURL *curl, const char *named_bundle, bool with_bundle);
/* Each is "Name: value". The handle points into the arena. */
void request_options_headers(struct arena *arena, CURL *curl, const struct strings *headers);
/* Sets up a whole request, and returns the same. The handle points into the arena. */
bool request_options_set(struct arena *arena, CURL *curl, struct http *http, const char *url,
			 const struct transfer *transfer);
