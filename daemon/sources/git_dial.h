/* Reaching git-upload-pack on a server, by git's own protocol or by ssh. For git_stream.c only. */
#pragma once

#include "base/coprocess.h"
#include "net/http.h"

/*
 * `address` is a git:// or ssh:// URL, or "USER@HOST:PATH". The server's list of refs is the next
 * thing to read. out->errors is -1 where no program is in between. The arena hangs up.
 */
int git_dial(struct arena *arena, struct http *http, const char *address, struct coprocess *out,
	     struct error *err);
