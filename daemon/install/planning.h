/* The loop's first step: one plan, with the options that bear on it. */
#pragma once

#include "install/context.h"
#include "install/result.h"

/*
 * The problem needs only its scope, its request, its relax policy and, as `locked`, any earlier
 * set. The context gives the rest. Fills in the result's plan and moved pins. The set's request is
 * the given one as --exclude-newer and the moves leave it. Returns an enum replan, or -1.
 */
int plan_once(struct context *context, struct problem problem, struct install_result *result,
	      struct error *err);

/*
 * substitutes.c: some packages own the same files, as OpenCV's builds do. Of each such group that
 * the request names, this chooses the one that stands in for the others.
 */
void substitutes_choose(struct context *context, struct request *request);

/* fleet.c: the machines that the options name, one by one. */

struct fleet_member {
	const char *option, *value; /* "--host", "node1.json"; NULL for this machine */
	const char *name;           /* for its set in a lock */
	struct host host;
	struct plan plan; /* its own stack, once that has been planned */
};

struct fleet VEC(struct fleet_member);

/* One for each --host, each --gpu and each kind of node, and with --each for --cpu. */
int fleet_members(struct context *context, struct fleet *out, struct error *err);
/* After a refusal for several machines: names two that conflict, and a stack for each. */
void explain_fleet(struct context *context, const struct problem *problem,
		   struct install_result *result, struct error *err);
