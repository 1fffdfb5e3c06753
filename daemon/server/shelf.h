/*
 * The server's files, by hash. Any thread may call. Removing a file only unlinks it, so whoever has
 * it open reads on.
 */
#pragma once

#include "base/hash.h"
#include "server/lab.h"

struct blob {
	int fd; /* closed with the arena */
	int64_t size;
};

/* Squares the database with the folder, and evicts down to the cap. */
int shelf_prepare(struct arena *arena, const struct lab *lab, struct error *err);

/*
 * 1 if it has the file, which then counts as used. One that has changed on the disk is hashed again
 * first, and if wrong is reported and removed.
 */
int shelf_open(struct arena *arena, const struct lab *lab, const char *sha256, struct blob *out,
	       struct error *err);
/* The same, but it neither opens nor uses it. */
int shelf_has(const struct lab *lab, const char *sha256, struct error *err);

/*
 * For a full disk: removes about this much of what no pin holds, oldest first, and builds only when
 * nothing else is left. Returns whether anything went. It needs no more of the lab than its
 * database.
 */
bool shelf_make_room(const struct lab *lab, int64_t bytes);

/* Records a page, and removes the body that it had before if nothing else names that. */
int shelf_note_page(const struct lab *lab, const struct resource *resource, struct error *err);

/*
 * A file on its way to the shelf, for which others are evicted when the disk is full. It goes with
 * the arena, unless it has been kept.
 */
struct intake {
	const struct lab *lab;
	int64_t expected_size; /* for the caller to set, where it is known */
	struct blob blob;
	const char *path;
	struct sha256 *hash;
	char sha256[SHA256_HEX_SIZE]; /* once kept */
};

int intake_open(struct arena *arena, const struct lab *lab, struct intake *out, struct error *err);
int intake_add(struct intake *intake, struct slice bytes, struct error *err);
/*
 * Puts it on the disk for good, unless it is larger than the cap, and evicts others to make room.
 * Fails with "hash-mismatch" unless `expected` is its hash or NULL.
 */
int intake_keep(const struct lab *lab, struct intake *intake, const char *expected,
		struct error *err);
