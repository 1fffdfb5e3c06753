/*
 * One client's HTTP request, and the response to it. A request has its connection's thread to
 * itself, so a route may block. A route either sets the response or fails, and respond_error() then
 * turns the error's cause into an HTTP status.
 */
#pragma once

#include <microhttpd.h>

#include "server/content_cache.h"

enum {
	/* A connection that neither sends nor reads for this long is closed. */
	IDLE_SECONDS = 60
};

struct client_request {
	struct arena *arena;
	const struct server *server;
	struct MHD_Connection *connection;
	const char *method, *path; /* the path is decoded */
	const struct route *route;
	const char *rest;      /* of the path, after the route's own part */
	const char *user;      /* the token's name; NULL without a good one */
	int64_t token_expired; /* when, if the token that it offers has; else 0 */
	int64_t started_ms;
	bool takes_chunks;  /* else a cut body of unknown size would look whole */
	bool named_url;     /* only then is it told upstream's URL, which can hold a token */
	bool ignores_range; /* its Range header is answered with the whole file */
	const char *nonce;  /* set where the answer is to be signed */

	/* The request's body is in one of these two, as the route's `body` says. */
	struct buffer document;
	struct blob_writer upload;
	int64_t received;

	struct MHD_Response *response;
	unsigned status;
	const char *body_sha256; /* with a nonce, of a 200's or a 206's body */

	/* For the log and the counters. */
	int64_t body_bytes;
	enum cache_status cache_status;
	int64_t build_seconds; /* when the body is a whole shared build; else -1 */
	enum cause cause;      /* why it was refused or cut short */
	const char *problem;   /* the same in words */
};

/* These give NULL when absent. */
const char *request_header(const struct client_request *request, const char *name);
const char *request_argument(const struct client_request *request, const char *name);
bool request_is(const struct client_request *request, const char *method);
/* For "Cache-Control: no-cache". pip's "max-age=0" is on all its requests, and does not count. */
bool request_wants_revalidation(const struct client_request *request);

/* A bearer token or a basic password; NULL when there is neither. */
const char *request_token(const struct client_request *request);
/* Starts the idle time anew, after a wait that was the server's and not the client's. */
void request_restart_timeout(const struct client_request *request);

/* Each of these sets the response, and returns 0. The text must live as long as the request. */
int respond(struct client_request *request, unsigned status, const char *content_type,
	    const char *text);
int respond_json(struct client_request *request, unsigned status, const cJSON *document);
void respond_error(struct client_request *request, const struct error *why);
void response_add_header(const struct client_request *request, const char *name, const char *value);
void request_note_problem(struct client_request *request, const struct error *problem);

/* A JSON object that has only its "format" so far. */
NEVER_NULL cJSON *new_document(const struct client_request *request);

enum MHD_Result response_send(struct client_request *request);
/* Counts it, logs it and frees it. */
void request_end(struct client_request *request, bool completed);

/* send.c: responses with content, which honour ranges and validators and may still be arriving. */

int send_cached(struct client_request *request, struct cached *cached, struct error *err);
/* Returns 1, or 0 with no answer set if neither the blob store nor the bucket has it. */
int send_blob(struct client_request *request, const char *sha256, struct error *err);
int send_wanted(struct client_request *request, const struct wanted *wanted, struct error *err);
/*
 * The same, but of a file that is not stored only the range asked for is fetched: a
 * resolver reads the ends of many wheels, of gigabytes each, to install one.
 */
int send_wanted_or_part(struct client_request *request, const struct wanted *wanted,
			struct error *err);
