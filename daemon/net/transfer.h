/*
 * Streams one body to a receiver, through whatever redirects and retries it takes. Pages, ranges,
 * downloads and git are all fetched this way. A transfer belongs to one thread.
 */
#pragma once

#include <stdio.h>

#include "net/http.h"

enum http_status {
	HTTP_OK = 200,
	HTTP_PARTIAL = 206,
	HTTP_NOT_MODIFIED = 304,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_PROXY_UNAUTHORIZED = 407,
	HTTP_CONFLICT = 409,
	HTTP_GONE = 410,
	HTTP_TOO_LARGE = 413,
	HTTP_BAD_RANGE = 416,
	HTTP_MISDIRECTED = 421,
	HTTP_BAD_GATEWAY = 502,
	HTTP_GATEWAY_TIMEOUT = 504,
};

struct response {
	int status;
	const char *url; /* the one that answered, without credentials */
	bool is_signed;  /* its query had a signature, without which `url` may be refused */
	bool is_barred;  /* the proxy's rules forbid the host, so another try is of no use */
	const char *content_type, *etag, *last_modified, *location; /* NULL when absent */
	const char *challenge;                                      /* WWW-Authenticate, or NULL */
	int64_t offset;    /* of the body within the file */
	int64_t file_size; /* -1 when unknown */
	int64_t retry_after_seconds;
	/* What the lab's cache adds; NULL when absent. */
	const char *cache_state, *upstream_url, *lab_signature, *token_expired;
};

enum {
	/* From a receiver: end the transfer here, as a success. */
	TRANSFER_ENOUGH = 1
};

struct transfer {
	const char *url;
	bool compressible;      /* the body may travel compressed */
	struct strings headers; /* "Name: value" */
	/* That header's value, or NULL. It follows no redirect to another server. */
	const char *authorization;
	struct slice post;  /* makes it a POST, which must be safe to repeat */
	const char *method; /* in place of GET or POST; may be NULL */
	FILE *upload;       /* makes it a PUT of this file, which is not repeated */
	bool impatient;     /* the caller has another source, so a trickle counts as a stall */

	/* For the lab's cache. */
	bool cacheable, fresh, forbidden_is_absent;
	const char *sha256; /* that the receiver will check, or NULL */
	bool was_relayed;   /* set once the receiver has had bytes from there */

	/* The part to ask for. A receiver moves it along to have a retry resume. */
	int64_t offset;       /* negative for the last `length` bytes */
	int64_t length;       /* 0 for all the rest */
	const char *if_range; /* the validator of the bytes before `offset`, or NULL */

	/*
	 * The receiver, which is called for a 200 or 206 only. Each retry begins again. They return
	 * 0, TRANSFER_ENOUGH or -1. In a request of net/cache_client.h, either may be NULL.
	 */
	int (*begin)(void *context, const struct response *response, struct error *err);
	int (*receive)(void *context, struct slice bytes, struct error *err);
	void *context;
};

static inline bool response_has_body(const struct response *response)
{
	return response->status == HTTP_OK || response->status == HTTP_PARTIAL;
}

/* How servers that take no ranges, or not this one, answer a request for one. */
static inline bool response_declines_range(const struct response *response)
{
	const int status = response->status;

	return status == 400 || status == 405 || status == HTTP_BAD_RANGE || status == 501;
}

/* Succeeds once a server has given a final answer, whatever its status. */
int transfer_run(struct arena *arena, struct http *http, struct transfer *transfer,
		 struct response *out, struct error *err);

/* Turns a status that the caller cannot use into an error, and returns -1. */
int transfer_refused(const struct transfer *transfer, const struct response *response,
		     struct error *err);
