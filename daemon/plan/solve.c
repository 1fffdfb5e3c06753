#include "plan/solve.h"

#include "plan/packages.h"
#include "sources/variables.h"

struct asked {
	struct requirement requirement;
	bool only_constrains;
};

struct asked_list VEC(struct asked);

bool is_part_of_stack(const struct matrix *matrix, const char *name)
{
	return text_equal(name, TORCH) || matrix_is_companion(matrix, name) ||
	       matrix_has_recipe(matrix, name);
}

static int note_location(struct graph *graph, struct distribution *distribution,
			 const char *location, struct error *err)
{
	distribution->written_location = distribution->location = location;
	if (graph->problem->scope == SCOPE_STACK &&
	    !is_part_of_stack(graph->matrix, distribution->name))
		return 0;
	return location_with_values(graph->arena, location, &distribution->location, err);
}

/*
 * Ranking a package's candidates takes all that was said of it, so that is noted before any loads.
 */
static int note_asked(struct graph *graph, const struct strings *texts, bool only_constrains,
		      struct asked_list *out, struct error *err)
{
	VEC_EACH(text, texts) {
		struct asked asked = {.only_constrains = only_constrains};
		struct distribution *distribution;

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &asked.requirement, err) <
		    0)
			return -1;
		distribution = graph_distribution(graph, asked.requirement.name);
		if (bitset_is_empty(pythons_for_marker(graph, asked.requirement.marker, NULL)))
			continue;
		if (strings_contain(&graph->problem->relaxed, distribution->name)) {
			VEC_PUSH(graph->arena, &distribution->anchors,
				 asked.requirement.specifiers);
			asked.requirement.specifiers = (struct specifiers){.text = ""};
			distribution->order = ORDER_RELAXED;
		}
		VEC_PUSH(graph->arena, &distribution->asked, asked.requirement.specifiers);
		if (asked.requirement.url &&
		    note_location(graph, distribution, asked.requirement.url, err) < 0)
			return -1;
		if (!only_constrains && distribution->order == ORDER_OTHER)
			distribution->order = ORDER_ASKED + (int)out->count;
		if (graph->problem->scope != SCOPE_STACK ||
		    is_part_of_stack(graph->matrix, distribution->name))
			VEC_PUSH(graph->arena, out, asked);
	}
	return 0;
}

static struct distribution *subject_of(struct graph *graph, const char *entry, const char **value)
{
	*value = entry + strcspn(entry, "=");
	*value += **value == '=';
	return graph_distribution(graph, request_entry_name(graph->arena, graph->matrix, entry));
}

static void note_preferences(struct graph *graph)
{
	VEC_EACH(text, &graph->problem->request->preferences) {
		struct requirement preferred;

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &preferred,
				      IGNORE_ERROR) == 0)
			VEC_PUSH(graph->arena,
				 &graph_distribution(graph, preferred.name)->preferences,
				 preferred.specifiers);
	}
}

static struct fact fact_of(struct graph *graph, const struct asked *asked)
{
	const struct leeway *leeway = &graph->problem->leeway;
	const char *name = graph_distribution(graph, asked->requirement.name)->name;
	struct fact fact = {.only_constrains = asked->only_constrains};

	if (asked->only_constrains || graph->problem->scope > SCOPE_STACK)
		return fact;
	if (strings_contain(&leeway->optional, name))
		fact.firmness = YIELDS_OPTIONAL;
	else if (strings_contain(&leeway->imported, name))
		fact.firmness = YIELDS_IMPORTED;
	return fact;
}

static int add_request(struct graph *graph, struct error *err)
{
	const struct request *request = graph->problem->request;
	const struct strings implied =
		strings_split(graph->arena, graph->problem->with_compilers ? NINJA : "", " ");
	struct asked_list list = {0};
	struct strings names = {0};
	const char *value;

	note_preferences(graph);
	if (python_load(graph, err) < 0 ||
	    note_asked(graph, &request->requirements, false, &list, err) < 0 ||
	    note_asked(graph, &implied, false, &list, err) < 0 ||
	    note_asked(graph, &request->constraints, true, &list, err) < 0)
		return -1;
	VEC_EACH(entry, &request->sources) {
		struct distribution *distribution = subject_of(graph, *entry, &value);

		if (note_location(graph, distribution, value, err) < 0)
			return -1;
	}
	VEC_EACH(entry, &request->hashes) {
		struct distribution *distribution = subject_of(graph, *entry, &value);

		if (!distribution->anchors.count)
			VEC_PUSH(graph->arena, &distribution->hashes, value);
	}
	VEC_EACH(asked, &list)
		if (!asked->only_constrains)
			VEC_PUSH(graph->arena, &names, asked->requirement.name);
	distributions_prefetch(graph, &names);
	VEC_EACH(asked, &list)
		if (requirement_add(graph, fact_of(graph, asked),
				    arena_memdup(graph->arena, &asked->requirement,
						 sizeof(asked->requirement)),
				    err) < 0)
			return -1;
	return request_bounds_add(graph, err);
}

