/*
 * What a job's transfers share: idle connections, credentials, and what is known of each server.
 * For the net layer, git, S3 and the choice of an index. Any thread may call; strings returned last
 * as long as the job.
 */
#pragma once

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/thread.h"
#include "net/http.h"

struct login {
	const char *origin, *url, *credentials;
};

struct fallback {
	const char *prefix, *other;
};

struct http {
	const struct settings *settings;
	const struct reporter *reporter;
	atomic_bool needs_bundle; /* the system's folder of certificates has proved too little */
	atomic_bool left_lab;     /* the job has given the lab's cache up */
	_Atomic(const char *) lab_sources; /* what that cache serves; NULL until it has said */

	pthread_mutex_t mutex; /* guards all that follows */
	struct arena *arena;
	bool curl_started;
	struct handles VEC(CURLM *) idle;
	struct logins VEC(struct login) logins;
	struct VEC(struct fallback) fallbacks;
	struct map servers; /* by origin */
};

/* Fails as "source-unreachable" offline, or if the host is not allowed or was found unreachable. */
int session_admit(struct http *http, const char *url, struct error *err);
void session_note_unreachable(struct http *http, const char *url, const struct error *why);
void session_note_answer(struct http *http, const char *url);
bool session_has_answered(struct http *http, const char *url);

/* Keeps the URL's credentials, if it has any, for other URLs on the same server. */
void session_remember_credentials(struct http *http, const char *url);
/* "USER:PASSWORD" still encoded, or NULL. Of several for one server, the nearest path's. */
const char *session_credentials(struct http *http, const char *url);
/* Whether a request for the URL says who asks: by its own text, a remembered login or netrc. */
bool session_identifies_user(struct http *http, const char *url);

/* The other addresses to try for a URL, in order. They live in the arena. */
struct strings session_fallbacks(struct arena *arena, struct http *http, const char *url);

/* A handle and its open connections, for this thread alone until it is given back; or NULL. */
CURLM *session_borrow(struct http *http);
void session_give_back(struct http *http, CURLM *connections);

/*
 * "USER:PASSWORD" from $NETRC or ~/.netrc, which is read anew each time; encoded as in a URL, or
 * NULL. `asked` is the URL that led to `url` by redirects, or the same. The file's default entry
 * goes only to the host that was asked, and no credentials follow a redirect from https to http.
 */
const char *netrc_credentials(struct arena *arena, const char *url, const char *asked);
