/* Checking a prefix against its plan, by what its binaries hold and by loading them. Private to
 * ops/. */
#pragma once

#include "doctor/finding.h"
#include "ops/stock.h"

/* A prefix that has just been changed. */
struct changed_prefix {
	const char *path;
	const struct lock *lock;
	const struct stock *arrived;
	bool has_project_check; /* that follows, and loads the project's own modules */
};

/* What may yet be done about a failure. */
struct recourse {
	const struct locked_package *unfit; /* a ready-made wheel that later plans will avoid */
	bool is_of_python; /* an import failed in a way that other packages beside it may mend */
};

/* Reads the binaries of torch and of prebuilt wheels, and imports the extensions. */
int verify(struct job *job, const struct changed_prefix *prefix, struct recourse *recourse,
	   struct error *err);
/* verify_gpu.c: runs torch and the recipes' checks on this machine's GPUs, if it has any. */
int verify_on_gpu(struct job *job, const struct lock *lock, const char *prefix, struct error *err);

/* verify_imports.c */

/* Imports the extensions that have arrived, or all of them if torch has. */
int verify_imports(struct job *job, const struct changed_prefix *prefix, struct recourse *recourse,
		   struct error *err);
/* For doctor: adds a finding for each of the lock's extensions that does not import. */
int verify_all_imports(struct job *job, const struct lock *lock, const char *prefix,
		       struct findings *findings, struct error *err);

/* verify_prebuilt.c */

/* Whether it is a compiled wheel of an extension that has a recipe, from whichever source. */
bool is_prebuilt_extension(struct job *job, const struct lock *lock,
			   const struct locked_package *package);
/* Fails if the item is such a wheel, and needs a newer glibc or has no code for one of the GPUs. */
int verify_wheel_code(struct job *job, const struct lock *lock, const struct stocked *item,
		      struct error *err);
/*
 * Fetches and reads the plan's prebuilt wheels, before anything else is. Returns 1 if the plan has
 * to be made again, since one of them is now known to be unfit.
 */
int verify_prebuilt(struct job *job, const struct lock *lock, const struct lock *earlier,
		    struct error *err);
/* Advises on a failure of an unfit wheel, for a command that does not plan. Returns -1. */
int advise_planning_again(struct error *err);
