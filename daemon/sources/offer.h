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

/*
 * False unless the file is a wheel or an sdist of the project. The artifact is left to the caller.
 */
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
