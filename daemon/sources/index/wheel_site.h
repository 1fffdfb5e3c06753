/*
 * The sites on which extensions' authors publish prebuilt wheels. A place there is "SITE/PATH",
 * where SITE names a row of the matrix, so that no lock holds an address. It is a page of links if
 * it ends in ".html", and otherwise one wheel.
 */
#pragma once

#include "sources/index/python_index.h"

/* False once the site has been skipped, or if it is turned off or unknown. */
bool wheel_site_is_open(struct catalog *catalog, const char *site);
/* Appends the project's wheels at the place. */
int wheel_site_offers(struct catalog *catalog, const char *place, const char *project,
		      struct offers *out, struct error *err);
/* The place at which a prebuilt artifact was found. */
NEVER_NULL const char *wheel_site_place(struct arena *arena, const struct artifact *artifact);
/* Sets a prebuilt artifact's URL, if its site still has it. */
int wheel_site_locate(struct catalog *catalog, struct artifact *artifact, struct error *err);
