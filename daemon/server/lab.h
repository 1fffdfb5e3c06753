/*
 * What the server's threads share. The fields are set before the first request and never change;
 * each part that they point to does its own locking.
 *
 *	ROOT/server.db		db/lab.h
 *	ROOT/blobs/AB/SHA256	shelf.h
 *	ROOT/tmp/		what is arriving; emptied at each start
 *	ROOT/bucket		the address that --s3 gave, for `envd serve token` and `key`
 *	ROOT/server.db-reserve	reserve.h
 *	ROOT/lock		held by the one server that runs on this root
 */
#pragma once

#include "base/events.h"
#include "base/json.h"
#include "config/settings.h"
#include "db/lab.h"

struct lab {
	const char *root;
	const struct reporter *reporter;
	struct lab_db *db;
	struct bucket *bucket; /* NULL without --s3 */

	/* The rest is set only for a server that runs. */
	struct settings settings;
	const char *url;
	bool is_private;
	bool trusts_unrecorded; /* public.h */
	int64_t max_size;       /* 0 for no cap */
	int64_t max_upload;
	struct strings sources;          /* the URLs, without credentials, below which it fetches */
	struct strings built_in_sources; /* those of them that nobody asked for */
	struct strings git_sources;      /* for repositories, without ".git" */
	bool leaves_out_sources;         /* for the token in their path */
	const struct index_sources *indexes;
	struct flights *flights;
	struct metrics *metrics;
	struct access_log *log;
};

#define BUCKET_UNUSED "The other servers learn of a change once this root's server passes it on."

/* Takes the root for a server. Everything lives as long as the arena. */
int lab_open_to_serve(struct arena *arena, const cJSON *options, const struct reporter *reporter,
		      struct lab *lab, struct error *err);
/* Opens the database alone, and the bucket if there is one and this process can use it. */
int lab_open_to_administer(struct arena *arena, const cJSON *options,
			   const struct reporter *reporter, struct lab *lab, struct error *err);

/* Reports a fault that the server goes on from. */
void lab_warn(const struct lab *lab, const struct error *err);

/* Takes away all access but the owner's. A missing file is no failure. */
int close_to_others(const char *path, struct error *err);

/* Milliseconds since 1970. */
int64_t wall_clock_ms(void);
/* RFC 3339, in UTC. */
NEVER_NULL const char *time_text(struct arena *arena, int64_t seconds);
