/* The search: propagate what must hold, decide the next package, and repeat. */
#include "base/error.h"
#include "solver/state.h"

enum {
	MILLION = 1000000,
	STEP_LIMIT = 500 * MILLION,
};

struct solver *solver_new(struct arena *arena, struct solver_provider provider)
{
	struct solver *solver = NEW(arena, struct solver);

	solver->arena = arena;
	solver->provider = provider;
	return solver;
}

size_t solver_add_package(struct solver *solver, size_t candidates, int order)
{
	struct bitset *nothing = bitset_new(solver->arena, candidates + 1);

	VEC_PUSH(solver->arena, &solver->variables,
		 (struct variable){.everything = bitset_complement(solver->arena, nothing),
				   .expanded = nothing,
				   .latest = NO_ASSIGNMENT,
				   .order = order});
	return solver->variables.count - 1;
}

void solver_prefer(struct solver *solver, size_t package, struct solver_order candidates)
{
	solver->variables.items[package].preferred = candidates;
}

static void queue(struct solver *solver, size_t package)
{
	struct variable *variable = &solver->variables.items[package];

	if (!variable->queued)
		VEC_PUSH(solver->arena, &solver->changed, package);
	variable->queued = true;
}

void solver_forbid(struct solver *solver, const struct term *terms, size_t count,
		   const void *reason)
{
	struct incompatibility *added = incompatibility_new(solver);

	added->reason = reason;
	for (size_t i = 0; i < count; i++)
		incompatibility_add(solver, added, terms[i]);
	VEC_EACH(term, &added->terms)
		if (bitset_is_empty(term->set))
			return;
	incompatibility_watch(solver, added);
	if (added->terms.count)
		queue(solver, added->terms.items[0].package);
	else if (!solver->refutation)
		solver->refutation = added;
}

static void assign(struct solver *solver, size_t package, const struct bitset *set,
		   const struct incompatibility *cause)
{
	struct variable *variable = &solver->variables.items[package];

	VEC_PUSH(solver->arena, &solver->trail,
		 (struct assignment){package, set, cause, solver->level, variable->latest});
	variable->latest = solver->trail.count - 1;
	solver->steps += STEPS_TO_ASSIGN;
	agenda_note(solver, package);
	queue(solver, package);
}

/* Where all terms but one hold, rules that one out. Returns false where they all hold. */
static bool enforce(struct solver *solver, struct occurrence *occurrence)
{
	const struct incompatibility *incompatibility = occurrence->incompatibility;
	const struct term *open = NULL;

	VEC_EACH(term, &incompatibility->terms) {
		const struct bitset *possible = remaining(solver, term->package);

		solver->steps += STEPS_TO_COMPARE;
		if (bitset_is_subset(possible, term->set))
			continue;
		if (!bitset_intersects(possible, term->set)) {
			occurrence->harmless_while = possible;
			occurrence->harmless_at = solver->variables.items[term->package].latest;
			return true;
		}
		if (open)
			return true;
		open = term;
	}
	if (open)
		assign(solver, open->package,
		       bitset_and(solver->arena, remaining(solver, open->package),
				  bitset_complement(solver->arena, open->set)),
		       incompatibility);
	return open;
}

/* A quick test, since a package has an occurrence for each of thousands of versions tried. */
static bool is_harmless(const struct solver *solver, const struct occurrence *occurrence)
{
	return occurrence->harmless_at < solver->trail.count &&
	       solver->trail.items[occurrence->harmless_at].remaining == occurrence->harmless_while;
}

static void propagate(struct solver *solver)
{
	while (solver->changed.count && !solver->refutation) {
		const size_t package = solver->changed.items[--solver->changed.count];
		struct variable *variable = &solver->variables.items[package];

		variable->queued = false;
		solver->steps += variable->occurrences.count;
		for (size_t i = 0; i < variable->occurrences.count; i++) {
			struct occurrence *occurrence = &variable->occurrences.items[i];
			const struct incompatibility *learned;

			if (is_harmless(solver, occurrence) || enforce(solver, occurrence))
				continue;
			solver->conflicts++;
			learned = conflict_resolve(solver, occurrence->incompatibility);
			if (!enforce(solver, &(struct occurrence){.incompatibility = learned}))
				solver->refutation = learned;
			queue(solver, package);
			break;
		}
	}
}

static size_t best_candidate(const struct solver *solver, size_t package)
{
	const struct bitset *possible = remaining(solver, package);

	VEC_EACH(candidate, &solver->variables.items[package].preferred)
		if (bitset_has(possible, *candidate))
			return *candidate;
	return bitset_next(possible, 0);
}

/* Expands the package's best candidate or, once that has had its effect, decides on it. */
static int advance(struct solver *solver, size_t package, struct error *err)
{
	struct variable *variable = &solver->variables.items[package];
	const size_t candidate = best_candidate(solver, package);
	struct bitset *choice;

	if (!bitset_has(variable->expanded, candidate)) {
		bitset_add(variable->expanded, candidate);
		return solver->provider.expand(solver->provider.context, package, candidate, err);
	}
	choice = bitset_new(solver->arena, variable->everything->size);
	bitset_add(choice, candidate);
	variable->decided = true;
	solver->level++;
	assign(solver, package, choice, NULL);
	return 0;
}

static int give_up(const struct solver *solver, struct error *err)
{
	error_set(err, STATUS_PROBLEM, CAUSE_TOO_COMPLEX,
		  "the search for a set of versions reached its limit of %d million steps, after "
		  "%zu dead ends",
		  STEP_LIMIT / MILLION, solver->conflicts);
	return error_advice(err, "Give lower bounds or pins for the packages that you need, so "
				 "that fewer old versions are tried.");
}

int solver_solve(struct solver *solver, struct error *err)
{
	size_t package = 0;

	for (propagate(solver); !solver->refutation; propagate(solver)) {
		const size_t assignments = solver->trail.count, conflicts = solver->conflicts;

		if (!agenda_first(solver, &package))
			return 1;
		if (cancel_check(err) < 0)
			return -1;
		if (solver->steps > STEP_LIMIT)
			return give_up(solver, err);
		/* A jump back forgets what followed from incompatibilities that were added late. */
		queue(solver, package);
		propagate(solver);
		if (solver->trail.count == assignments && solver->conflicts == conflicts &&
		    advance(solver, package, err) < 0)
			return -1;
	}
	return 0;
}

const struct bitset *solver_possible(const struct solver *solver, size_t package)
{
	return remaining(solver, package);
}

bool solver_guess(const struct solver *solver, size_t package, size_t *out)
{
	*out = best_candidate(solver, package);
	return awaits_choice(solver, package);
}

size_t solver_value(const struct solver *solver, size_t package)
{
	const struct bitset *possible = remaining(solver, package);

	return solver->variables.items[package].decided ? bitset_next(possible, 0)
							: possible->size - 1;
}
