/*
 * Carries libgit2's smart protocol over the command's struct http, over git:// or over ssh.
 * libgit2's own clients wait for ever on a silent server, cannot be cancelled, and follow redirects
 * to hosts that they never show their caller.
 */
#pragma once

#include <git2.h>

#include "base/process.h"
#include "net/http.h"

/* What a fetch shares with its transport. It must outlive the remote that uses it. */
struct fetch_state {
	struct http *http;
	const char *name;         /* the URL without credentials */
	const char *spool_folder; /* HTTP answers wait in nameless files here */
	bool is_http;
	struct error *err;
	bool failed;      /* err says why, and libgit2's own message is to be ignored */
	bool is_hopeless; /* asking in another way would fail too */
};

/* A git_transport_cb, whose payload is a struct fetch_state. */
int git_transport_create(git_transport **out, git_remote *remote, void *state);

/*
 * connect.c: reaches git-upload-pack at a git:// or ssh:// URL, or at "USER@HOST:PATH". The
 * server's list of refs is the next thing to read. out->errors is -1 where no ssh is in between.
 * Freeing the arena hangs up.
 */
int git_connect(struct arena *arena, struct http *http, const char *address, struct coprocess *out,
		struct error *err);
