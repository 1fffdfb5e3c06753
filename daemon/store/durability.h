/*
 * Telling the entries that a power cut has damaged. An install does not wait for the disk, and a
 * cut can leave a file with its size and time but not its bytes. So the first later job that uses
 * an entry reads it whole. At its end that job waits for the disk and marks the entry as synced,
 * after which sizes and times are enough. Any thread may call.
 */
#pragma once

#include "store/entry.h"

/* This job has just unpacked it, and so need not read it. */
void durability_note_unpacked(const struct store_entry *entry);
/* False if its files do not hold what was unpacked, or the job is cancelled. */
bool durability_check(const struct store_entry *entry);
/* Marks the entries that this job has read, which it must still hold. For arena_defer(). */
void durability_finish(void *unused);

/* Waits until all that was written to the folder's filesystem is on the disk. */
int filesystem_sync(const char *folder, struct error *err);
