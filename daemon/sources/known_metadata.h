/*
 * The metadata of wheels, and that of sources and conda builds once it has been seen. It is kept
 * under HOME/cache/metadata, since an artifact's content never changes.
 */
#pragma once

#include "formats/python/metadata.h"
#include "sources/python_index.h"

/* From the cache, the store, PEP 658, Range requests or at last the whole wheel. */
int wheel_metadata(struct catalog *catalog, const struct offer *offer, struct metadata *out,
		   struct error *err);

struct wheels VEC(const struct offer *);

/* False offline, where the metadata cannot be kept, and once it has been tried. */
bool wheel_metadata_can_prefetch(struct catalog *catalog, const struct offer *offer);
/*
 * Fetches side by side, for metadata_recall(), what can be had without a whole wheel, and returns
 * the wheels that it tried. A failure is left for wheel_metadata() to meet.
 */
struct wheels wheel_metadata_prefetch(struct catalog *catalog, const struct wheels *wheels);

/* False until metadata_learn() has been told of this artifact. `subdirectory` may be NULL. */
bool metadata_recall(struct catalog *catalog, const struct artifact *artifact,
		     const char *subdirectory, struct metadata *out);
bool metadata_recall_text(struct catalog *catalog, const struct artifact *artifact,
			  const char *subdirectory, struct slice *out);
/*
 * Keeps the metadata in `entry`, which is the artifact or was built from it. Returns whether that
 * is news, in which case a plan made without it may be wrong.
 */
bool metadata_learn(struct catalog *catalog, const struct artifact *artifact,
		    const char *subdirectory, const struct store_entry *entry);
/* The same for the text of a METADATA file. */
bool metadata_keep(struct catalog *catalog, const struct artifact *artifact,
		   const char *subdirectory, struct slice text);
int metadata_of_entry(struct arena *arena, const struct store_entry *entry, struct metadata *out,
		      struct error *err);
/* Where it is kept. NULL for a local file with no hash, which may change under its name. */
const char *metadata_path(struct catalog *catalog, const struct artifact *artifact,
			  const char *subdirectory);

/* Likewise, what a source's backend asks for beyond the build requirements that it declares. */
struct strings build_requires_recall(struct catalog *catalog, const struct artifact *artifact,
				     const char *subdirectory);
bool build_requires_keep(struct catalog *catalog, const struct artifact *artifact,
			 const char *subdirectory, struct slice lines);
