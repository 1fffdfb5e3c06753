/*
 * Tokens and signing keys. A root's own database decides each request; with a bucket, roots pass
 * each other what they have. Any thread may call. Results live in the arena.
 */
#pragma once

#include "server/lab.h"

#define TOKEN_PREFIX "envd_"

enum {
	TOKEN_DIGITS = 48
};

/* Makes the union of this root's and the bucket's the content of both, if there is a bucket. */
int access_share(const struct lab *lab, struct error *err);
/*
 * The same at a server's start, for a lab with a bucket. It fails if a key there cannot be read.
 * Where nobody has a key, the first proposal to reach the bucket becomes everyone's.
 */
int access_agree_on_keys(const struct lab *lab, const struct credential *proposal,
			 struct error *err);

/* Only its hash is kept. */
int access_add_token(struct arena *arena, const struct lab *lab, const char *name,
		     const char **token, struct error *err);
/* The holder's name; NULL in *name for a token that is unknown or revoked. */
int access_identify(struct arena *arena, const struct lab *lab, const char *token,
		    const char **name, struct error *err);

int access_add_key(struct arena *arena, const struct lab *lab, const char **public_key,
		   struct error *err);
/* Gives a new lab its first key. Servers that start together on one bucket get the same. */
int access_ensure_key(const struct lab *lab, struct error *err);
/* Those in force, oldest first. The first signs, so a new one can be handed out before it does. */
int access_keys(struct arena *arena, const struct lab *lab, struct credentials *out,
		struct error *err);

int access_revoke(const struct lab *lab, const struct credential *subject, struct error *err);

/* The command by which a client joins, and comes to trust the keys in force. */
int access_join_command(struct arena *arena, const struct lab *lab, const char *url,
			const char **out, struct error *err);
