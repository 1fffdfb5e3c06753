/*
 * A set as a container image: a base's layers, and above them a prefix at IMAGE_PREFIX. Nothing of
 * this machine, its user or the time goes in, so the same set and base give the same digest.
 *
 *	base.h		reads the base, from a registry or an archive
 *	stage.h		fills the prefix in a scratch folder, with its bytecode
 *	fit.h		holds the two to each other
 *	layer.h		divides the prefix into layers
 *	documents.h	makes the configuration, the manifest and the indexes
 *	output.h	writes it all
 *
 * Everything lives in the context's arena.
 */
#pragma once

#include "image/layer.h"
#include "install/context.h"

struct image_request {
	const char *base;   /* a path, or else a reference with its registry */
	const char *output; /* a folder if it is one or ends in a slash, and else a tar file */
	const char *name;   /* NULL names the image after the output */
};

struct image {
	const char *name; /* "localhost/env:latest" */
	const char *manifest_sha256, *config_sha256;
	const char *base_sha256; /* of the base's manifest; NULL if it came without one */
	struct layers layers;    /* the base's first */
};

/* The context needs its sources open, for the set's machine. It fetches and builds what it lacks.
 */
int image_export(struct context *context, const struct locked_set *set,
		 const struct image_request *request, struct image *out, struct error *err);
