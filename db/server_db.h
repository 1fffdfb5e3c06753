/*
 * The lab server's database, ROOT/server.db. Any thread may call, and `envd serve token` may open
 * it while the server runs. Results live in the caller's arena.
 *
 * What can be fetched or counted again may be lost in a power cut. Builds, pins and credentials are
 * on the disk when their call returns.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/envd/build_record.h"

struct server_db;

/*
 * Called when a write finds the disk full, while this thread does not hold the database. It returns
 * whether it freed anything. `is_vital` is for what cannot be fetched or counted again.
 */
struct room_maker {
	bool (*make)(const void *context, bool is_vital);
	const void *context;
};

/* Creates or migrates it. It is closed with the arena. */
int server_db_open(struct arena *arena, const char *path, struct room_maker room,
		   struct server_db **out, struct error *err);

/* A stored file. */
struct blob_row {
	int64_t size;
	int64_t stamp; /* the file's ctime when its hash was last checked */
	int64_t used_ms;
};

struct blob_totals {
	int64_t files, bytes;
};

/* Those that find return 1, or 0 when there is no such row. */
int db_blob_find(struct server_db *db, const char *sha256, struct blob_row *out, struct error *err);
int db_blob_put(struct server_db *db, const char *sha256, struct blob_row row, struct error *err);
/* Notes a use. A row that has just been evicted does not come back. */
int db_blob_touch(struct server_db *db, const char *sha256, int64_t used_ms, struct error *err);
/* Also forgets the resources whose body it was. */
int db_blob_forget(struct server_db *db, const char *sha256, struct error *err);
/* Whether a resource, a build or a pin names it. */
int db_blob_is_named(struct server_db *db, const char *sha256, struct error *err);
int db_blob_is_pinned(struct server_db *db, const char *sha256, struct error *err);
int db_blob_totals(struct server_db *db, struct blob_totals *out, struct error *err);
int db_blob_list(struct arena *arena, struct server_db *db, struct strings *out, struct error *err);
/* A batch of those that no pin holds, starting with the one that was used longest ago. */
int db_blob_list_evictable(struct arena *arena, struct server_db *db, bool with_builds,
			   struct strings *out, struct error *err);
int db_blob_evictable_bytes(struct server_db *db, int64_t *out, struct error *err);

enum openness {
	BLOB_RESTRICTED, /* it may have been fetched with the operator's login */
	BLOB_UNRECORDED, /* an earlier release stored it, and did not record how it got it */
	BLOB_PUBLIC,     /* upstream gave it without a login, or a member uploaded it */
};

/* Returns an enum openness, or -1. */
int db_blob_openness(struct server_db *db, const char *sha256, struct error *err);
int db_blob_make_public(struct server_db *db, const char *sha256, struct error *err);

/* What upstream last answered to one request. */
struct resource {
	const char *key;
	int status;
	const char *sha256; /* of the body; NULL for a refusal */
	const char *url;    /* after redirects */
	const char *content_type, *etag, *last_modified;
	int64_t offset, file_size; /* for a part of a file */
	int64_t checked;           /* seconds since 1970 */
};

int db_resource_find(struct arena *arena, struct server_db *db, const char *key,
		     struct resource *out, struct error *err);
int db_resource_put(struct server_db *db, const struct resource *resource, struct error *err);
/* The keys that start so and have a body, in order. */
int db_resource_keys(struct arena *arena, struct server_db *db, const char *prefix,
		     struct strings *out, struct error *err);
/* The keys that start with a URL, and whose body is BLOB_UNRECORDED. */
int db_resource_keys_unrecorded(struct arena *arena, struct server_db *db, struct strings *out,
				struct error *err);
int db_resource_forget_refusals(struct server_db *db, int64_t checked_before, struct error *err);

/* The URLs that the sources' pages have listed. */
int db_links_add(struct server_db *db, const struct strings *urls, struct error *err);
int db_link_find(struct server_db *db, const char *url, struct error *err);
/* The lab_link_digest() of each link, where that starts so. */
int db_link_digests(struct arena *arena, struct server_db *db, const char *start,
		    struct strings *out, struct error *err);

struct pin {
	const char *name, *owner;
	struct blob_totals stored;
};

struct pins VEC(struct pin);

/* An item is a blob's hash or a resource's key. With no items, the pin is removed. */
int db_pin_set(struct server_db *db, const char *name, const char *owner,
	       const struct strings *items, struct error *err);
int db_pin_list(struct arena *arena, struct server_db *db, struct pins *out, struct error *err);

/* Replaces any other with its key. */
int db_build_put(struct server_db *db, const struct build_record *record, struct error *err);
int db_build_find(struct arena *arena, struct server_db *db, const char *key, const char **record,
		  struct error *err);
/* The records, newest first. */
int db_build_list(struct arena *arena, struct server_db *db, struct strings *out,
		  struct error *err);
/* Finds the build whose wheel has this hash, and how long it took. */
int db_build_seconds(struct server_db *db, const char *sha256, int64_t *out, struct error *err);

#define CREDENTIAL_TOKEN "token"
#define CREDENTIAL_KEY "key"
#define CREDENTIAL_REVOCATION "revoked"

/* Rows are only ever added, so that the sets of two servers merge by union. */
struct credential {
	const char *kind;
	const char *id; /* a token's hash or a public key; for a revocation, that of its subject */
	const char *name;   /* tokens only */
	const char *secret; /* keys only */
	int64_t created_ms;
	int64_t expires; /* for a token: seconds since 1970, or 0 for never */
	bool revoked;    /* set when read */
};

struct credentials VEC(struct credential);

int db_credential_add(struct server_db *db, const struct credential *credential, struct error *err);
int db_credential_find(struct arena *arena, struct server_db *db, const char *kind, const char *id,
		       struct credential *out, struct error *err);
/* Oldest first. A NULL kind gives all. */
int db_credential_list(struct arena *arena, struct server_db *db, const char *kind,
		       struct credentials *out, struct error *err);

int db_counter_get(struct server_db *db, const char *name, int64_t *out, struct error *err);
int db_counter_set(struct server_db *db, const char *name, int64_t value, struct error *err);
