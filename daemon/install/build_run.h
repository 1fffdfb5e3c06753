/*
 * Making a set's wheels from source. A build is identified by its key, a hash of all its inputs,
 * and its wheel is kept under that key for every later environment (install/kept_build.h).
 */
#pragma once

#include "build/wheel_build.h"
#include "install/fetch_list.h"
#include "plan/problem.h"

/* One package of a set, to be made from its source. */
struct source_build {
	const struct locked_set *set;
	struct locked_package *package;
	const struct foreign_packages *foreign; /* NULL unless the environment is not envd's */
	/* For a build in place: a copy of the source, of which only the modules are made. */
	const char *copy;
	/* With `copy`: the source as the planner knows it. */
	const struct artifact *planned;
	const char *tree;          /* with `copy`: the user's folder that it is a copy of */
	struct build_fault *fault; /* for install/build_retry.h; may be NULL */
};

struct source_builds VEC(struct source_build);

/* Sets *entry if the package has been built before, here or by the lab. It needs its key. */
int build_look_up(struct catalog *catalog, const struct locked_package *package,
		  const struct store_entry **entry, struct error *err);
/* Fetches what the build needs, and runs it unless another command just has. */
int build_run(struct catalog *catalog, const struct source_build *source,
	      const struct store_entry **entry, struct error *err);

/* build_key.c */

/* NULL in *out while an input has no hash. */
int build_key(struct catalog *catalog, const struct source_build *of, const char **out,
	      struct error *err);
/* A hash of the same inputs without the source and the GPUs, for build/object_cache.h. */
int build_tools_key(struct catalog *catalog, const struct source_build *of, const char **out,
		    struct error *err);
/* Gives its key to each of the set's builds. `foreign` may be NULL. */
int build_keys_assign(struct catalog *catalog, struct locked_set *set,
		      const struct foreign_packages *foreign, struct error *err);
/* NULL in *out for a build without a recipe. */
int build_recipe(struct arena *arena, const struct matrix *matrix, const struct locked_build *build,
		 const cJSON **out, struct error *err);

/* build_prepare.c */

/* Makes the prefix and the toolchain of a build, which last as long as the arena. */
int build_prepare(struct catalog *catalog, struct arena *arena, const struct source_build *source,
		  struct build_spec *work, struct error *err);
/* Fetches the set's toolchain and `list`, links conda packages in `folder`, and fills `work`. */
int build_prepare_toolchain(struct catalog *catalog, const struct locked_set *set,
			    struct fetch_list list, bool with_cuda, const char *folder,
			    struct build_spec *work, struct error *err);
