/*
 * Carries libgit2's smart protocol over git:// and ssh. libgit2's own clients wait for ever on a
 * silent server, and cannot be cancelled. For git_cache.c only.
 */
#pragma once

#include "sources/git_http.h"

/* A git_transport_cb, whose payload is a struct git_link. */
int git_stream_transport(git_transport **out, git_remote *remote, void *link);
