/*
 * Checking a prefix against its plan: by what its binaries hold, by importing them, and on the GPU.
 */
#pragma once

#include "check/finding.h"
#include "check/gpu_run.h"
#include "install/context.h"
#include "install/fetch_list.h"
#include "install/result.h"

/* A prefix that has just been changed. */
struct changed_prefix {
	const char *path;
	const struct locked_set *set;
	const struct fetch_list *arrived;
	bool has_project_check; /* it follows, and loads the project's own modules */
};

/* What a new plan could do about a failure of verify(). */
struct verify_failure {
	const struct locked_package *unfit; /* a ready-made wheel that later plans will avoid */
	bool is_of_python; /* an import failed in a way that other packages beside it may mend */
};

/* Reads the binaries of torch and of prebuilt wheels, and imports the extensions. */
int verify(const struct context *context, const struct changed_prefix *prefix,
	   struct verify_failure *failure, struct error *err);
/* verify_gpu.c */

/* Adds the check of the package's recipe, if it has one. */
void add_gpu_check(const struct context *context, const char *name, const char *version,
		   struct gpu_run *trial);
/* Adds the package's row of gpu_checks, if it has one and is meant to run on these GPUs. */
void add_separate_check(const struct context *context, const char *name,
			const struct wheel_verdict *verdict, enum asker asker,
			struct gpu_run *trial);
/* The same for each package of a set. */
void add_locked_checks(const struct context *context, const struct locked_set *set,
		       const struct host *host, struct gpu_run *trial);
/*
 * Runs torch and the trial's checks in its Python, on the host's GPUs that this machine really has.
 * Each step that fails adds a finding.
 */
int try_on_gpus(const struct context *context, const struct host *host, struct gpu_run trial,
		struct gpu_results *out, struct findings *findings, struct error *err);
/* Whether verify_on_gpu() would have anything to run for this set. */
bool has_gpu_tests(const struct context *context, const struct locked_set *set);
/* try_on_gpus() for a prefix that has just been changed, where a finding is a failure. */
int verify_on_gpu(const struct context *context, const struct locked_set *set, const char *prefix,
		  struct gpu_results *out, struct error *err);

/* verify_imports.c */

/* Imports the extensions that have arrived, or all of them if torch has. */
int verify_imports(const struct context *context, const struct changed_prefix *prefix,
		   struct verify_failure *failure, struct error *err);
/* For doctor: adds a finding for each of the lock's extensions that does not import. */
int verify_all_imports(const struct context *context, const struct locked_set *set,
		       const char *prefix, struct findings *findings, struct error *err);

/* verify_prebuilt.c */

/* Whether it is a compiled wheel of an extension that has a recipe, from whichever source. */
bool is_prebuilt_extension(const struct context *context, const struct locked_set *set,
			   const struct locked_package *package);
/* Fails if the item is such a wheel, and needs a newer glibc or has no code for one of the GPUs. */
int verify_wheel_code(const struct context *context, const struct locked_set *set,
		      const struct fetch_item *item, struct error *err);
/*
 * Fetches and reads the plan's prebuilt wheels, before anything else is. Returns an enum replan, or
 * -1.
 */
int verify_prebuilt(const struct context *context, const struct locked_set *set,
		    const struct locked_set *earlier, struct error *err);
/* Advises on a failure of an unfit wheel, for a command that does not plan. Returns -1. */
int advise_planning_again(struct error *err);
