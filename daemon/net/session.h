/*
 * What a job's transfers share: idle connections, credentials, and what is known of each server.
 * For the net layer, git, S3 and the choice of an index. Any thread may call; strings returned last
 * as long as the job.
 */
#pragma once

#include <curl/curl.h>

#include "net/http.h"

const struct reporter *session_reporter(const struct http *http);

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

/* Whether the system's folder of certificates has proved too little, and its bundle is needed. */
bool session_needs_bundle(struct http *http);
void session_note_needs_bundle(struct http *http);

/* Whether the job has given the lab's cache up. Leaving returns true the first time only. */
bool session_has_left_lab(struct http *http);
bool session_leave_lab(struct http *http);
/* What the lab's cache has said that it serves; NULL until that is noted, as a copy. */
const char *session_lab_sources(struct http *http);
void session_note_lab_sources(struct http *http, const char *text);

/* A handle and its open connections, for this thread alone until it is given back; or NULL. */
CURLM *session_borrow(struct http *http);
void session_give_back(struct http *http, CURLM *connections);