static int solve_once(struct graph *graph, struct error *err)
{
	if (matrix_names(graph->matrix, &graph->names, err) < 0)
		return -1;
	if (graph->problem->scope != SCOPE_TOOLCHAIN && add_request(graph, err) < 0)
		return -1;
	VEC_EACH(spec, &graph->problem->conda_specs)
		if (conda_spec_add(graph, (struct fact){0}, *spec, err) < 0)
			return -1;
	return solver_solve(graph->solver, err);
}

static bool proof_withholds_sources(const struct graph *graph)
{
	const struct solver_reasons proof = solver_proof(graph->solver);

	VEC_EACH(reason, &proof)
		if (((const struct fact *)*reason)->kind == FACT_WITHHELD)
			return true;
	return false;
}

static int solve_by_steps(const struct problem *problem, const struct waivers *waivers,
			  struct graph **out, struct error *err)
{
	const bool python_is_free =
		(!problem->request->python || strings_contain(&problem->relaxed, PYTHON)) &&
		problem->catalog->settings->conda_channel.url;
	enum source_policy policy = python_is_free ? SOURCES_NEWER_THAN_WHEELS : SOURCES_ALL;
	int solved;

	do {
		*out = graph_new(problem, policy++);
		(*out)->waivers = *waivers;
		solved = solve_once(*out, err);
	} while (solved == 0 && policy <= SOURCES_ALL && proof_withholds_sources(*out));
	return solved;
}

/* Of equals, the later gives way. False if the proof rests on firm facts alone. */
static bool waive_weakest(struct graph *refuted, struct waivers *waivers)
{
	const struct solver_reasons proof = solver_proof(refuted->solver);
	const struct fact *weakest = NULL;
	struct error obstacle = {0};

	VEC_EACH(reason, &proof) {
		const struct fact *fact = *reason;

		if (fact->firmness != FIRM && (!weakest || fact->firmness <= weakest->firmness))
			weakest = fact;
	}
	if (!weakest)
		return false;
	if (weakest->firmness == YIELDS_OPTIONAL || weakest->firmness == YIELDS_IMPORTED)
		proof_explain(refuted, &obstacle);
	VEC_PUSH(refuted->arena, waivers,
		 (struct waiver){fact_waiver_key(refuted->arena, weakest),
				 request_entry_name(refuted->arena, refuted->matrix, weakest->text),
				 *obstacle.message ? proof_in_brief(refuted->arena, &obstacle)
						   : NULL});
	return true;
}

/* A weak fact is waived for being in a proof, which a later waiver may have broken all the same. */
static int restore_needless_waivers(const struct problem *problem, struct graph **solution,
				    struct error *err)
{
	for (size_t later = (*solution)->waivers.count; later > 1; later--) {
		const struct waivers *all = &(*solution)->waivers;
		struct waivers others = {0};
		struct graph *graph;
		int solved;

		for (size_t i = 0; i < all->count; i++)
			if (i != later - 2)
				VEC_PUSH((*solution)->arena, &others, all->items[i]);
		solved = solve_by_steps(problem, &others, &graph, err);
		if (solved < 0)
			return -1;
		if (solved)
			*solution = graph;
	}
	return 1;
}

int problem_solve(const struct problem *problem, struct graph **out, struct error *err)
{
	struct waivers waivers = {0};
	int solved;

	do
		solved = solve_by_steps(problem, &waivers, out, err);
	while (solved == 0 && waive_weakest(*out, &waivers));
	return solved == 1 ? restore_needless_waivers(problem, out, err) : solved;
}

int blame_skipped_sources(const struct catalog *catalog, struct error *err)
{
	if (err->status != STATUS_PROBLEM || !catalog->skipped.count)
		return -1;
	err->status = STATUS_SOURCE;
	if (*err->fix)
		return -1;
	return error_advice(
		err,
		"%s%sIf %s should be within reach, check the network or set a mirror's address.",
		arena_strdup(catalog->arena, err->advice), *err->advice ? " " : "",
		strings_in_words(catalog->arena, &catalog->skipped, "or"));
}
