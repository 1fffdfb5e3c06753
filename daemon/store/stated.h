/*
 * Hashes that a wheel's RECORD states; private to the store. Hashing large files again would take a
 * seventh of an install's time and prove nothing, since the wheel's own hash has been checked. But
 * RECORD can be wrong, so the entry also keeps the CRC-32 that each such file was unpacked with.
 */
#pragma once

#include "base/map.h"
#include "store/entry.h"

/*
 * The SHA-256s that RECORD gives files of their path and size, by path. `files` are store_files, by
 * path; those below `least_size` are left out. The text ends in a NUL.
 */
struct map stated_hashes(struct arena *arena, struct slice record, const struct map *files,
			 int64_t least_size);
/* The CRC-32 that zip and gzip use. */
int crc_of_file(const char *path, uint32_t *out, struct error *err);
/* Adds to the text of an entry's `stated`. */
void stated_note(struct buffer *notes, const struct store_file *file, uint32_t crc);
/* Whether the file's hash was only stated, and its CRC is still the same. `folder` is the entry's.
 */
bool stated_is_unchanged(const char *folder, const struct store_file *file);
