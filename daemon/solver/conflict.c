/*
 * Conflict resolution. Of the assignments that made the conflict's terms hold, the latest is its
 * satisfier. If that is the only one on its level, jumping back to the level of the next latest
 * leaves one term open, and propagation will rule that term out. Otherwise the satisfier was
 * derived on that level from some cause, and resolving the conflict with the cause gives a
 * conflict that held earlier. Repeating this ends at a jump, or with no terms left.
 */
#include "solver/state.h"

/* The earliest assignment from which the term has held. */
static const struct assignment *find_satisfier(const struct solver *solver, struct term term)
{
	const struct assignment *trail = solver->trail.items;
	size_t at = solver->variables.items[term.package].latest;

	while (trail[at].previous != NO_ASSIGNMENT &&
	       bitset_is_subset(trail[trail[at].previous].remaining, term.set))
		at = trail[at].previous;
	return &trail[at];
}

static void jump_back(struct solver *solver, size_t level)
{
	while (solver->trail.count && solver->trail.items[solver->trail.count - 1].level > level) {
		const struct assignment *undone = &solver->trail.items[--solver->trail.count];
		struct variable *variable = &solver->variables.items[undone->package];

		variable->latest = undone->previous;
		variable->decided = variable->decided && undone->cause;
		agenda_note(solver, undone->package);
	}
	solver->level = level;
}

/* From {A, p in X} and {B, p in Y} follows {A, B, p in X or Y}. */
static const struct incompatibility *resolve(struct solver *solver, size_t pivot,
					     const struct incompatibility *conflict,
					     const struct incompatibility *cause)
{
	struct incompatibility *derived = incompatibility_new(solver);
	const struct bitset *either =
		bitset_new(solver->arena, solver->variables.items[pivot].everything->size);

	derived->parents[0] = conflict;
	derived->parents[1] = cause;
	for (size_t side = 0; side < 2; side++) {
		VEC_EACH(term, &derived->parents[side]->terms) {
			if (term->package == pivot)
				either = bitset_or(solver->arena, either, term->set);
			else
				incompatibility_add(solver, derived, *term);
		}
	}
	incompatibility_add(solver, derived, (struct term){pivot, either});
	solver->steps += STEPS_TO_LEARN_TERM * (derived->terms.count + 1);
	return derived;
}

const struct incompatibility *conflict_resolve(struct solver *solver,
					       const struct incompatibility *conflict)
{
	for (bool learned = false; conflict->terms.count; learned = true) {
		const struct assignment *satisfier =
			find_satisfier(solver, conflict->terms.items[0]);
		size_t earlier_level = 0;

		for (size_t i = 1; i < conflict->terms.count; i++) {
			const struct assignment *found =
				find_satisfier(solver, conflict->terms.items[i]);
			const struct assignment *earlier = found < satisfier ? found : satisfier;

			if (earlier->level > earlier_level)
				earlier_level = earlier->level;
			if (found > satisfier)
				satisfier = found;
		}
		if (earlier_level < satisfier->level) {
			jump_back(solver, earlier_level);
			if (learned)
				incompatibility_watch(solver, conflict);
			break;
		}
		conflict = resolve(solver, satisfier->package, conflict, satisfier->cause);
	}
	return conflict;
}
