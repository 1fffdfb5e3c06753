/*
 * One request and its answer. A call has its connection's thread to itself, so a route may block.
 * A route sets the answer, or fails: call_refuse() turns the error's code into a status.
 */
#pragma once

#include <microhttpd.h>

#include "server/obtain.h"

enum {
	/* A connection that neither sends nor reads for this long is closed. */
	IDLE_SECONDS = 60
};

struct call {
	struct arena *arena;
	const struct lab *lab;
	struct MHD_Connection *connection;
	const char *method, *path; /* the path is decoded */
	const struct route *route;
	const char *rest; /* of the path, after the route's own part */
	const char *user; /* the token's name; NULL without a good one */
	int64_t started_ms;
	bool takes_chunks; /* without them, a cut body of unknown size looks whole */
	bool named_url;    /* only then may it hear upstream's, whose path can hold a token */
	const char *nonce; /* set where the answer is to be signed (signing.h) */

	/* The request's body, in the one that the route takes. */
	struct buffer document;
	struct intake upload;
	int64_t received;

	struct MHD_Response *response;
	unsigned status;
	const char *body_sha256; /* with a nonce, of a 200's or a 206's body */

	/* For the log and the counters. */
	int64_t body_bytes;
	enum provenance provenance;
	int64_t build_seconds;      /* when the body is a whole shared build; else -1 */
	const char *code, *problem; /* why it was refused or cut short */
};

/* These give NULL when absent. */
const char *call_header(const struct call *call, const char *name);
const char *call_argument(const struct call *call, const char *name);
bool call_is(const struct call *call, const char *method);

/* Sets `user`, from a bearer token or a basic password. */
int call_identify(struct call *call, struct error *err);
/* Starts the idle time anew, after a wait that was the server's and not the client's. */
void call_excuse_wait(const struct call *call);

/* Each of these sets the answer, and returns 0. The text must live as long as the call. */
int call_answer(struct call *call, unsigned status, const char *content_type, const char *text);
int call_answer_json(struct call *call, unsigned status, const cJSON *document);
void call_refuse(struct call *call, const struct error *why);
void call_add_header(const struct call *call, const char *name, const char *value);
void call_note_problem(struct call *call, const struct error *problem);

/* An object that says its format. */
NEVER_NULL cJSON *call_document(const struct call *call);

enum MHD_Result call_send(struct call *call);
/* Counts it, logs it and frees it. */
void call_end(struct call *call, bool completed);
