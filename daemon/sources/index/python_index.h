/* The files that Python indexes, find-links pages and PyTorch's per-CUDA indexes offer. */
#pragma once

#include "sources/index/listing.h"

/*
 * Appends what the indexes and the find-links pages have: see sources/index/index_choice.h for
 * which of them count. Most wheels that are not for the catalog's machine are left out: see
 * offers_serialise().
 */
int python_index_offers(struct catalog *catalog, const char *project, struct offers *out,
			struct error *err);
/*
 * Returns 1 if a private index has the name, so that no other source may supply it; else 0 or -1.
 */
int python_index_is_private(struct catalog *catalog, const char *project, struct error *err);
/* Appends what PyTorch's index has for a variant such as "cu113", unless the name is private. */
int torch_index_offers(struct catalog *catalog, const char *variant, const char *project,
		       struct offers *out, struct error *err);
/* Sets the artifact's URL, if one of those sources lists its file, for whichever machine. */
int python_index_locate(struct catalog *catalog, struct artifact *artifact, struct error *err);
/* Reads these projects' pages side by side. A failure is kept for whoever asks for that page. */
void python_index_prefetch(struct catalog *catalog, const struct strings *projects);
