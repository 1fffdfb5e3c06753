/*
 * What installing a project teaches: that a source does not build, that a package imports something
 * which it does not declare, or that a version is wrong for the code. The last is found by trying
 * another version, and is kept only if the check then does better. Private to ops/.
 */
#pragma once

#include "ops/project_plan.h"

/* A change to the request that may mend one failure of the check. */
struct remedy {
	const char *package;
	const char *from;         /* its version until now, or NULL where it is added */
	const char *bound, *date; /* each may be NULL */
	const char *in_place_of;  /* a package with the same files, or NULL */
	struct check_failure failure;
};

struct remedies VEC(struct remedy);

struct lessons {
	struct job *job;
	struct project_plan *plan;
	const struct lock *earlier; /* NULL for none */
	struct project_gaps unbuilt;
	struct remedies kept;
	struct remedies untried; /* for the failure at hand; the first is on trial */
	struct strings handled;  /* failures that have had their turn, by their messages */
	struct map futile;       /* pairs of a remedy and a failure that was still there under it */
	const char *torch_before; /* the version that a trial of another package must leave alone */
	size_t fatal_before, trials;
};

/* Starts from what the earlier lock has learned, if there is one. */
struct lessons lessons_start(struct job *job, struct project_plan *plan,
			     const struct lock *earlier);
/* The plan's request with all that has been learned, and with the remedy that is on trial. */
struct request lessons_request(const struct lessons *lessons);
/* Whether the plan has to be made again, after an error from building the package that it blames.
 */
bool lessons_take_error(struct lessons *lessons, const struct error *err);
/* The same after planning: a remedy that changed nothing is not worth installing. */
bool lessons_take_plan(struct lessons *lessons, const struct lock *lock);
/* The same after checking what the lock installed. */
bool lessons_take_check(struct lessons *lessons, const struct lock *lock,
			const struct project_check *check);
