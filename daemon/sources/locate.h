/* From an artifact, as a lock names it, to its bytes, by way of the sources configured now. */
#pragma once

#include "sources/catalog.h"

struct wanted_artifact {
	const char *label; /* "torch 1.11.0" */
	struct artifact *artifact;
	const struct store_entry **entry; /* gets the result */
};

struct wanted_artifacts VEC(struct wanted_artifact);

/*
 * Puts archives into the store, side by side, and gives hashless ones their hash. No source is
 * asked about one that is there already.
 */
int artifacts_fetch(struct catalog *catalog, const struct wanted_artifacts *wanted,
		    struct error *err);
int artifact_fetch(struct catalog *catalog, struct artifact *artifact,
		   const struct store_entry **out, struct error *err);

/* Sets the artifact's URL, unless it has one. Fails with "not-found" if its source lacks it. */
int artifact_locate(struct catalog *catalog, struct artifact *artifact, struct error *err);
/* After a failed download: true if the file's source gives another URL, which is then set. */
bool artifact_relocate(struct catalog *catalog, struct artifact *artifact, const struct error *why);

/*
 * A lock keeps ${VARIABLES} in a URL, so it cannot show that one now has a value that names other
 * content. For that, the address that supplied a file or a commit is kept with its hash or id.
 */
void artifact_note_address(struct catalog *catalog, const struct artifact *artifact);
bool artifact_address_has_changed(struct catalog *catalog, const struct artifact *locked);
