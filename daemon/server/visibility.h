/*
 * Which stored files a server without --private may give to anyone. It asks upstream anonymously,
 * and records each file that it gets that way as public. Any other file in its root or its bucket
 * may have been fetched with the operator's credentials, by a private server or an earlier release.
 * Such a file is withheld until upstream has given it to an anonymous request too. A private server
 * may give everything. Any thread may call.
 */
#pragma once

#include "server/server.h"

/* Warns of the logins that are not used, and sets the server's `trusts_unrecorded`. */
int visibility_prepare(struct server *server, struct error *err);
bool operator_has_login(const struct server *server, const char *url);

/* These return 1, 0 or -1. The second also asks the bucket if another server found it public. */
int visibility_allows(const struct server *server, const char *sha256, struct error *err);
int visibility_allows_anywhere(const struct server *server, const char *sha256, struct error *err);
/*
 * For when upstream cannot be reached. It is true of what an earlier release stored, provided that
 * all of that came from the present sources and the operator has a login for none of them.
 */
bool visibility_allows_offline(const struct server *server, const char *sha256);

/* Notes that this server has got the file, which makes it public unless the server is private. */
int visibility_note_fetched(const struct server *server, const char *sha256, struct error *err);
/* Tells the other servers that the file is public. */
int visibility_tell_bucket(const struct server *server, const char *sha256, struct error *err);
