/*
 * How the store is laid out and written to; private to it.
 *
 *	SHA256/tree, SHA256/manifest	an entry
 *	SHA256/stated			see store/integrity.h, also for the next two
 *	SHA256/checksums		the CRCs of the files of an archive that is no zip
 *	SHA256/synced/			empty; the entry is known to be whole on the disk
 *	SHA256/bytecode/		see store/compiled.h
 *	SHA256/signer, repacked/SHA256	see store/integrity.h
 *	urls/KEY			the hash of what a hashless URL gave
 *	locks/KEY			held by whoever works on tmp/KEY*, or replaces that entry
 *	tmp/KEY*			downloads and trees in progress
 *
 * A key is an archive's hash, or the hash of a URL. A URL's lock is taken before an archive's.
 */
#pragma once

#include "store/store.h"
#include "store/unpack.h"

NEVER_NULL const char *store_path(struct arena *arena, const struct store *store, const char *area,
				  const char *name);
/* Returns the descriptor that holds the lock. */
int store_lock(const struct store *store, const char *key, bool wait, struct error *err);
/*
 * Hashes an archive that others may write to. The status goes into the `hashed` of its struct
 * archive_file, by which store_publish() notices a change.
 */
int store_hash_local(const char *path, struct stat *status, char sha256[SHA256_HEX_SIZE],
		     struct error *err);
/* Unpacks and publishes, in place of any entry that is there. The caller holds the hash's lock. */
int store_publish(struct arena *arena, const struct store *store, const char *sha256,
		  const struct archive_file *archive, const struct store_entry **out,
		  struct error *err);
/* Takes the lock, and publishes unless an intact entry is there. */
int store_adopt(struct arena *arena, const struct store *store, const char *sha256,
		const struct archive_file *archive, const struct store_entry **out,
		struct error *err);
/* Removes what dead jobs left, but for downloads recent enough to be taken up again. */
void store_sweep(const struct store *store);
