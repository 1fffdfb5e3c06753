/* Credentials from $NETRC or ~/.netrc, which is read anew each time. Any thread may call. */
#pragma once

#include "base/arena.h"

/*
 * "USER:PASSWORD", encoded as in a URL, or NULL. `asked` is the URL that led to `url` by redirects,
 * or the same. The file's default entry stays with that one's host, and nothing follows it from
 * https to http.
 */
const char *netrc_credentials(struct arena *arena, const char *url, const char *asked);
