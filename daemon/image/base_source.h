/* What the files that read a base image share. Everything lives in the catalog's arena. */
#pragma once

#include "image/base.h"
#include "image/reference.h"

enum {
	IMAGE_DOCUMENT_LIMIT = 4 << 20
};

/* A registry or an archive. */
struct blob_source {
	/* Gives the path of a file that has been checked to have this hash. */
	int (*get)(void *context, const char *sha256, bool is_manifest, const char **path,
		   struct error *err);
	void *context;
};

/* base.c */

/* Says that the base is damaged or malformed, and returns -1. */
int base_refuse(const char *reason, struct error *err);
int base_read_document(struct arena *arena, const char *path, const cJSON **out, struct error *err);
/* Follows a manifest, or an index of them, to the configuration and the layers for this machine. */
int base_follow(struct catalog *catalog, const struct blob_source *source, const char *sha256,
		struct base_image *out, struct error *err);
/* The hash of the manifest that an index has for this machine. `wanted` is a name, or NULL. */
int base_choose(struct catalog *catalog, const cJSON *index, const char *wanted, const char **out,
		struct error *err);
/* For an archive with these images, of which `wanted` (a name, or NULL) picks none. Returns -1. */
int base_refuse_choice(struct arena *arena, const struct strings *names, const char *wanted,
		       struct error *err);
/* Whether `wanted` is the name, or its end after a slash or a colon. False for a NULL name. */
bool base_name_matches(const char *name, const char *wanted);
int base_check_platform(const struct catalog *catalog, const cJSON *config, struct error *err);

/* registry.c and base_archive.c: each sets the base's `sha256`, `config` and `layers`. */

int registry_pull(struct catalog *catalog, const struct reference *reference,
		  struct base_image *out, struct error *err);
int base_read_archive(struct catalog *catalog, const char *path, const char *wanted,
		      const char *scratch, struct base_image *out, struct error *err);

/*
 * registry_login.c: "USER:PASSWORD" for the registry, encoded as in a URL, from the files in which
 * podman and Docker keep logins, or else from netrc. NULL if there is none.
 */
const char *registry_login(struct arena *arena, const struct reference *reference);

/* base_files.c: reads every layer, holds it to the configuration, and fills in the rest of the
 * base. */
int base_read_files(struct arena *arena, const char *scratch, struct base_image *base,
		    struct error *err);
