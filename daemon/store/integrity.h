/*
 * Whether an entry's files still hold what was unpacked. Any thread may call.
 *
 * The quick check compares sizes, times and modes with the manifest. The full one also reads each
 * file, and compares it with its SHA-256 in the manifest, which only a zip's files have, or with
 * its CRC-32 in one of these:
 *
 *	checksums	a line for each row of the manifest, for an archive that is no zip
 *	stated		"SHA256 CRC" for each file whose hash was taken on trust from RECORD
 *
 * An entry that an earlier release unpacked may have neither.
 *
 * Unpacking does not wait for the disk, and a power cut can leave a file with its size and time but
 * not its bytes. So the first later job that uses an entry checks it in full. At its end that job
 * waits for the disk and marks the entry as synced, after which the quick check is enough. A job
 * that syncs the whole filesystem anyway, for its prefix, marks what it has unpacked at once.
 */
#pragma once

#include "store/manifest.h"
#include "store/store.h"

/* For a new entry, whose files are sorted. */
int integrity_write_checksums(const struct store_entry *entry, struct error *err);
/* Adds a line to the text of a new entry's `stated`. */
void integrity_note_stated(struct buffer *notes, const struct store_file *file, uint32_t crc);
/* This job has just unpacked the entry, and so need not read it. */
void integrity_note_unpacked(const struct store_entry *entry);

/* The full check. *out is a file that has changed or cannot be read, or NULL. Fails on a cancel. */
int integrity_find_change(const struct store_entry *entry, const struct store_file **out,
			  struct error *err);
/* Marks the entries that this job has read, which it must still hold. For arena_defer(). */
void integrity_mark_synced(void *unused);

/* Waits until all that was written to the folder's filesystem is on the disk. */
int filesystem_sync(const char *folder, struct error *err);
/* The same, and then marks the entries there that this job has unpacked or read. */
int integrity_sync_filesystem(const char *folder, struct error *err);

/*
 * repacked.c: an earlier release could fill an entry from a repack: the lab's own copy of a wheel's
 * files, which the wheel's hash does not vouch for. It marked such an entry with the file `signer`.
 * The entry counts as absent, and so is fetched again. When it goes, an empty file repacked/SHA256
 * records the time, so that prefixes which were installed from it earlier are installed again.
 */

/* `folder` is the entry's. */
bool entry_is_repacked(const char *folder);
/* To be called before an entry is replaced or removed. It does nothing for an ordinary one. */
int repacked_note_leaving(const char *folder, struct error *err);
/*
 * Files of this archive that were installed before the time returned, in nanoseconds, may have come
 * from a repack. It is 0 where the store never held one.
 */
int64_t repacked_until(const struct store *store, const char *sha256);
