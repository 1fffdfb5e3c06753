/*
 * Hashes that a wheel's RECORD states; private to the store. Hashing large files again would take a
 * seventh of an install's time and prove nothing, since the wheel's own hash has been checked. But
 * RECORD can be wrong, so the entry also keeps the CRC-32 that each such file was unpacked with.
 */
#pragma once

#include "store/entry.h"

/* The SHA-256 that RECORD gives a file of this path and size, or NULL. */
const char *stated_hash(struct arena *arena, struct slice record, const struct store_file *file);
/* Adds to the text of an entry's `stated`. */
void stated_note(struct buffer *notes, const struct store_file *file, uint32_t crc);
/* Whether the file's hash was only stated, and its CRC is still the same. `folder` is the entry's.
 */
bool stated_is_unchanged(const char *folder, const struct store_file *file);
