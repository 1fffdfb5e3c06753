/*
 * One download, shared by all the requests that want the same thing. It has a thread of its own, so
 * it neither waits for its slowest reader nor ends when its first one hangs up. It only ever
 * appends to its file, and readers follow behind.
 */
#pragma once

#include "net/http.h"
#include "server/blob_store.h"

struct wanted {
	const char *key;    /* names its row in the database's resources */
	const char *url;    /* NULL for a blob that only the bucket can have */
	const char *sha256; /* NULL when unknown */
	const char *accept; /* pages only */
	const char *commit; /* git only */
	/* A part of the file: as in struct transfer, and both 0 for the whole. */
	int64_t offset, length;
	bool is_page;
	bool is_probe;         /* ask with the operator's login, and keep only the status */
	int64_t checked_since; /* a copy without a known hash is good if it was checked since */
};

/* A body, whole or arriving, or else upstream's refusal. */
struct content {
	struct resource resource; /* without its sha256 while it arrives */
	struct blob blob;         /* its size is what has been announced, or -1 */
	bool downloaded;          /* from upstream, just now */
};

struct shared_download;

NEVER_NULL struct download_table *download_table_new(struct arena *arena,
						     const struct server *server);
/* Waits for every download's thread. Call cancel_request() first. */
void download_table_wait(struct download_table *table);

/*
 * Joins the download of this, or starts one and sets *started. The download, and the content that
 * it gives, last until the arena is freed.
 */
int download_join(struct arena *arena, struct download_table *table, const struct wanted *wanted,
		  struct shared_download **out, bool *started, struct error *err);

enum download_stage {
	DOWNLOAD_ASKING,
	DOWNLOAD_ARRIVING,
	DOWNLOAD_FINISHED,
};

/*
 * Waits for a stage, and returns the one reached. With an `age_ms` it gives up once the download is
 * that old.
 */
int download_await(struct shared_download *download, enum download_stage stage, int64_t age_ms,
		   struct content *out, struct error *err);
/* Milliseconds since it started. */
int64_t download_age(const struct shared_download *download);
/* Waits until more than `offset` bytes are there, or all are. Returns the stage. */
int download_await_bytes(struct shared_download *download, int64_t offset, int64_t *length,
			 struct error *err);

/* For the download's own thread. What the content points to must not change afterwards. */
void download_announce(struct shared_download *download, const struct content *content);
void download_advance(struct shared_download *download, int64_t length);

/* cache_fill.c: the work of that thread. */
int cache_fill(struct arena *arena, const struct server *server, struct http *http,
	       struct shared_download *download, const struct wanted *wanted, struct content *out,
	       struct error *err);
/* Passes a file that came from upstream on to the bucket, if it belongs there. */
int cache_fill_share(const struct server *server, const struct wanted *wanted,
		     const struct content *content, struct error *err);
