/*
 * An earlier release could fill an entry from a repack: the lab's own copy of a wheel's files,
 * which the wheel's hash does not vouch for. It marked such an entry with the file `signer`. The
 * entry counts as absent, and so is fetched again. When it goes, an empty file repacked/SHA256
 * records the time, so that prefixes which were installed from it earlier are installed again.
 */
#pragma once

#include "store/store.h"

/* `folder` is the entry's. */
bool entry_is_repacked(const char *folder);
/* To be called before an entry is replaced or removed. It does nothing for an ordinary one. */
int repacked_note_leaving(const char *folder, struct error *err);
/*
 * Files of this archive that were installed before the time returned, in nanoseconds, may have come
 * from a repack. It is 0 where the store never held one.
 */
int64_t repacked_until(const struct store *store, const char *sha256);
