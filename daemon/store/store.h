/*
 * The store keeps each archive unpacked once, in HOME/store/v1/SHA256/, and not the archive itself.
 * An entry appears by one rename, so it is whole or absent. Any number of jobs, on any number of
 * machines, may share a store; those that want the same archive share one download.
 *
 * The file name says the format: .whl, .conda, .deb, .zip, .tar, .tar.gz, .tgz, .tar.bz2, .tar.xz
 * or .tar.zst. Entries live in the caller's arena.
 */
#pragma once

#include "net/http.h"
#include "store/manifest.h"

/* The caller fills it in, and it holds no state of its own. */
struct store {
	const char *home;
	struct http *http; /* only store_fetch() needs it */
	const struct reporter *reporter;
};

/* The entry, going by its manifest alone, or NULL. For estimates: store_fetch() also checks it. */
const struct store_entry *store_lookup(struct arena *arena, const struct store *store,
				       const char *sha256);
/* False when a file has changed, or a power cut has damaged it (store/integrity.h). */
bool store_is_intact(const struct store_entry *entry);
/* As store_lookup(), but NULL too for an entry that is not intact. */
const struct store_entry *store_lookup_intact(struct arena *arena, const struct store *store,
					      const char *sha256);

struct store_request {
	const char *label; /* for messages: "torch 1.11.0" */
	const char *url;
	const char *file_name; /* NULL takes it from the URL */
	const char *sha256;    /* when NULL, that of the first download is remembered for the URL */
	int64_t size;          /* 0 when unknown */
	/* When not 0, only so much of a .deb is fetched and hashed; its whole files are kept. */
	int64_t prefix_bytes;
	const struct store_entry *entry; /* the result */
};

/*
 * Gives every request its entry. Those that are absent or not intact are downloaded and unpacked
 * side by side, the largest first. After a failure, the requests that were met have their entries.
 */
int store_fetch(struct arena *arena, const struct store *store, struct store_request *requests,
		size_t count, struct error *err);

/* Adds a local archive, which stays where it is. */
int store_add_file(struct arena *arena, const struct store *store, const char *path,
		   const struct store_entry **out, struct error *err);

/*
 * Refuses work that is sure to fill a disk, with STATUS_LOCAL and "disk-full". `bytes` is the least
 * that `what` ("the downloads") will take below `folder`, which need not exist.
 */
int require_free_space(const char *folder, int64_t bytes, const char *what, struct error *err);
