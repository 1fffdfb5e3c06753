/* The names of images: "REGISTRY/REPOSITORY:TAG", or with "@sha256:DIGEST". They live in the arena.
 */
#pragma once

#include "base/error.h"

#define DIGEST_PREFIX "sha256:"

struct reference {
	const char *
		scheme; /* "https", or "http" where it was written or the registry is on loopback */
	const char *registry; /* HOST or HOST:PORT */
	const char *repository, *tag;
	const char *sha256; /* NULL where only the tag says which image it is */
};

/* envd has no default registry, so a text that names none is bad input. */
int reference_parse(struct arena *arena, const char *text, struct reference *out,
		    struct error *err);
/* The name of a new image: `typed`, or if that is NULL its file's. The default registry is
 * localhost. */
int reference_for_output(struct arena *arena, const char *typed, const char *path,
			 struct reference *out, struct error *err);
/* "REGISTRY/REPOSITORY:TAG". */
NEVER_NULL const char *reference_text(struct arena *arena, const struct reference *reference);

/* The digits of "sha256:DIGITS"; NULL for any other text, and for NULL. */
const char *digest_sha256(const char *digest);
