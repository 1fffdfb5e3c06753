#include "plan/graph.h"

#include "formats/text/units.h"

static int expand(void *context, size_t id, size_t index, struct error *err)
{
	struct graph *graph = context;
	struct package *package = graph->packages.items[id];

	return package->expand ? package->expand(graph, package, index, err) : 0;
}

void graph_free(struct graph *graph)
{
	arena_free(graph->arena);
	*graph = (struct graph){0};
}

static void release(void *graph)
{
	graph_free(graph);
}

struct graph *graph_new(const struct problem *problem, enum source_policy policy)
{
	struct graph *graph = NEW(problem->catalog->arena, struct graph);
	struct arena *arena = arena_new();

	arena_defer(problem->catalog->arena, release, graph);
	*graph = (struct graph){
		.arena = arena,
		.problem = problem,
		.catalog = problem->catalog,
		.matrix = problem->catalog->matrix,
		.host = problem->host,
		.source_policy = policy,
		.solver = solver_new(arena, (struct solver_provider){expand, graph}),
	};
	return graph;
}

struct package *graph_add_package(struct graph *graph, struct package package, int order)
{
	struct package *added = arena_memdup(graph->arena, &package, sizeof(package));

	added->id = solver_add_package(graph->solver, package.candidates.count, order);
	VEC_PUSH(graph->arena, &graph->packages, added);
	return added;
}

const char *fact_key(struct arena *arena, const struct fact *fact)
{
	return arena_printf(arena, "%d %s %s", fact->firmness,
			    fact->subject ? fact->subject->name : "", fact->text);
}

const char *fact_target_name(const struct graph *graph, const struct fact *fact)
{
	return request_native_spec(fact->text)
		       ? request_entry_name(graph->arena, graph->matrix, fact->text)
		       : fact->target->name;
}

static bool was_dropped(const struct graph *graph, const struct fact *fact)
{
	if (fact->firmness != FIRM)
		VEC_EACH(dropped, &graph->dropped_facts)
			if (text_equal(dropped->key, fact_key(graph->arena, fact)))
				return true;
	return false;
}

void graph_add_fact(struct graph *graph, struct fact fact)
{
	const struct fact *kept = arena_memdup(graph->arena, &fact, sizeof(fact));
	struct term terms[4];
	size_t count = 0;

	if (was_dropped(graph, &fact))
		return;
	if (fact.subject)
		terms[count++] = (struct term){fact.subject->id, fact.subjects};
	if (fact.pythons)
		terms[count++] = (struct term){graph->python->id, fact.pythons};
	if (fact.extra)
		terms[count++] = (struct term){fact.extra->id, set_of_all(graph, fact.extra)};
	if (fact.target) {
		struct bitset *forbidden = bitset_complement(graph->arena, fact.allowed);

		if (fact.only_constrains)
			bitset_remove(forbidden, fact.target->candidates.count);
		terms[count++] = (struct term){fact.target->id, forbidden};
	}
	VEC_PUSH(graph->arena, &graph->facts, kept);
	solver_forbid(graph->solver, terms, count, kept);
}

void graph_rule_out(struct graph *graph, const struct package *package, const struct bitset *which,
		    enum cause cause, const char *text)
{
	graph_add_fact(graph, (struct fact){.kind = FACT_UNUSABLE,
					    .subject = package,
					    .subjects = which,
					    .cause = cause,
					    .text = text});
}

void graph_link(struct graph *graph, const struct package *subject, const struct bitset *subjects,
		const struct package *target, const struct bitset *allowed)
{
	graph_add_fact(graph, (struct fact){.kind = FACT_LINK,
					    .subject = subject,
					    .subjects = subjects,
					    .target = target,
					    .allowed = allowed});
}

struct package *graph_add_switch(struct graph *graph, const struct package *subject,
				 const struct bitset *subjects, size_t count, int order)
{
	struct package package = {.kind = PACKAGE_CHOICE, .name = subject->name}, *added;

	while (package.candidates.count < count)
		VEC_PUSH(graph->arena, &package.candidates, (struct candidate){0});
	added = graph_add_package(graph, package, order);
	graph_link(graph, subject, subjects, added, set_of_all(graph, added));
	return added;
}

/* The switch is decided early. Its first candidate imposes the constraint, and its second nothing.
 */
void graph_add_soft_constraint(struct graph *graph, const struct package *subject,
			       const struct package *target, const struct bitset *allowed)
{
	const struct package *switch_package;

	if (!allowed)
		return;
	switch_package = graph_add_switch(graph, subject, set_of_all(graph, subject), 2,
					  ORDER_SOFT_CONSTRAINT);
	graph_add_fact(graph, (struct fact){.kind = FACT_LINK,
					    .subject = switch_package,
					    .subjects = set_of_one(graph, switch_package, 0),
					    .target = target,
					    .allowed = allowed,
					    .only_constrains = true});
}

