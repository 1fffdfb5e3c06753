/*
 * A repack is the lab's cache's copy of a large wheel, in a form that is somewhat smaller and
 * unpacks several times as fast, on any number of cores. The wheel's hash cannot vouch for it, so
 * it is trusted as a shared build is: by the lab's signature. That covers the wheel's hash and the
 * index's, and the index has the hash of each frame.
 *
 * The files' contents, one after another, are cut into pieces of REPACK_PIECE_BYTES. Version 1 is
 * a zstd frame for each piece, and then the index:
 *
 *	envd-repack 1 \n
 *	SHA256 LENGTH \n	for each frame
 *	\n
 *	the entry's manifest
 */
#pragma once

#include <semaphore.h>

#include "net/http.h"
#include "store/meter.h"

#define REPACK_HEADING "envd-repack 1\n"

enum {
	REPACK_MIN_WHEEL_BYTES = 8 << 20,
	REPACK_PIECE_BYTES = 4 << 20,
	REPACK_MAX_FRAME_BYTES = REPACK_PIECE_BYTES + (64 << 10),
	REPACK_MAX_INDEX_BYTES = 64 << 20,
};

/* What the cache says of a wheel that it has repacked. */
struct repack_record {
	const char *blob, *index; /* their hashes */
	int64_t index_offset, index_size;
	const char *signer, *signature;
};

/* Signs it as that of this wheel. The secret must be valid. */
NEVER_NULL const char *repack_record_text(struct arena *arena, const struct repack_record *record,
					  const char *wheel_sha256, const char *secret);

struct repack_sink {
	int (*write)(void *context, struct slice bytes, struct error *err);
	void *context;
};

/*
 * Unpacks the wheel into `folder`, which the caller removes, and fills in the record's index. A
 * wheel whose files are not what its RECORD says is bad input.
 */
int repack_write(struct arena *arena, const char *wheel, const char *folder,
		 struct repack_sink sink, struct repack_record *out, struct error *err);

/* A repack to be fetched, and how. */
struct repack {
	struct repack_record record;
	struct http *http;
	sem_t *places; /* a thread holds one while it fetches frames */
	struct meter *downloaded;
};

/* Whether the cache could have one that this job would trust. A size of 0 is an unknown one. */
bool repack_is_possible(struct http *http, const char *file_name, int64_t size);
/* Returns 1, 0 or -1. Asking has the cache make one of a wheel that it holds. */
int repack_find(struct arena *arena, struct http *http, const char *wheel_sha256,
		struct repack_record *out, struct error *err);
