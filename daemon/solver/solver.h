/*
 * PubGrub over integer ids. It does no I/O and knows nothing of packages beyond this:
 *
 * A package has a fixed list of N candidates, best first. Its value is one of them, or "absent",
 * which is number N; so its sets have size N + 1. A term says that a package's value is in a set.
 * An incompatibility says that some terms cannot all hold. For example:
 *
 *	a 1 needs b 2         {a in {1}, b in all but {2}}    "absent" is among the forbidden
 *	a 1 constrains b to 2 {a in {1}, b in all but {2, absent}}
 *	b is asked for        {b in {absent}}
 *
 * A package stays absent unless something rules that out. Everything lives in the arena given to
 * solver_new(), and the sets passed in must not change afterwards. One thread.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "solver/bitset.h"

struct solver;

struct term {
	size_t package;
	const struct bitset *set;
};

struct solver_provider {
	/*
	 * Called once for a candidate, before it is first chosen, to add what it needs. It may add
	 * any packages and incompatibilities. A negative result ends the solve.
	 */
	int (*expand)(void *context, size_t package, size_t candidate, struct error *err);
	void *context;
};

struct solver_order VEC(size_t);
struct solver_reasons VEC(const void *);

NEVER_NULL struct solver *solver_new(struct arena *arena, struct solver_provider provider);

/* Returns the id; they count from 0. Of two needed packages, the lower `order` is decided first. */
size_t solver_add_package(struct solver *solver, size_t candidates, int order);
/* These candidates are tried before the others, in this order. */
void solver_prefer(struct solver *solver, size_t package, struct solver_order candidates);
/*
 * Adds an incompatibility, with the caller's reason for it. At most one of its packages may have
 * "absent" in its set, since "either of these two" would need a choice that the solver never makes.
 */
void solver_forbid(struct solver *solver, const struct term *terms, size_t count,
		   const void *reason);

/*
 * Returns 1 with a solution, 0 when there is none, and -1 on an error. A search that takes too many
 * steps fails with CAUSE_TOO_COMPLEX.
 */
int solver_solve(struct solver *solver, struct error *err);

/* During a solve: the values that the package can still take. */
NEVER_NULL const struct bitset *solver_possible(const struct solver *solver, size_t package);
/* During a solve: the candidate that would be tried next. False if the package awaits no choice. */
bool solver_guess(const struct solver *solver, size_t package, size_t *out);

/* After a solution: the package's value. */
size_t solver_value(const struct solver *solver, size_t package);
/* After a failure: the reasons that the proof rests on, in the order they were added. */
struct solver_reasons solver_proof(const struct solver *solver);
