#include "solver/state.h"

struct incompatibility *incompatibility_new(struct solver *solver)
{
	struct incompatibility *fresh = NEW(solver->arena, struct incompatibility);

	fresh->serial = solver->serials++;
	return fresh;
}

void incompatibility_add(struct solver *solver, struct incompatibility *to, struct term term)
{
	if (bitset_is_subset(solver->variables.items[term.package].everything, term.set))
		return;
	VEC_EACH(existing, &to->terms) {
		if (existing->package == term.package) {
			existing->set = bitset_and(solver->arena, existing->set, term.set);
			return;
		}
	}
	VEC_PUSH(solver->arena, &to->terms, term);
}

void incompatibility_watch(struct solver *solver, const struct incompatibility *incompatibility)
{
	VEC_EACH(term, &incompatibility->terms)
		VEC_PUSH(solver->arena, &solver->variables.items[term->package].occurrences,
			 (struct occurrence){.incompatibility = incompatibility});
}

struct solver_reasons solver_proof(const struct solver *solver)
{
	const struct incompatibility **used =
		NEW_ARRAY(solver->arena, const struct incompatibility *, solver->serials);
	struct solver_reasons reasons = {0};

	/* Parents are older than their child, so one pass from the newest finds every ancestor. */
	used[solver->refutation->serial] = solver->refutation;
	for (size_t i = solver->serials; i-- > 0;)
		for (size_t side = 0; used[i] && used[i]->parents[0] && side < 2; side++)
			used[used[i]->parents[side]->serial] = used[i]->parents[side];
	for (size_t i = 0; i < solver->serials; i++)
		if (used[i] && used[i]->reason)
			VEC_PUSH(solver->arena, &reasons, used[i]->reason);
	return reasons;
}
