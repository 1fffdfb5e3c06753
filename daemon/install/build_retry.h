/*
 * What to change when a source's backend or its build has failed. In this order, the next plan gets
 *
 * 1. the package of a module that it could not import;
 * 2. the library of a header that its compiler lacked;
 * 3. the build tools of the source's own day, and then those of its Python's if that is later.
 *
 * The failures of one command are held in the catalog, so that none is repeated.
 */
#pragma once

#include "install/build_run.h"

/*
 * After a failure with *err and the source's `fault`. Returns an enum replan, or -1 with the most
 * telling of the source's failures in *err.
 */
int build_retry(struct catalog *catalog, const struct source_build *source, struct error *err);
/* Where there can be no other plan: adds to *err what one would try. It always fails. */
int build_advise_retry(const struct source_build *source, struct error *err);
/* The backend has done what it was asked, so later commands start with the same tools. */
void build_note_success(struct catalog *catalog, const struct source_build *source);
/* Fails as it did before, if the source has failed with the same packages in this command. */
int build_refuse_repeat(struct catalog *catalog, const struct source_build *source,
			struct error *err);
