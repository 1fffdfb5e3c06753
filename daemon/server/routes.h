/* The server's paths. Each function answers a call, or fails as call.h describes. */
#pragma once

#include "server/call.h"

enum body_kind {
	BODY_NONE,
	BODY_DOCUMENT, /* in the call's `document` */
	BODY_FILE,     /* in the call's `upload` */
};

enum audience {
	FOR_ANYONE,
	FOR_READERS, /* which takes a token only with --private */
	FOR_WRITERS,
};

struct route {
	const char *method; /* GET takes in HEAD */
	const char *path;   /* with a final '*' for all that starts so */
	int (*answer)(struct call *call, struct error *err);
	enum audience audience;
	enum body_kind body;
};

/* Sets the call's route, and checks its path and its token. */
int routes_admit(struct call *call, struct error *err);

/* route_upstream.c */
int route_fetch(struct call *call, struct error *err);
int route_sources(struct call *call, struct error *err);
int route_links(struct call *call, struct error *err);
int route_conda(struct call *call, struct error *err);
int route_git(struct call *call, struct error *err);
/* route_index.c */
int route_simple(struct call *call, struct error *err);
int route_torch(struct call *call, struct error *err);
/* route_shared.c */
int route_get_blob(struct call *call, struct error *err);
int route_put_blob(struct call *call, struct error *err);
int route_get_build(struct call *call, struct error *err);
int route_put_build(struct call *call, struct error *err);
int route_get_pins(struct call *call, struct error *err);
int route_set_pin(struct call *call, struct error *err);
int route_lab(struct call *call, struct error *err);
/* status_page.c */
int route_status(struct call *call, struct error *err);

/* The key of the resource that holds a commit's pack; NULL unless it is 40 hex digits. */
const char *commit_key(struct arena *arena, const char *commit);
/* Adds "pins" to the document. */
int pins_to_json(struct arena *arena, const struct lab *lab, cJSON *document, struct error *err);
