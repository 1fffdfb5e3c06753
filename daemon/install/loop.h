/*
 * The one loop that plans again.
 *
 *	plan -> ask backends -> fetch -> build -> read binaries -> link -> check -> keep
 *	  ^                                                                    |
 *	  +--------------------- an enum replan, from any step ----------------+
 *
 * A plan is made from what is known of the packages, and later steps find out more. A step that
 * finds the plan to be wrong records the new fact, and returns the reason. Facts about packages go
 * to the catalog, and changes to a project's request go to its trials (install/project_trials.h).
 * The loop then undoes what was done to the prefix, and starts from the top.
 *
 * So each step returns -1 for a failure, REPLAN_NONE to go on, or another enum replan.
 */
#pragma once

#include "install/context.h"
#include "install/project_trials.h"
#include "install/result.h"

enum replan {
	REPLAN_NONE,
	/* There was no set, or pins had to move, by index pages that may be out of date. */
	REPLAN_STALE_PAGES,
	/* A wheel has no code for the GPU, needs a newer glibc, or does not load. */
	REPLAN_UNFIT_WHEEL,
	/* A wheel's binaries need a library of CUDA's that it does not declare. */
	REPLAN_LACKING_LIBRARY,
	/* A source's backend has told its version, its requirements or what it is built with. */
	REPLAN_BACKEND_ANSWERED,
	/* A setup.py imported a module that its source does not declare. */
	REPLAN_BUILD_LACKED_MODULE,
	/* A source included a header that its compiler does not have. */
	REPLAN_BUILD_LACKED_HEADER,
	/* A source has failed in a way that the build tools of another day may not. */
	REPLAN_OTHER_BUILD_TOOLS,
	/* A built wheel or a conda package has shown its own metadata. */
	REPLAN_NEW_METADATA,
	/*
	 * A package uses a name that has been removed, the bridge for one needs a package, or a
	 * bridge can spare the project a defective torch.
	 */
	REPLAN_BRIDGE,

	/* These are for a whole project only, and change its request. */

	/* A source does not build, so another version is taken, or none. */
	REPLAN_UNBUILDABLE,
	/* One of the project's imports fails, so another version or package is tried. */
	REPLAN_IMPORT_FAILED,
	/* That did not help, so the next is tried, or none. */
	REPLAN_TRIAL_FAILED,
};

/* Calls `attempt` until it returns REPLAN_NONE or fails, or has been called too often. */
int replan_until_done(int (*attempt)(void *state, struct error *err), void *state,
		      struct error *err);

/* How far the steps go. */
enum install_goal {
	GOAL_STACK,  /* a plan of torch, CUDA and Python, from the matrix alone */
	GOAL_PLAN,   /* a whole plan, to be shown */
	GOAL_LOCK,   /* a plan that has each build's requirements too, to be saved */
	GOAL_INPUTS, /* everything fetched that the builds need */
	GOAL_STORE,  /* everything fetched and built */
	GOAL_PREFIX, /* linked, checked and kept */
};

struct project_trials;

/* The sets of a lock file beside the one that a prefix gets. */
struct other_sets {
	/*
	 * Called with the prefix's set once that has passed its checks. It gives the whole lock,
	 * and those of the other sets that are new and have been stored, for nodes to test.
	 */
	int (*complete)(void *state, const struct locked_set *own, struct lock *whole,
			struct lock *untested, struct error *err);
	void *state;
};

struct install_task {
	enum install_goal goal;
	/* What to plan for: at most one of the two. With neither, `given` is taken as it is. */
	const struct request *request;
	struct project_trials *project;
	const struct locked_set *earlier; /* whose choices stay where they can; may be NULL */
	const struct locked_set
		*sibling;      /* another machine's, whose uses of bridges count too; or NULL */
	bool fills_submodules; /* as GOAL_PREFIX does in any case */
	const struct locked_set *given; /* stands in for the first plan; may be NULL */
	/* For GOAL_PREFIX. */
	struct env_transaction *transaction;
	const char *lock_path;    /* a file that gets the lock as part of the change; may be NULL */
	struct other_sets others; /* all zero for a file of one set */
};

/* The context needs its catalog, and its host unless a given set is only fetched and built. */
int install_loop(struct context *context, const struct install_task *task,
		 struct install_result *result, struct error *err);
