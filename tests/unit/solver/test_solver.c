/* The solver against brute force, on seeded random graphs. */
#include "support.h"

#include "base/text.h"
#include "solver/solver.h"

enum {
	MAX_PACKAGES = 6,
	MAX_CANDIDATES = 4,
	MAX_RULES = 40,
	GRAPHS = 4000
};

/* "When package `owner` is `candidate`, these terms cannot hold." Roots have no owner. */
struct rule {
	size_t owner, candidate, count;
	struct term terms[3];
};

struct graph {
	struct arena *arena;
	struct solver *solver;
	size_t packages, candidates[MAX_PACKAGES], rule_count;
	struct rule rules[MAX_RULES];
};

static struct term random_term(struct graph *graph, uint64_t *seed, bool with_absent)
{
	const size_t package = random_below(seed, (uint32_t)graph->packages);
	const size_t count = graph->candidates[package];
	struct bitset *set = bitset_new(graph->arena, count + 1);

	for (size_t i = 0; i < count; i++)
		if (random_below(seed, 5) < 2)
			bitset_add(set, i);
	if (with_absent)
		bitset_add(set, count);
	return (struct term){package, set};
}

static struct rule random_rule(struct graph *graph, uint64_t *seed, bool is_root)
{
	struct rule rule = {.owner = MAX_PACKAGES};

	if (!is_root) {
		struct bitset *itself;

		rule.owner = random_below(seed, (uint32_t)graph->packages);
		rule.candidate = random_below(seed, (uint32_t)graph->candidates[rule.owner]);
		itself = bitset_new(graph->arena, graph->candidates[rule.owner] + 1);
		bitset_add(itself, rule.candidate);
		rule.terms[rule.count++] = (struct term){rule.owner, itself};
		if (random_below(seed, 4) == 0) /* a marker */
			rule.terms[rule.count++] = random_term(graph, seed, false);
	}
	/* One in four only constrains. */
	rule.terms[rule.count++] = random_term(graph, seed, is_root || random_below(seed, 4) > 0);
	return rule;
}

static int expand(void *context, size_t package, size_t candidate, struct error *err)
{
	const struct graph *graph = context;

	(void)err;
	for (const struct rule *rule = graph->rules; rule < graph->rules + graph->rule_count;
	     rule++)
		if (rule->owner == package && rule->candidate == candidate)
			solver_forbid(graph->solver, rule->terms, rule->count, rule);
	return 0;
}

static bool obeys(const struct solver_reasons *rules, const size_t *values)
{
	VEC_EACH(reason, rules) {
		const struct rule *rule = *reason;
		size_t held = 0;

		for (size_t i = 0; i < rule->count; i++)
			held += bitset_has(rule->terms[i].set, values[rule->terms[i].package]);
		if (held == rule->count)
			return false;
	}
	return true;
}

static bool brute_force(const struct graph *graph, const struct solver_reasons *rules)
{
	size_t values[MAX_PACKAGES] = {0};

	while (!obeys(rules, values)) {
		size_t digit = 0;

		while (digit < graph->packages && ++values[digit] > graph->candidates[digit])
			values[digit++] = 0;
		if (digit == graph->packages)
			return false;
	}
	return true;
}

static bool check_random_graph(uint64_t seed)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct graph graph = {.arena = arena,
			      .packages = 2 + random_below(&seed, MAX_PACKAGES - 1)};
	const size_t roots = 1 + random_below(&seed, 3);
	size_t values[MAX_PACKAGES] = {0};
	struct solver_reasons all = {0};
	struct error err;
	int solved;

	graph.solver = solver_new(arena, (struct solver_provider){expand, &graph});
	for (size_t i = 0; i < graph.packages; i++) {
		graph.candidates[i] = 1 + random_below(&seed, MAX_CANDIDATES);
		solver_add_package(graph.solver, graph.candidates[i], (int)random_below(&seed, 3));
	}
	graph.rule_count = roots + random_below(&seed, MAX_RULES - 3);
	for (size_t i = 0; i < graph.rule_count; i++) {
		graph.rules[i] = random_rule(&graph, &seed, i < roots);
		VEC_PUSH(arena, &all, &graph.rules[i]);
	}
	expand(&graph, MAX_PACKAGES, 0, &err);
	solved = solver_solve(graph.solver, &err);
	assert_int_equal(solved, brute_force(&graph, &all));
	if (solved) {
		for (size_t i = 0; i < graph.packages; i++)
			values[i] = solver_value(graph.solver, i);
		assert_true(obeys(&all, values));
	} else {
		const struct solver_reasons proof = solver_proof(graph.solver);

		assert_false(brute_force(&graph, &proof));
	}
	return solved;
}

static void agrees_with_brute_force(void **state)
{
	size_t solved = 0;

	(void)state;
	for (uint64_t seed = 1; seed <= GRAPHS; seed++)
		solved += check_random_graph(seed);
	assert_in_range(solved, GRAPHS / 4, GRAPHS * 3 / 4);
}

static void takes_the_preferred_candidate_and_leaves_the_unneeded_out(void **state)
{
	struct graph graph = {.arena = *state};
	struct bitset *absent = bitset_new(*state, 4);
	struct solver_order locked = {0};
	struct error err;

	graph.solver = solver_new(*state, (struct solver_provider){expand, &graph});
	bitset_add(absent, 3);
	VEC_PUSH(*state, &locked, 2);
	for (size_t i = 0; i < 3; i++)
		solver_add_package(graph.solver, 3, 0);
	solver_forbid(graph.solver, &(struct term){0, absent}, 1, "asked");
	solver_forbid(graph.solver, &(struct term){1, absent}, 1, "asked");
	solver_prefer(graph.solver, 1, locked);
	assert_int_equal(solver_solve(graph.solver, &err), 1);
	assert_int_equal(solver_value(graph.solver, 0), 0);
	assert_int_equal(solver_value(graph.solver, 1), 2);
	assert_int_equal(solver_value(graph.solver, 2), 3);
}

static struct term one_value(struct arena *arena, size_t package, size_t values, size_t value)
{
	struct bitset *set = bitset_new(arena, values + 1);

	bitset_add(set, value);
	return (struct term){package, set};
}

/* No proof that the pigeons outnumber the holes is short, if all that it can do is resolve. */
static int seat_pigeons(struct arena *arena, size_t holes, struct error *err)
{
	struct graph graph = {.arena = arena};
	struct solver *solver = solver_new(arena, (struct solver_provider){expand, &graph});

	for (size_t pigeon = 0; pigeon <= holes; pigeon++) {
		const struct term absent =
			one_value(arena, solver_add_package(solver, holes, 0), holes, holes);

		solver_forbid(solver, &absent, 1, "asked");
		for (size_t other = 0; other < pigeon; other++)
			for (size_t hole = 0; hole < holes; hole++)
				solver_forbid(solver,
					      (struct term[]){one_value(arena, pigeon, holes, hole),
							      one_value(arena, other, holes, hole)},
					      2, "taken");
	}
	return solver_solve(solver, err);
}

static void gives_up_on_a_search_that_would_take_years(void **state)
{
	struct error err;

	assert_int_equal(seat_pigeons(*state, 6, &err), 0);
	assert_int_equal(seat_pigeons(*state, 30, &err), -1);
	assert_string_equal(cause_name(err.cause), "too-complex");
	assert_non_null(strstr(err.message, "its limit of 500 million steps"));
	assert_non_null(strstr(err.advice, "lower bounds"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(agrees_with_brute_force),
		TEST(takes_the_preferred_candidate_and_leaves_the_unneeded_out),
		TEST(gives_up_on_a_search_that_would_take_years),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
