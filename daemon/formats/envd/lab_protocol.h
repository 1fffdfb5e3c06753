/* What a lab's server and its clients both compute, and must agree on. Results are in the arena. */
#pragma once

#include "base/text.h"
#include "formats/web/range.h"

enum {
	/*
	 * A link is known by the start of its URL's SHA-256. A client sends only the first half of
	 * those digits, so a server that answers with all of them has shown that it knows the URL.
	 */
	LINK_DIGEST_DIGITS = 32,
	LINK_QUESTION_DIGITS = 16,
};

NEVER_NULL const char *lab_link_digest(struct arena *arena, const char *url);
/* The URL with no credentials, final slash or ".git". */
NEVER_NULL const char *lab_repository_of(struct arena *arena, const char *url);
/* These name what a server fetches from, without showing a token that the path may hold. */
NEVER_NULL const char *lab_source_digest(struct arena *arena, const char *url);
NEVER_NULL const char *lab_repository_digest(struct arena *arena, const char *url);

/* A request for upstream's bytes and the server's answer. A header that is absent is NULL. */
struct lab_answer {
	const char *nonce; /* new for each request, so that no answer can be replayed */
	const char *url, *accept, *if_none_match;
	struct range range; /* both 0 for the whole */
	bool fresh;

	int status;
	const char *content_type, *etag, *upstream_url, *cache_state;
	int64_t offset, file_size; /* these count only for a 206 */
	const char *body_sha256;
};

/* What the server signs. */
struct slice lab_answer_statement(struct arena *arena, const struct lab_answer *answer);
