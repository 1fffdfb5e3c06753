/*
 * What the lab's cache keeps of a shared build. Only the key, the hash and the file's name are
 * signed: the rest is for people. Strings live in the arena.
 */
#pragma once

#include "base/json.h"

enum {
	BUILD_RECORD_LIMIT = 64 << 10
};

struct build_record {
	/* From whoever built it. */
	const char *sha256, *filename; /* of the wheel */
	int64_t size;
	const char *name, *version;
	const char *torch;      /* NULL for a build without it */
	struct strings targets; /* "8.6" */
	int64_t seconds;        /* that it took */
	bool sandboxed;

	/* From the server; NULL and 0 before it has signed. */
	const char *key, *builder;
	int64_t created; /* seconds since 1970 */
	const char *signer, *signature;
};

/* Checks all that names a file, and nothing of the signature. */
int build_record_parse(struct arena *arena, struct slice text, struct build_record *out,
		       struct error *err);
NEVER_NULL const char *build_record_text(struct arena *arena, const struct build_record *record);

/* Sets `signer` and `signature`. The record needs its key, and the secret must be valid. */
void build_record_sign(struct arena *arena, struct build_record *record, const char *secret);
/* Whether its own `signer` has signed it as the build with this key. */
bool build_record_is_signed(const struct build_record *record, const char *key);
