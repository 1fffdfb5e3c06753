/* The files that Python indexes, find-links pages and PyTorch's per-CUDA indexes offer. */
#pragma once

#include "sources/offer.h"

enum {
	PARALLEL_REQUESTS = 8
};

/* Appends the files of one page of links. Any thread may call it, with its own arena. */
int index_page_read(struct arena *arena, const struct catalog *catalog,
		    const struct http_request *request, struct index_files *out, bool *absent,
		    struct error *err);
/*
 * Appends what the index, the extra indexes and the find-links pages have, in that order. Most
 * wheels that are not for the catalog's machine are left out: see sources/offer_pack.h.
 */
int python_index_offers(struct catalog *catalog, const char *project, struct offers *out,
			struct error *err);
/* Appends what PyTorch's index has for a variant such as "cu113". */
int torch_index_offers(struct catalog *catalog, const char *variant, const char *project,
		       struct offers *out, struct error *err);
/* Sets the artifact's URL, if one of those sources lists its file, for whichever machine. */
int python_index_locate(struct catalog *catalog, struct artifact *artifact, struct error *err);
/* Reads these projects' pages side by side. A failure is kept for whoever asks for that page. */
void python_index_prefetch(struct catalog *catalog, const struct strings *projects);
