/* SHA-256 and random names, and the lower-case hex digits in which both are always spelled. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum {
	SHA256_BYTES = 32,
	SHA256_HEX_SIZE = 2 * SHA256_BYTES + 1,
};

struct sha256;

/* Lives as long as the arena. */
NEVER_NULL struct sha256 *sha256_new(struct arena *arena);
void sha256_add(struct sha256 *hash, const void *data, size_t size);
/* Writes the digest, and leaves the hash empty and ready for more. */
void sha256_finish(struct sha256 *hash, char hex[SHA256_HEX_SIZE]);

NEVER_NULL char *sha256_of(struct arena *arena, struct slice data);
int sha256_of_file(const char *path, char hex[SHA256_HEX_SIZE], struct error *err);
/* False for a file that cannot be read, and for a NULL hash. */
bool file_has_sha256(const char *path, const char *sha256);
bool sha256_is_valid(const char *text);

/* 16 random hex digits, for names that must not collide, even between machines. */
NEVER_NULL char *random_hex(struct arena *arena);

NEVER_NULL char *hex_encode(struct arena *arena, const unsigned char *bytes, size_t count);
/* False unless the text, which may be NULL, spells exactly this many bytes. */
bool hex_decode(const char *hex, unsigned char *bytes, size_t count);

/* signature.c: Ed25519. Keys and signatures are spelled in lower-case hex: 64 digits and 128. */

NEVER_NULL const char *signing_key_new(struct arena *arena);
/* These give NULL for a malformed secret. */
const char *signing_key_public(struct arena *arena, const char *secret);
const char *signature_make(struct arena *arena, const char *secret, struct slice message);

/* Whether it is spelled as a key, public or secret. False for NULL. */
bool signing_key_is_valid(const char *text);
/* False too for whatever is NULL or malformed. */
bool signature_holds(const char *public_key, struct slice message, const char *signature);
