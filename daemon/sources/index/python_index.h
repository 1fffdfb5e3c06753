/* The files that Python indexes, find-links pages and PyTorch's per-CUDA indexes offer. */
#pragma once

#include "sources/index/listing.h"

/*
 * Appends what the indexes and the find-links pages have: see sources/index/python_index.h for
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

/*
 * index_choice.c: which indexes a project's files come from. Anybody can publish under a free name
 * on the public index, so a name that a private index has comes from there alone, and the public
 * ones are not asked about it. For python_index.c.
 */

struct chosen_offers {
	struct offers offers;
	struct offers from_pytorch; /* of an index that is PyTorch's, or a mirror of it */
	bool is_private;
};

/* `machine` is whose wheels are wanted, or NULL for all. */
int index_choose(struct catalog *catalog, const char *project, const char *machine,
		 struct chosen_offers *out, struct error *err);

/*
 * wheel_site.c: the sites on which extensions' authors publish prebuilt wheels. A place there is
 * "SITE/PATH", where SITE names a row of the matrix, so that no lock holds an address. It is a page
 * of links if it ends in ".html", and otherwise one wheel.
 */

/* False once the site has been skipped, or if it is turned off or unknown. */
bool wheel_site_is_open(struct catalog *catalog, const char *site);
/* Appends the project's wheels at the place. */
int wheel_site_offers(struct catalog *catalog, const char *place, const char *project,
		      struct offers *out, struct error *err);
/* The place at which a prebuilt artifact was found. */
NEVER_NULL const char *wheel_site_place(struct arena *arena, const struct artifact *artifact);
/* Sets a prebuilt artifact's URL, if its site still has it. */
int wheel_site_locate(struct catalog *catalog, struct artifact *artifact, struct error *err);
