/*
 * What a server without --private may give to anyone. It asks upstream as a stranger, and notes
 * each file that it gets so. Any other in its root or its bucket may have been fetched with the
 * keeper's credentials, by a private server or an earlier release, and is withheld until upstream
 * has given it to a stranger too. A private server may give everything. Any thread may call.
 */
#pragma once

#include "server/lab.h"

/* Warns of the logins that are not used, and sets the lab's `trusts_unrecorded`. */
int public_prepare(struct lab *lab, struct error *err);
bool public_keeper_has_login(const struct lab *lab, const char *url);

/* These return 1, 0 or -1. The first two go by the root alone, and the third asks the bucket too.
 */
int public_may_give(const struct lab *lab, const char *sha256, struct error *err);
int public_shelf_has(const struct lab *lab, const char *sha256, struct error *err);
int public_may_give_anywhere(const struct lab *lab, const char *sha256, struct error *err);
/*
 * For when upstream cannot be reached: true for what an earlier release stored, if all of that is
 * from the present sources and the keeper has credentials for none of them.
 */
bool public_may_give_unasked(const struct lab *lab, const char *sha256);

/* Notes that this server has got the file, which makes it public unless the server is private. */
int public_note_fetched(const struct lab *lab, const char *sha256, struct error *err);
/* Tells the other servers that the file is public. */
int public_tell_bucket(const struct lab *lab, const char *sha256, struct error *err);
