/*
 * Reading an entry's files again, to see that they hold what was unpacked; private to the store.
 * The manifest has the hashes of a zip's files. For other archives the entry's `checksums` has a
 * line for each row of the manifest, with that file's CRC-32. Earlier releases wrote none.
 */
#pragma once

#include "store/entry.h"

/* For a new entry, whose files are sorted. */
int contents_write_checksums(const struct store_entry *entry, struct error *err);
/* The first file found that holds something else or cannot be read, or NULL. Fails on a cancel. */
int contents_find_change(const struct store_entry *entry, const struct store_file **out,
			 struct error *err);
