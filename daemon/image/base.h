/*
 * The image that the prefix goes on top of. Its layers are checked and read, but never unpacked,
 * and none of its programs is run. Everything lives in the catalog's arena.
 */
#pragma once

#include "base/json.h"
#include "image/layer.h"
#include "sources/catalog.h"

struct base_image {
	const char *name;   /* as it was given, for messages */
	const char *sha256; /* of its manifest; NULL for what an older `docker save` wrote */
	const cJSON *config;
	struct layers layers;

	/* What its files show, once later layers have replaced and removed theirs. */
	const char *glibc;     /* "2.36", or NULL */
	const char *libstdcxx; /* the newest GLIBCXX version that it defines, or NULL */
	struct map libraries;  /* the file names of its shared libraries, as a set */
	bool has_musl;
	bool has_prefix; /* something is in the way of IMAGE_PREFIX */
};

/* Takes the image for the catalog's machine. What it keeps in `scratch` has to outlast the result.
 */
int base_open(struct catalog *catalog, const char *name, const char *scratch,
	      struct base_image *out, struct error *err);
