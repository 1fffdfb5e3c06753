/*
 * What a source needs is often known only to its own build backend, so the backends of a plan's
 * sources are asked. Their answers go to the catalog, where the next plan finds them.
 */
#pragma once

#include "plan/plan.h"

enum backend_need {
	BACKENDS_TO_SHOW,  /* ask only about the plan's estimates */
	BACKENDS_TO_LOCK,  /* ask every source for its build requirements too */
	BACKENDS_TO_BUILD, /* the same, even if torch has to be downloaded for that */
};

/*
 * Returns an enum replan, or -1. Sources that have answered leave the plan's estimates. `foreign`
 * may be NULL.
 */
int backends_ask(struct catalog *catalog, struct plan *plan, const struct foreign_packages *foreign,
		 enum backend_need need, struct error *err);
/*
 * A built wheel's metadata is more exact than its backend's answer, and replaces the kept answer.
 */
void backends_adopt_wheel_metadata(struct catalog *catalog, const struct locked_set *set);