void graph_prefer(struct graph *graph, const struct package *package, const struct bitset *which,
		  bool insist)
{
	struct solver_order order = {0};

	BITSET_EACH(i, which)
		VEC_PUSH(graph->arena, &order, i);
	solver_prefer(graph->solver, package->id, order);
	graph->packages.items[package->id]->preferred = which;
	if (insist && graph->problem->scope == SCOPE_BUILD)
		graph_rule_out(graph, package, set_of_others(graph, package, which), CAUSE_NONE,
			       "would not be the environment's own");
}

void graph_prefer_locked_version(struct graph *graph, const struct package *package)
{
	const struct locked_package *locked = graph_locked(graph, package->name, LOCKED_PYTHON);
	const struct bitset *same = SET_WHERE(
		graph, package, each, locked && text_equal(locked->version, each->version.text));

	graph_prefer(graph, package, same, false);
}

int graph_solve(struct graph *graph, struct error *err)
{
	const int solved = solver_solve(graph->solver, err);
	const struct solver_reasons reasons =
		solved ? (struct solver_reasons){0} : solver_proof(graph->solver);

	VEC_EACH(reason, &reasons)
		VEC_PUSH(graph->arena, &graph->proof, *(const struct fact *)*reason);
	return solved;
}

struct bitset *set_of_none(struct graph *graph, const struct package *package)
{
	return bitset_new(graph->arena, package->candidates.count + 1);
}

struct bitset *set_of_all(struct graph *graph, const struct package *package)
{
	return bitset_complement(graph->arena,
				 set_of_one(graph, package, package->candidates.count));
}

struct bitset *set_of_others(struct graph *graph, const struct package *package,
			     const struct bitset *which)
{
	return bitset_and(graph->arena, set_of_all(graph, package),
			  bitset_complement(graph->arena, which));
}

struct bitset *set_of_one(struct graph *graph, const struct package *package, size_t index)
{
	struct bitset *set = set_of_none(graph, package);

	bitset_add(set, index);
	return set;
}

struct distribution *graph_distribution(struct graph *graph, const char *name)
{
	struct distribution *distribution = map_get(&graph->distributions, name);

	if (distribution)
		return distribution;
	name = matrix_canonical_name(graph->matrix, name);
	distribution = map_entry(graph->arena, &graph->distributions, name, sizeof(*distribution));
	if (!distribution->name) {
		const struct request *request = graph->problem->request;
		const char *own_date = request_value(&request->dates, name);

		*distribution = (struct distribution){
			.name = name,
			.order = ORDER_OTHER,
			.era = timestamp_parse(own_date ? own_date : request->era)};
	}
	return distribution;
}

bool distribution_is_pinned(const struct distribution *distribution, const struct version *version)
{
	VEC_EACH(specifiers, &distribution->asked) {
		const struct version *pin = specifiers_pin(specifiers);

		if (pin && version_compare_public(pin, version) == 0)
			return true;
	}
	return false;
}

const struct locked_package *graph_locked(const struct graph *graph, const char *name,
					  enum locked_kind kind)
{
	const struct problem *problem = graph->problem;

	if (!problem->locked || strings_contain(&problem->upgrades, name))
		return NULL;
	if (problem->scope == SCOPE_TOOLCHAIN)
		return locked_find(&problem->locked->toolchain.packages, name, LOCKED_TOOLCHAIN);
	return locked_find(&problem->locked->packages, name, kind);
}

const char *graph_agreed(const struct graph *graph, const char *name)
{
	const struct problem *problem = graph->problem;

	return problem->agreed && problem->scope != SCOPE_BUILD ? map_get(problem->agreed, name)
								: NULL;
}

const struct candidate *graph_chosen(const struct graph *graph, const struct package *package)
{
	const size_t value = package ? solver_value(graph->solver, package->id) : 0;

	return package && value < package->candidates.count ? &package->candidates.items[value]
							    : NULL;
}

bool fact_is_in_force(const struct graph *graph, const struct fact *fact)
{
	const struct solver *solver = graph->solver;

	return fact->target && !fact->only_constrains &&
	       (!fact->subject ||
		bitset_has(fact->subjects, solver_value(solver, fact->subject->id))) &&
	       (!fact->pythons ||
		bitset_has(fact->pythons, solver_value(solver, graph->python->id))) &&
	       (!fact->extra || graph_chosen(graph, fact->extra));
}
