/*
 * URLs as text (RFC 3986). Nothing here touches the network, and escapes are kept as they
 * were written: some servers tell "%2B" from "+". Results live in the arena, or are the argument.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Passes a file: URL of this machine, and any other with a host and a port that is a number. */
int url_check(const char *url, struct error *err);
/* The same, and its scheme is http, https or file. */
int url_check_download(const char *url, struct error *err);

/* In lower case; NULL unless the text starts with "SCHEME://" or "file:". */
const char *url_scheme(struct arena *arena, const char *text);
/* In lower case, without a port or brackets; NULL when there is none. */
const char *url_host(struct arena *arena, const char *url);
/* "SCHEME://HOST:PORT" in lower case, without the port where that is the scheme's own. */
NEVER_NULL const char *url_origin(struct arena *arena, const char *url);
/* "USER:PASSWORD" or "USER", still encoded; NULL when there is none. */
const char *url_credentials(struct arena *arena, const char *url);
bool url_has_path(const char *url);
/* The form to request: it has no user and no password, but a signed query is whole. */
NEVER_NULL const char *url_without_user(struct arena *arena, const char *url);
NEVER_NULL const char *url_without_fragment(struct arena *arena, const char *url);
/* Without an end such as "/" or ".git", if it has that. */
NEVER_NULL const char *url_without_end(struct arena *arena, const char *url, const char *end);
/* The last part of the path, decoded. It may hold a slash: check it before naming a file so. */
NEVER_NULL const char *url_file_name(struct arena *arena, const char *url);
/* The decoded value of `key` in "#KEY=VALUE&KEY=VALUE"; NULL when absent. */
const char *url_fragment_value(struct arena *arena, const char *url, const char *key);

/* Resolves a link on the page at `base`. The link's fragment is kept. */
NEVER_NULL const char *url_join(struct arena *arena, const char *base, const char *reference);

/* Escapes all but letters, digits and the `kept` marks, which for a path are "-._~" and "/". */
NEVER_NULL const char *url_encode_except(struct arena *arena, const char *text, const char *kept);
NEVER_NULL const char *url_encode(struct arena *arena, const char *path);
/* A malformed escape stays as it is, and so does "%00". */
NEVER_NULL const char *url_decode(struct arena *arena, const char *text);

/* A relative path is made absolute first. */
NEVER_NULL const char *url_from_path(struct arena *arena, const char *path);
/* NULL unless it is a file: URL of this machine. */
const char *url_to_path(struct arena *arena, const char *url);

/* url_secrets.c */

/*
 * The only form of a URL that may go into a message, a cache key or a lock: it has no user, no
 * password, and no query parameter that is named like a token or a signature.
 */
NEVER_NULL const char *url_without_credentials(struct arena *arena, const char *url);
/* The same for every URL in a text. */
NEVER_NULL const char *text_without_credentials(struct arena *arena, const char *text);

/*
 * Some private indexes and channels take their token as a part of the path. True for conda's
 * "/t/TOKEN/", and for a part that looks random. It is meant for the address of a source or a
 * repository, and not for that of a file, which may hold a hash.
 */
bool url_path_has_token(const char *url);
