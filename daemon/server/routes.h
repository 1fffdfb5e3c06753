/*
 * The server's paths. Each function answers a request, or fails as client_request.h describes.
 * Released clients and other installers rely on all of this.
 *
 *	/simple/			the Python indexes as one (PEP 503, 658 and 691)
 *	/torch/VARIANT/			PyTorch's index for cu113, cpu and so on, in the same form
 *	/conda/				the conda channel
 *	/fetch?url=URL[&sha256=HASH]	upstream's bytes; Envd-Url has the address after redirects
 *	/sources			the keys in force, and digests of the sources that it serves
 *	/links/DIGITS[?file=NAME]	those digests of its pages' links that start with DIGITS
 *	/git/COMMIT?url=URL		a commit and its history, as a packfile
 *	/blobs/SHA256			a stored file
 *	/builds/KEY			a build's record, which is put after its blob
 *	/pins, /pins/NAME		the hashes and commits that eviction spares
 *	/lab				keys in force, revoked keys, and the name of the token
 *
 * A URL may hold a token, so a client compares the digests before it sends one. Files and pages
 * take Range, If-Range and If-None-Match, and say "Envd-Cache: hit", "miss" or "stale". Upstream's
 * 403, 404 and 410 are passed on. The server's own refusals are JSON with a format, a code and a
 * message. A /fetch with Envd-Nonce and no hash is answered with an Envd-Signature by each key in
 * force (formats/envd/lab_protocol.h), or with 202 while the body is still arriving.
 */
#pragma once

#include "server/client_request.h"

enum body_kind {
	BODY_NONE,
	BODY_DOCUMENT, /* in the request's `document` */
	BODY_FILE,     /* in the request's `upload` */
};

enum audience {
	FOR_ANYONE,
	FOR_READERS, /* which takes a token only with --private */
	FOR_WRITERS,
};

struct route {
	const char *method; /* GET includes HEAD */
	const char *path;   /* with a final '*' for all that starts so */
	int (*answer)(struct client_request *request, struct error *err);
	enum audience audience;
	enum body_kind body;
};

/* Sets the request's route, and checks its path and its token. */
int routes_admit(struct client_request *request, struct error *err);

/* route_upstream.c */
int route_fetch(struct client_request *request, struct error *err);
int route_sources(struct client_request *request, struct error *err);
int route_links(struct client_request *request, struct error *err);
int route_conda(struct client_request *request, struct error *err);
int route_git(struct client_request *request, struct error *err);
/* route_index.c */
int route_simple(struct client_request *request, struct error *err);
int route_torch(struct client_request *request, struct error *err);
/* route_shared.c */
int route_get_blob(struct client_request *request, struct error *err);
int route_put_blob(struct client_request *request, struct error *err);
int route_get_build(struct client_request *request, struct error *err);
int route_put_build(struct client_request *request, struct error *err);
int route_get_pins(struct client_request *request, struct error *err);
int route_set_pin(struct client_request *request, struct error *err);
int route_lab(struct client_request *request, struct error *err);
/* status_page.c */
int route_status(struct client_request *request, struct error *err);

/* The key of the resource that holds a commit's pack; NULL unless it is 40 hex digits. */
const char *commit_key(struct arena *arena, const char *commit);
/* Adds "pins" to the document. */
int pins_to_json(struct arena *arena, const struct server *server, cJSON *document,
		 struct error *err);
