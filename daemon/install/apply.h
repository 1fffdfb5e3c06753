/*
 * The steps from a set to a prefix. install/loop.c calls them in this order, and may stop between
 * any two in order to plan again:
 *
 *	apply_find_builds()
 *	apply_fetch_for_builds()
 *	apply_build()
 *	apply_fetch()
 *	apply_link()	the new prefix is live, but any failure or kill still puts the old one back
 *	apply_keep()
 */
#pragma once

#include "install/fetch_list.h"
#include "project/code.h"

struct application {
	struct catalog *catalog;
	struct locked_set *set; /* gets its missing hashes and its build keys */
	/*
	 * With NULL there is no prefix: editables are not built, and the steps end with the fetch.
	 */
	struct env_transaction *transaction;
	const struct project_code *code; /* of the project that is being installed, or NULL */

	struct fetch_list packages;
	struct fetch_list arriving; /* from apply_fetch(): those that the prefix did not have */
	struct env_spec spec;
	bool changes; /* from apply_link(): false if the prefix was as it should be already */
};

/* Gives each build its key, and finds those that have been made before. */
int apply_find_builds(struct application *apply, struct error *err);
/*
 * Downloads everything before the first build, so that no download fails after an hour's compiling.
 */
int apply_fetch_for_builds(struct application *apply, struct error *err);
/* Returns -1 or an enum replan, which without `can_replan` is REPLAN_NONE. */
int apply_build(struct application *apply, bool can_replan, struct error *err);
/* Downloads what the prefix lacks. */
int apply_fetch(struct application *apply, struct error *err);
/* After the fetch: whether the prefix has this very set already. */
bool apply_is_current(const struct application *apply);
/* After the fetch, until which the spec has the preloads that the prefix had. */
void apply_set_preloads(struct application *apply, struct env_preloads preloads);
int apply_link(struct application *apply, struct error *err);
/* Makes the change final, together with the lock file at `lock_path`, which may be NULL. */
int apply_keep(struct application *apply, const char *lock_path, const struct lock *lock,
	       struct error *err);

/*
 * Between steps: gives the catalog the metadata of the built wheels and conda packages that are at
 * hand. Returns whether any of it is new, in which case the plan was made without it.
 */
bool apply_learn_metadata(const struct application *apply);

/*
 * Every prefix gets pip. Unless the plan has one, it is the wheel that comes with the interpreter.
 */
int apply_add_pip(struct catalog *catalog, const struct locked_set *set, struct fetch_list *list,
		  struct error *err);

/* built_requirements.c: comparing what a source turns out to need with what its set has. */

/* Whether the prefix of this build has all of the requirements. */
bool build_has_requirements(struct catalog *catalog, const struct locked_set *set,
			    const struct locked_build *build, const struct strings *requirements);
/*
 * Fails with CAUSE_LOCK_INCOMPLETE if the wheel that was built for the item needs more than the set
 * has.
 */
int built_wheel_check_requirements(struct catalog *catalog, const struct locked_set *set,
				   const struct fetch_item *item, struct error *err);
