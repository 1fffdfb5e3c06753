/* One member of a zip archive, inflated, checked and hashed in one pass; private to the store. */
#pragma once

#include "base/hash.h"
#include "formats/binary/zip.h"
#include "store/meter.h"

enum {
	ZIP_MEMBER_CHUNK_BYTES = 256 * 1024
};

struct zip_member {
	const struct zip_source *source; /* is read in order, a chunk at most at a time */
	const struct zip_entry *entry;
	int64_t offset;      /* of its compressed bytes */
	struct meter *meter; /* counts those */
};

/* `sha256` has room for a hash, or is NULL. */
int zip_member_write(const struct zip_member *member, int fd, char *sha256, struct error *err);
