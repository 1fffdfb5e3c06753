/*
 * Carries libgit2's smart protocol over the job's struct http. libgit2's own client has no
 * timeouts, and follows redirects to hosts that it never shows its caller. For git_cache.c only.
 */
#pragma once

#include <git2.h>

#include "net/http.h"

/* Must outlive the remote that uses it. */
struct git_link {
	struct http *http;
	const char *name;         /* the URL without credentials */
	const char *spool_folder; /* answers wait in nameless files here */
	struct error *err;
	bool failed;      /* err says why, and libgit2's own message is to be ignored */
	bool is_hopeless; /* asking in another way would fail too */
};

/* A git_transport_cb, whose payload is a struct git_link. */
int git_http_transport(git_transport **out, git_remote *remote, void *link);
