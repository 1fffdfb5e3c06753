/*
 * The lab's cache server, and the state that its threads share. The fields of struct server are set
 * before the first request and never change; each part that they point to does its own locking.
 *
 *	ROOT/server.db		db/server_db.h
 *	ROOT/server.db-reserve	disk space that is given back when the database must be written
 *	ROOT/blobs/AB/SHA256	blob_store.h
 *	ROOT/tmp/		files that are still arriving; emptied at each start
 *	ROOT/bucket		the address that --s3 gave, for `envd serve token` and `key`
 *	ROOT/lock		held by the one server that runs on this root; see status.h
 */
#pragma once

#include <pthread.h>

#include "base/thread.h"
#include "config/load.h"
#include "db/server_db.h"

/* The flags of `envd serve`. A text is NULL where its flag was not given. */
struct server_options {
	struct given_settings given;
	const char *root, *listen, *tls_cert, *tls_key, *bucket, *access_log;
	const char *max_size, *max_upload;
	struct strings git_sources;
	bool is_private;
};

enum {
	/* The cap follows the disk: see blob_store_cap(). */
	DEFAULT_CAP = -1
};

struct server {
	const struct server_options *options;
	const char *root;
	const struct reporter *reporter;
	struct server_db *db;
	struct bucket *bucket; /* NULL without --s3 */

	/* The rest is set only for a server that runs. */
	struct settings settings;
	const char *url;
	bool is_private;
	bool trusts_unrecorded;  /* see visibility_allows_offline() */
	int64_t max_size;        /* from --max-size: 0 for no cap, or DEFAULT_CAP */
	int64_t stored_at_start; /* in bytes */
	int lock;                /* the descriptor that holds ROOT/lock */
	int64_t max_upload;
	struct strings sources;          /* the URLs, without credentials, below which it fetches */
	struct strings built_in_sources; /* those of them that are envd's defaults */
	struct strings git_sources;      /* the same for repositories, without ".git" */
	bool leaves_out_sources;         /* some are not served, as their path holds a token */
	const struct index_sources *indexes;
	struct download_table *downloads;
	_Atomic int64_t *counts; /* indexed by enum counter (metrics.h) */
	int access_log;          /* a descriptor, if the options name a file */
};

/*
 * Serves until SIGINT or SIGTERM, and then lets transfers finish for a while. The process must have
 * no other thread. The reporter is called from any thread.
 */
int server_run(struct arena *arena, const struct server_options *options,
	       const struct reporter *reporter, struct error *err);
/* Reports a fault that does not stop the server. */
void server_warn(const struct server *server, const struct error *err);

/* Milliseconds since 1970. */
int64_t wall_clock_ms(void);
/* RFC 3339, in UTC. */
NEVER_NULL const char *time_text(struct arena *arena, int64_t seconds);

/* root.c: the caller sets `options` and `reporter` first. What is opened goes with the arena. */

/* Locks the root, and opens all that a running server needs. */
int server_open(struct arena *arena, struct server *server, struct error *err);
/* Opens the database alone. A server may be running. */
int server_open_to_read(struct arena *arena, struct server *server, struct error *err);
/* The same, and the bucket if this process can use it. */
int server_open_to_administer(struct arena *arena, struct server *server, struct error *err);
/* Warns that changes do not go through the bucket, and stops using it. */
void server_drop_bucket(struct server *server, const struct error *why);
/* Brings ROOT/server.db-reserve to its size, if the disk has room to spare. */
void reserve_fill(const struct server *server);
/* Takes away all access but the owner's. A missing file is no failure. */
int close_to_others(const char *path, struct error *err);

/* listener.c */

struct listener;

/* Binds the socket, sets the server's `url`, and starts to answer. */
int listener_start(struct arena *arena, struct server *server, struct listener **out,
		   struct error *err);
/* Refuses new connections from now on. */
void listener_quiesce(struct listener *listener);
/* Closes the connections that are left, and waits for their threads. */
void listener_stop(struct listener *listener);

/* access_log.c: one line for each request, in a file or else as notes. Any thread may write. */

/* Called again, it puts a rotated file's successor behind the same descriptor. */
int access_log_open(struct server *server, struct error *err);
void access_log_write(struct arena *arena, const struct server *server, const char *line);
