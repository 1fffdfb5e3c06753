/* Solving one problem, and reading the answer. Private to plan/. */
#pragma once

#include "plan/graph.h"

bool is_part_of_stack(const struct matrix *matrix, const char *name);

/* Returns 1 with a solution in *out, 0 with a graph that holds the proof of none, or -1. */
int problem_solve(const struct problem *problem, struct graph **out, struct error *err);

/* Always fails. Having no set is a source's fault if one was skipped: it might have had one. */
int blame_skipped_sources(const struct catalog *catalog, struct error *err);

/* solution.c: fills in the lock's packages, Python, glibc and stack. */
void solution_read(struct graph *graph, struct locked_set *set);
/* The source that the solution has for a package, or NULL if it comes ready. */
const struct source_code *solution_source(struct graph *graph, const char *name);
/* See struct plan. */
struct strings solution_estimates(struct graph *graph, const struct locked_set *set);

/* explain.c: always fails, with the proof as a few sentences. */
int proof_explain(struct graph *graph, struct error *err);

/* Such a refusal on one line, without a headline that only says that there is no set. */
NEVER_NULL const char *proof_in_brief(struct arena *arena, const struct error *refusal);

/* How far the hardware is to blame for there being no set. */
struct blame {
	struct torch_builds refused; /* empty unless no build that fits and can be had runs */
	bool hardware_alone;         /* no such build runs, whatever the sources hold */
	bool mentions_hardware;      /* the cause is another, but some builds cannot run anyway */
};

struct blame proof_blame(struct graph *graph);
