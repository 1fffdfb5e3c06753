/* Solving one problem, and reading the answer. Private to plan/. */
#pragma once

#include "plan/graph.h"

/* Whether --stack solves for this name: a GPU package, a companion, or one with a recipe. */
bool is_part_of_stack(const struct matrix *matrix, const char *name);
/* The requested names that the problem leaves out, since its scope is the stack. */
struct strings names_outside_stack(const struct problem *problem);

/* Returns 1 with a solution in *out, 0 with a graph that holds the proof of none, or -1. */
int problem_solve(const struct problem *problem, struct graph **out, struct error *err);

/*
 * Always fails. If a source was skipped, it makes a refusal that source's fault, since the source
 * might have had what was missing.
 */
int blame_skipped_sources(const struct catalog *catalog, struct error *err);

/* solution.c: fills in the lock's packages, Python, glibc and stack. */
void solution_read(struct graph *graph, struct locked_set *set);
/* The source that the solution has for a package, or NULL if it comes ready. */
const struct source_code *solution_source(struct graph *graph, const char *name);
/* See struct plan. */
struct strings solution_estimates(struct graph *graph, const struct locked_set *set);
/* For struct plan's `uploaded`. */
struct map solution_upload_times(struct graph *graph);

/* builds.c: solves each build's requirements and the toolchain, and adds them to the set. */
int builds_plan(struct graph *graph, struct locked_set *set, struct error *err);

/* explain/proof.c: always fails, with the proof as a few sentences. */
int proof_explain(struct graph *graph, struct error *err);

/* The most telling sentences of such a refusal on one line: first those about `package`. */
NEVER_NULL const char *proof_in_brief(struct arena *arena, const struct error *refusal,
				      const char *package);

/* How far the hardware is to blame for there being no set. */
struct hardware_blame {
	struct torch_builds refused; /* empty unless no build that fits and can be had runs */
	bool hardware_alone;         /* no such build runs, whatever the sources hold */
	bool mentions_hardware;      /* the cause is another, but some builds cannot run anyway */
};

struct hardware_blame proof_blame(struct graph *graph);
