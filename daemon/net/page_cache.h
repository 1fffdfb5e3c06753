/*
 * Pages kept under HOME/cache/pages, one file for each URL, Accept header and route (see
 * cache_path()). A page's absence is kept too. Any thread of any job may call: files are replaced
 * whole, and a damaged one is a miss.
 */
#pragma once

#include "config/settings.h"
#include "net/http.h"

enum {
	/* For what cannot change once it exists: only its absence is asked about again. */
	PAGE_NEVER_STALE = -1
};

/*
 * As http_get(), but a copy younger than `max_age_seconds` is used with no request, and an older
 * one is revalidated by its ETag. Offline, a copy of any age will do. Local files are not copied.
 */
int page_cache_get(struct arena *arena, struct http *http, const struct http_request *request,
		   int64_t max_age_seconds, struct http_page *out, struct error *err);

/*
 * A caller's parsed form of a page. It is cached as a page is, and spares parsing the page again.
 */
struct page_digest {
	const char *name; /* part of the cache's key, so it must name all that `make` depends on */
	int (*make)(const void *context, struct arena *arena, const struct http_page *page,
		    struct slice *out, struct error *err);
	const void *context;
};

/* As page_cache_get(), with the digest for a body. An absent page has an empty one. */
int page_cache_get_digest(struct arena *arena, struct http *http,
			  const struct http_request *request, int64_t max_age_seconds,
			  const struct page_digest *digest, struct http_page *out,
			  struct error *err);
/* The same, but only from a fresh copy of the digest. False if there is none. */
bool page_cache_recall_digest(struct arena *arena, struct http *http,
			      const struct http_request *request, int64_t max_age_seconds,
			      const struct page_digest *digest, struct http_page *out);

/*
 * If `why` says that the page made no sense and the lab's cache may be to blame, that is given up
 * and the copy dropped, and true says that the page is worth getting again.
 */
bool page_cache_doubt(struct http *http, const struct http_request *request,
		      const struct error *why);

/*
 * cache_path.c: where the home keeps what it has read from a source. What may have come through a
 * lab's cache is kept apart, for that server and the keys that were trusted, so that no other job
 * reuses it.
 */

enum cache_kind {
	CACHE_PAGE,
	CACHE_METADATA,
	CACHE_CHANNEL, /* its files add a suffix to the path, and the index's is ".db" */
};

NEVER_NULL const char *cache_path(struct arena *arena, const struct settings *settings,
				  enum cache_kind kind, const char *key);
