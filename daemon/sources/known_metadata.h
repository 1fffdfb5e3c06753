/*
 * What an artifact requires. A wheel's metadata can be fetched. That of a source or a conda package
 * is known only once it has been built or unpacked. Both are kept by sources/learned.h. A
 * `subdirectory` is that of the project within a source, and may be NULL.
 */
#pragma once

#include "formats/python/metadata.h"
#include "sources/index/python_index.h"
#include "sources/learned.h"

/* Takes it from the cache, the store, a PEP 658 file, Range requests or at last the whole wheel. */
int wheel_metadata(struct catalog *catalog, const struct offer *offer, struct metadata *out,
		   struct error *err);

struct wheels VEC(const struct offer *);

/* False offline, where the metadata cannot be kept, and once it has been tried. */
bool wheel_metadata_can_prefetch(struct catalog *catalog, const struct offer *offer);
/*
 * Fetches in parallel, for metadata_recall(), what can be had without a whole wheel, and returns
 * the wheels that it tried. A failure is left for wheel_metadata() to meet.
 */
struct wheels wheel_metadata_prefetch(struct catalog *catalog, const struct wheels *wheels);

/* Asks no source. False unless the metadata has been kept. */
bool metadata_recall(struct catalog *catalog, const struct artifact *artifact,
		     const char *subdirectory, struct metadata *out);
/* Keeps the text of a METADATA file, and returns whether it is news. */
bool metadata_keep(struct catalog *catalog, const struct artifact *artifact,
		   const char *subdirectory, struct slice text);
/* The same for the METADATA in `entry`, which is the artifact or was built from it. */
bool metadata_learn(struct catalog *catalog, const struct artifact *artifact,
		    const char *subdirectory, const struct store_entry *entry);
int metadata_of_entry(struct arena *arena, const struct store_entry *entry, struct metadata *out,
		      struct error *err);

/* What a source's backend has asked for beyond the build requirements that the source declares. */
struct strings build_requires_recall(struct catalog *catalog, const struct artifact *artifact,
				     const char *subdirectory);
