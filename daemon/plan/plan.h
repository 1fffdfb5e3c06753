/*
 * From a request to a lock. Results live in the catalog's arena.
 *
 * plan_make() solves the problem in a graph (graph.h, solve.c), whose candidates and facts come
 * from packages/. It reads the answer into a set (solution.c), and then plans each source's build
 * (builds.c, toolchain.c). explain/ puts a plan, or the lack of one, into words. plan_relax() is
 * called first wherever pins may move.
 */
#pragma once

#include "plan/problem.h"

struct plan {
	struct locked_set set;
	/* Sources whose version and requirements were read from their files, and may be inexact. */
	struct strings estimates;
	struct map uploaded; /* from a package's name to its file's time, as int64_t seconds, where
				known */
};

/*
 * Solves a problem in the scope of an environment or of its stack. With no set, it fails with the
 * reasons and, for a refusal by the hardware, the nearest request that works.
 */
int plan_make(const struct problem *problem, struct plan *out, struct error *err);

/*
 * existing.c: plans the build of the one source that the request names, for the problem's existing
 * environment. The lock is that environment's, with the source as its only build.
 */
int plan_for_existing(const struct problem *problem, const char *name, struct plan *out,
		      struct error *err);

/* A pin that has been moved or, with a NULL `to`, a requirement that has been left out. */
struct moved_pin {
	const char *name, *from, *to; /* "torch", "torch==1.6.0", "torch==1.7.1" */
	const char *reason;
};

struct moved_pins VEC(struct moved_pin);

/*
 * relax.c: finds the fewest pins that have to move for there to be a set, and pins them at the
 * nearest versions that work. The problem says which may. The request comes back as it was
 * when it needs no change.
 */
int plan_relax(const struct problem *problem, struct request *out, struct moved_pins *moved,
	       struct error *err);

/*
 * explain/suggest.c: adds to a refusal a request that has a set, if it finds one. That is what
 * --relax would make of it, or else one with another CUDA's variant of a package.
 */
void plan_suggest_remedy(const struct problem *problem, struct error *err);

/*
 * explain/newer.c: why the locked package has no newer version, in a sentence or a few. *fits is
 * the newer version that an upgrade would take, or NULL.
 */
int plan_why_not_newer(const struct problem *problem, const struct locked_package *package,
		       const char **why, const char **fits, struct error *err);

/* The lock's build of torch as the matrix knows or assumes it; NULL if it can do neither. */
const struct torch_build *plan_torch_build(struct arena *arena, const struct matrix *matrix,
					   const struct locked_set *set);

/*
 * Fails, with STATUS_PROBLEM, if the host's GPUs, driver or glibc cannot run what the lock holds.
 */
int plan_check_host(struct arena *arena, const struct matrix *matrix, const struct locked_set *set,
		    const struct host *host, struct error *err);
