/*
 * Changes to a project's request that only installing it can suggest. A source that does not build
 * is avoided. Where one of the project's imports fails, another version or a further package is
 * tried, and is kept only if the imports then do better. The lock records all that is kept, so that
 * the next install starts from there.
 */
#pragma once

#include "check/project_check.h"
#include "install/project_request.h"

/* A change that may mend one failed import. */
struct request_change {
	const char *package;
	const char *from;         /* its version until now, or NULL where it is added */
	const char *bound, *date; /* each may be NULL */
	const char *in_place_of;  /* a package with the same files, or NULL */
	struct check_failure failure;
	bool moves_era; /* every other package takes `date` too */
};

struct request_changes VEC(struct request_change);

struct project_trials {
	struct context *context;
	struct project_plan *plan;
	const struct locked_set *earlier; /* NULL for none */
	struct project_check check;       /* the latest */
	struct missing_needs unbuilt;
	struct request_changes kept;
	struct request_changes untried; /* for the failure at hand; the first is on trial */
	bool is_planned;                /* that one has been seen to change the plan */
	struct strings handled;         /* the messages of the failures that have had their turn */
	struct map futile;              /* pairs of a change and a failure that outlasted it */
	const char *torch_before; /* the version that a trial of another package must leave alone */
	size_t fatal_before;      /* how many imports were fatal before the trial */
	size_t count;             /* of the changes that have been tried */
};

/* Starts from what the earlier set has recorded, if there is one. */
struct project_trials trials_start(struct context *context, struct project_plan *plan,
				   const struct locked_set *earlier);
/* The project's request with the changes that are kept, and the one that is on trial. */
struct request trials_request(const struct project_trials *trials);

/* The loop calls these three. Each returns an enum replan, or -1. */

/*
 * After planning: a change that leaves its package as it was is not worth installing, and neither
 * is a defective torch that a bridge can avoid.
 */
int trials_after_plan(struct project_trials *trials, const struct locked_set *set);
/* After linking, and project_check_run() into `check`: judges the trial by that. */
int trials_after_check(struct project_trials *trials, const struct locked_set *set);
/* After any step has failed. It returns -1 where another request would not help. */
int trials_after_error(struct project_trials *trials, const struct error *err);
