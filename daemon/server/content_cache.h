/*
 * How a request gets content: from the blob store while that copy is fresh, or else through a
 * shared download. If that fails or is slow, a stale copy will do. Any thread may call.
 */
#pragma once

#include "server/shared_download.h"

enum cache_status {
	CACHE_UNUSED,
	CACHE_HIT,
	CACHE_MISS,
	CACHE_STALE,
};

/* It lasts as long as the arena. */
struct cached {
	struct content content;
	enum cache_status cache_status;
	struct shared_download *download; /* while the body is still arriving */
	const char *expected_sha256;      /* what the body must turn out to have, or NULL */
};

/* For a URL's whole content. `sha256` and `accept` may be NULL. */
struct wanted wanted_url(struct arena *arena, const char *url, const char *sha256,
			 const char *accept, bool revalidate);
/* For a file that only the blob store or the bucket can have. */
struct wanted wanted_blob(struct arena *arena, const char *sha256);
/* For a part of a file, which no hash can vouch for. */
struct wanted wanted_part(struct arena *arena, const struct wanted *whole, int64_t offset,
			  int64_t length);

/* Returns once there is something to send (DOWNLOAD_ARRIVING), or all is there (FINISHED). */
int cache_get(struct arena *arena, const struct server *server, const struct wanted *wanted,
	      enum download_stage enough, struct cached *out, struct error *err);

/* For a body that is still arriving. Returns 1 once it is whole, or 0 after any `wait_ms`. */
int cache_await_whole(struct cached *cached, int64_t wait_ms, struct error *err);

enum copy {
	COPY_NONE,
	COPY_WITHHELD, /* it may be given only once upstream has shown that it is public */
	COPY_STALE,
	COPY_FRESH,
};

/* Looks in the blob store alone, and returns what kind of copy it has put into *out. */
int cache_find_copy(struct arena *arena, const struct server *server, const struct wanted *wanted,
		    struct content *out, struct error *err);
