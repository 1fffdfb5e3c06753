/* The JSON that makes layers an image. The texts live in the context's arena. */
#pragma once

#include "image/base.h"
#include "image/reference.h"

struct image_documents {
	struct slice config, manifest;
	struct slice index;           /* index.json, by which an OCI layout is read */
	struct slice docker_manifest; /* manifest.json, by which Docker before 25 loads it */
};

/* The name goes only into the last two, so it has no say in the digest. */
struct image_documents documents_make(const struct context *context, const struct stage *stage,
				      const struct base_image *base, const struct layers *layers,
				      const struct reference *name);

/* "blobs/sha256/DIGITS". */
NEVER_NULL const char *blob_member_name(struct arena *arena, const char *sha256);
