/* RECORD, the CSV list of a distribution's files. Results live as long as the arena. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct record_row {
	const char *path; /* as written: it may be absolute, or have ".." parts */
	const char *hash; /* "sha256=" and URL-safe base64; "" when absent */
	int64_t size;     /* -1 when absent */
};

struct record VEC(struct record_row);

int record_parse(struct arena *arena, struct slice text, struct record *out, struct error *err);
/* Appends one line. A NULL hash is an absent one. */
void record_write_row(struct buffer *out, const struct record_row *row);
/* A valid SHA-256 in hex, as RECORD spells it. */
NEVER_NULL const char *record_hash(struct arena *arena, const char *sha256_hex);
/* The other way; NULL for anything that record_hash() does not give. */
const char *record_sha256(struct arena *arena, const char *hash);
