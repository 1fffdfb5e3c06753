/* What the users of libarchive share: its handles' lifetime, and writing plain files as members. */
#pragma once

#include <archive.h>

#include "base/error.h"
#include "base/hash.h"

/* Takes what archive_read_new() or archive_write_new() returns, and has arena_free() free it. */
NEVER_NULL struct archive *libarchive_adopt(struct arena *arena, struct archive *archive);

struct packer {
	struct archive *archive;
	const char *path;       /* that it writes to, for messages */
	bool keeps_executables; /* otherwise every member has the mode 0644 */
};

/* Turns the failure of a call on the archive into an error, and returns -1. */
int packer_failed(const struct packer *packer, struct error *err);
int packer_add_text(const struct packer *packer, const char *name, struct slice text,
		    struct error *err);
/* The file's bytes also go into `hash`, unless that is NULL. */
int packer_add_file(const struct packer *packer, const char *name, const char *path,
		    struct sha256 *hash, struct error *err);
