/* Encrypts signing keys for the bucket, with AES-256-GCM. Any thread may call. */
#pragma once

#include "base/text.h"

struct seal {
	unsigned char key[32];
	const char *id; /* the same for the same secret, which it does not reveal */
};

/* Slow on purpose, since the secret may be a passphrase. It lives as long as the arena. */
NEVER_NULL const struct seal *seal_derive(struct arena *arena, const char *secret,
					  const char *salt);

NEVER_NULL const char *seal_signing_key(struct arena *arena, const struct seal *seal,
					const char *secret);
/* NULL for what is NULL, damaged or under another seal. */
const char *unseal_signing_key(struct arena *arena, const struct seal *seal, const char *sealed);
