/*
 * Tokens and signing keys. Each request is decided by this root's own database. With a bucket, the
 * servers copy each other's tokens, keys and revocations through it. Any thread may call. Results
 * live in the arena.
 */
#pragma once

#include "server/server.h"

#define TOKEN_PREFIX "envd_"

enum {
	TOKEN_DIGITS = 48
};

/*
 * Copies to the database what only the bucket has, and the other way round, if there is a bucket.
 */
int access_share(const struct server *server, struct error *err);
/*
 * The same at a server's start, which fails if a key in the bucket cannot be decrypted. Where no
 * server has a key yet, the first proposal to reach the bucket becomes everyone's.
 */
int access_agree_on_keys(const struct server *server, const struct credential *proposal,
			 struct error *err);

/* The token is returned this once: only its hash is kept. `expires` is as in a credential. */
int access_add_token(struct arena *arena, const struct server *server, const char *name,
		     int64_t expires, const char **token, struct error *err);
bool token_has_expired(const struct credential *token);
/*
 * The holder's name; NULL in *name for a token that is unknown, revoked or expired. *expired gets
 * the time of the last, and is 0 for any other.
 */
int access_identify(struct arena *arena, const struct server *server, const char *token,
		    const char **name, int64_t *expired, struct error *err);

int access_add_key(struct arena *arena, const struct server *server, const char **public_key,
		   struct error *err);
/* Gives a new lab its first key. Servers that start together on one bucket get the same. */
int access_ensure_key(const struct server *server, struct error *err);
/*
 * The keys in force, oldest first. The oldest signs builds, so clients can be given a new key
 * before anything depends on it.
 */
int access_keys(struct arena *arena, const struct server *server, struct credentials *out,
		struct error *err);

int access_revoke(const struct server *server, const struct credential *subject, struct error *err);

/* The command by which a client joins, and comes to trust the keys in force. */
int access_join_command(struct arena *arena, const struct server *server, const char *url,
			const char **out, struct error *err);
