/*
 * A project's offers, in a form that is kept between jobs and costs next to nothing to read. Most
 * of a long page is wheels for other systems, and what is left is packed in order.
 */
#pragma once

#include "sources/offer.h"

/* Names the form, and has to change with it or with what is read from a page. */
#define OFFER_PACK_FORM "offers-1"

/*
 * `folder` ends with the project's name, and stands before a file's in its artifact's path. Of the
 * wheels that Linux on `machine` cannot use, each version keeps the earliest, which shows that it
 * exists and since when. A NULL machine keeps all.
 */
struct slice offers_pack(struct arena *arena, const struct index_files *files, const char *folder,
			 const char *machine);
/* Appends them, newest first. They point into the pack, which must be NUL-terminated. */
void offers_unpack(struct arena *arena, struct slice pack, const char *source, struct offers *out);
