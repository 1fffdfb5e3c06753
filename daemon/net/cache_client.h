/*
 * The client of the lab's cache. transfer_run() goes through the cache by itself; the other calls
 * are for what only the cache has, such as builds and pins. After its first fault there is a
 * warning, and the job does without it. The user's token goes to its address and no other, since no
 * redirect is followed. Any thread may call.
 */
#pragma once

#include "base/json.h"
#include "net/transfer.h"

/* Whether one is configured, and the job is neither offline nor has given it up. */
bool cache_client_is_usable(struct http *http);
/*
 * Stops using the cache because of this error, with one warning a job. Returns -1 instead for an
 * error that is not the cache's fault: a cancel or a local one.
 */
int cache_client_give_up(struct http *http, const struct error *why);
/*
 * If the error is an index that cannot be parsed, and that may have come from the cache, gives the
 * cache up and returns true.
 */
bool cache_client_is_blamed(struct http *http, const char *url, const struct error *why);

/*
 * For transfer.c. Returns 1 with upstream's answer as the cache has it, 0 where upstream itself has
 * to be asked, or -1. What no hash will check counts only over TLS or with a trusted signature.
 */
int cache_client_relay(struct arena *arena, struct http *http, struct transfer *transfer,
		       struct response *out, struct error *err);

/* These have the cache fetch what it lacks. They return 1 once it has it, or else 0 or -1. */
int cache_client_prime(struct http *http, const char *url, const char *sha256, int64_t prefix_bytes,
		       struct error *err);
int cache_client_prime_commit(struct http *http, const char *url, const char *commit,
			      struct error *err);
/* Returns whether the cache is usable and the repository's URL may be sent to it; or -1. */
int cache_client_serves_repository(struct http *http, const char *url, struct error *err);
/* Where it serves a commit of such a repository, as a packfile. */
NEVER_NULL const char *cache_client_commit_path(struct arena *arena, const char *url,
						const char *commit);

/*
 * One request for a path of the cache's own, such as "/lab". With no receiver, the body is dropped.
 * Fails for any status but a success, 404, 409, and those which say that upstream has to be asked.
 */
int cache_client_ask(struct arena *arena, struct http *http, const char *path,
		     const struct transfer *transfer, struct response *out, struct error *err);
/* A PUT or a DELETE. It is no failure that another was first to put the same. */
int cache_client_change(struct http *http, const char *path, const struct transfer *transfer,
			struct error *err);
/* The body of a small document, NUL-terminated. Its data is NULL where the cache has none. */
int cache_client_get(struct arena *arena, struct http *http, const char *path, struct slice *out,
		     struct error *err);
/* Writes a new file of at most `limit` bytes. Returns 1, 0 where the cache has none, or -1. */
int cache_client_download(struct http *http, const char *path, const char *file, int64_t limit,
			  struct error *err);

/* What GET /lab says. */
struct cache_server_facts {
	struct strings keys, revoked;
	bool refuses_token;
};

int cache_client_describe(struct arena *arena, struct http *http, struct cache_server_facts *out,
			  struct error *err);

/* The token in a file, as people save one. */
int cache_client_read_token(struct arena *arena, const char *path, const char **out,
			    struct error *err);
