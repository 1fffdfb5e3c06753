/* The files that a source has of one Python project. */
#pragma once

#include "formats/python/index_page.h"
#include "formats/python/wheel.h"
#include "sources/catalog.h"

/* What sets a wheel apart from the others of its version. */
struct wheel_kind {
	const char *build; /* "" when there is none */
	struct wheel_tags tags;
};

/* A wheel or an sdist of one project. */
struct offer {
	struct artifact artifact;
	const struct index_file *listed;
	struct version version;
	const struct wheel_kind *wheel; /* NULL for an sdist */
};

struct offers VEC(struct offer);

/* False unless it is a wheel or an sdist of the project. The caller sets the source and path. */
bool offer_from_file(struct arena *arena, const struct index_file *file, const char *project,
		     struct offer *out);
/* Whether it is a wheel that Linux on this machine cannot use. */
bool offer_is_foreign(const struct offer *offer, const char *machine);
/* Whether it is a wheel for one platform, as against plain Python or an sdist. */
bool offer_is_compiled(const struct offer *offer);
/*
 * The build of torch that it is for, such as "cu113": its version's label, or else the folder of
 * PyTorch's that it lies in. NULL if nothing says.
 */
const char *offer_variant(struct arena *arena, const struct offer *offer);
/* Newest first, and wheels before sdists. */
void offers_sort(struct offers *offers);
/* Whether the source is one of those whose files python_index_offers() pools. */
bool source_is_pooled(const char *source);
/* Whether one of those sources listed the file under this project's name. */
bool artifact_is_of_project(struct arena *arena, const char *project,
			    const struct artifact *artifact);

/* offer_cache.c */

/* Names the serialised form. It has to change with that, or with what is read from a page. */
#define OFFERS_FORMAT "offers-1"

/*
 * `folder` ends with the project's name, and stands before a file's in its artifact's path. Most of
 * a long page is wheels that Linux on `machine` cannot use. Of those each version keeps only the
 * earliest, which shows that it exists and since when. A NULL machine keeps all.
 */
struct slice offers_serialise(struct arena *arena, const struct index_files *files,
			      const char *folder, const char *machine);
/* Fills an empty list, newest first. It points into the text, which must be NUL-terminated. */
void offers_deserialise(struct arena *arena, struct slice serialised, const char *source,
			struct offers *out);
