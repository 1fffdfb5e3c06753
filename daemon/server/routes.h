/* The server's paths. Each function answers a request, or fails as client_request.h describes. */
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
