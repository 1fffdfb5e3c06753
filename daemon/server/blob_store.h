/*
 * The server's files, stored by hash. Any thread may call. Removing a file only unlinks it, so
 * whoever has it open can go on reading.
 */
#pragma once

#include "base/hash.h"
#include "server/server.h"

struct blob {
	int fd; /* closed with the arena */
	int64_t size;
};

/* Makes the database agree with the folder, and evicts down to the cap. */
int blob_store_prepare(struct arena *arena, struct server *server, struct error *err);

/*
 * The cap on a store that holds `stored` bytes now, or 0 for none. The default is most of the room
 * that the root has, in use or free, so it follows the disk as others fill it. It is never less
 * than what was stored at the start, so that a start evicts nothing by it.
 */
int64_t blob_store_cap(const struct server *server, int64_t stored);

/*
 * Returns 1 if it has the file, which then counts as used. A file that has changed on the disk is
 * hashed again first, and is reported and removed if the hash is wrong.
 */
int blob_store_open(struct arena *arena, const struct server *server, const char *sha256,
		    struct blob *out, struct error *err);
/* The same, but it neither opens nor uses it. */
int blob_store_has(const struct server *server, const char *sha256, struct error *err);

/*
 * For a full disk: removes about this much of what no pin holds, oldest first, and builds only when
 * nothing else is left. Returns whether anything went. Only the database has to be open.
 */
bool blob_store_make_room(const struct server *server, int64_t bytes);

/* Records a page, and removes the body that it had before if nothing else names that. */
int blob_store_note_page(const struct server *server, const struct resource *resource,
			 struct error *err);

/*
 * A file that is being written, for which others are evicted when the disk is full. It is removed
 * with the arena, unless it has been committed.
 */
struct blob_writer {
	const struct server *server;
	int64_t expected_size; /* -1, unless the caller knows and sets it */
	struct blob blob;
	const char *path;
	struct sha256 *hash;
	char sha256[SHA256_HEX_SIZE]; /* once committed */
};

int blob_writer_open(struct arena *arena, const struct server *server, struct blob_writer *out,
		     struct error *err);
int blob_writer_add(struct blob_writer *writer, struct slice bytes, struct error *err);
/*
 * Syncs the file and moves it into the store, unless it is larger than --max-size, and evicts
 * others to make room. Fails with CAUSE_HASH_MISMATCH unless `expected` is its hash or NULL.
 */
int blob_writer_commit(struct blob_writer *writer, const char *expected, struct error *err);
