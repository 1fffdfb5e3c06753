/*
 * The state of a root, for `envd serve status`. It is read from the disk and not over the network,
 * so it needs no token, and works while the server is down. A server describes its start in
 * ROOT/lock, as one JSON object.
 */
#pragma once

#include "server/server.h"

struct server_status {
	bool is_running;
	/* Of the latest start. The address is NULL where that left no record. */
	const char *url;
	int64_t pid, started;
	bool is_private;

	struct blob_totals stored, builds;
	int64_t cap;               /* 0 for none */
	int64_t free_bytes;        /* as from disk_free() */
	struct credentials tokens; /* all of them, oldest first */
	struct credentials keys;   /* those in force */
};

/* For a server that has begun to listen. A failure, as on a full disk, is only a warning. */
void status_record_start(const struct server *server);

/* For a root from server_open_to_read(). It also sets the server's `max_size` and `counts`. */
int status_read(struct arena *arena, struct server *server, struct server_status *out,
		struct error *err);
