/*
 * An image's layers. Those of the prefix are not compressed, since a compressor's output depends on
 * its version and on the processor, and so would the digest. Nor are they stored: each is made once
 * for its hash, and once more where it is written.
 */
#pragma once

#include "image/stage.h"

struct layer {
	const char *sha256;
	int64_t size;
	const char *tar_sha256;  /* before compression */
	const char *compression; /* "gzip", "zstd" or NULL */

	const char *path; /* a base's layer is this file... */
	/* ...and the prefix's has these members, in order. A folder's source is NULL. */
	struct staged_files members;
	struct strings packages;
};

struct layers VEC(struct layer);

struct byte_sink {
	int (*write)(void *context, struct slice bytes, struct error *err);
	void *context;
};

/* Appends the layers of the prefix to those of the base, and hashes them on all cores. */
int layers_add(struct arena *arena, const struct stage *stage, struct layers *layers,
	       struct error *err);

/* Safe on any thread. */
int layer_write(const struct layer *layer, const struct byte_sink *sink, struct error *err);
