/* What the search and conflict resolution share. Private to the solver. */
#pragma once

#include "solver/solver.h"

#define NO_ASSIGNMENT ((size_t)-1)

/* Work is counted in steps, so that a limit holds alike on any machine. Memory kept counts too. */
enum {
	STEPS_TO_COMPARE = 5,
	STEPS_TO_ASSIGN = 100,
	STEPS_TO_LEARN_TERM = 200,
};

struct incompatibility {
	struct VEC(struct term) terms; /* one for each package, and none that always holds */
	size_t serial;
	const void *reason;                       /* for one that the provider added */
	const struct incompatibility *parents[2]; /* for one that was derived */
};

/* One narrowing of a package's possible values. */
struct assignment {
	size_t package;
	const struct bitset *remaining;      /* after this assignment and all before it */
	const struct incompatibility *cause; /* NULL for a decision */
	size_t level;                        /* the number of decisions up to here */
	size_t previous;                     /* the same package's assignment before this one */
};

/* An entry in a package's list of the incompatibilities that name it. */
struct occurrence {
	const struct incompatibility *incompatibility;
	/* As long as the trail has this set at this index, one of the terms cannot hold. */
	const struct bitset *harmless_while;
	size_t harmless_at;
};

struct variable {
	const struct bitset *everything;
	struct solver_order preferred;
	struct bitset *expanded;
	struct VEC(struct occurrence) occurrences;
	size_t latest; /* assignment */
	int order;
	bool decided, queued, on_agenda;
};

struct solver {
	struct arena *arena;
	struct solver_provider provider;
	struct VEC(struct variable) variables;
	struct VEC(struct assignment) trail;
	struct VEC(size_t) changed; /* packages whose incompatibilities need another look */
	struct VEC(size_t) agenda;  /* a heap that has every package that awaits a choice */
	size_t level, serials, conflicts, steps;
	const struct incompatibility *refutation; /* the one with no terms, once it is found */
};

static inline const struct bitset *remaining(const struct solver *solver, size_t package)
{
	const struct variable *variable = &solver->variables.items[package];

	return variable->latest == NO_ASSIGNMENT ? variable->everything
						 : solver->trail.items[variable->latest].remaining;
}

/* Whether the package is needed, and not decided yet. */
bool awaits_choice(const struct solver *solver, size_t package);
/* To be called when a package may have come to await a choice. */
void agenda_note(struct solver *solver, size_t package);
/* The package to decide next: the lowest in order, and then in id. False when there is none. */
bool agenda_first(struct solver *solver, size_t *out);

NEVER_NULL struct incompatibility *incompatibility_new(struct solver *solver);
/* Conjoins a term. */
void incompatibility_add(struct solver *solver, struct incompatibility *to, struct term term);
/* Puts it where propagation will see it. */
void incompatibility_watch(struct solver *solver, const struct incompatibility *incompatibility);

/*
 * Given an incompatibility whose terms all hold, derives the one that explains it, and jumps back
 * to where that forces a different value. Returns the derived one, which has no terms when there is
 * no solution.
 */
NEVER_NULL const struct incompatibility *conflict_resolve(struct solver *solver,
							  const struct incompatibility *conflict);
