/* Comparing what a source turns out to need with what its set has. */
#pragma once

#include "install/fetch_list.h"

/* Whether the prefix of this build has all of the requirements. */
bool build_has_requirements(struct catalog *catalog, const struct locked_set *set,
			    const struct locked_build *build, const struct strings *requirements);
/*
 * Fails with CAUSE_LOCK_INCOMPLETE if the wheel that was built for the item needs more than the set
 * has.
 */
int built_wheel_check_requirements(struct catalog *catalog, const struct locked_set *set,
				   const struct fetch_item *item, struct error *err);
