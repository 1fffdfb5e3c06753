/*
 * Solving one problem. A solve that finds no set is repeated, in a new graph, for two reasons:
 *
 * 1. Its proof rests on a source that was withheld. solve_admitting_sources() then lets more
 *    sources in, by the steps of enum source_policy.
 * 2. Its proof rests on a fact that can give way (enum firmness). problem_solve() then drops the
 *    weakest such fact, and starts again from the first step.
 *
 * Pins never move here. That is the job of relax.c, which calls problem_solve().
 */
#include "plan/solve.h"

#include "plan/native_needs.h"
#include "plan/packages/packages.h"
#include "sources/url_variables.h"

struct asked {
	struct requirement requirement; /* of a native package, only the name and the text */
	bool only_constrains;
};

struct asked_list VEC(struct asked);

bool is_part_of_stack(const struct matrix *matrix, const char *name)
{
	return matrix_has_gpu_builds(matrix, name) || matrix_find_recipe(matrix, name);
}

struct strings names_outside_stack(const struct problem *problem)
{
	struct arena *arena = problem->catalog->arena;
	struct strings names = {0};

	VEC_EACH(entry, &problem->request->requirements) {
		const char *name = request_entry_name(arena, problem->catalog->matrix, *entry);

		if (problem->scope == SCOPE_STACK &&
		    !is_part_of_stack(problem->catalog->matrix, name))
			strings_add_once(arena, &names, name);
	}
	return names;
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
 * A package's candidates are ranked when it is loaded, by all that the request says about it. So
 * the whole request is noted before any package is loaded.
 */
static int note_asked(struct graph *graph, const struct strings *texts, bool only_constrains,
		      struct asked_list *out, struct error *err)
{
	VEC_EACH(text, texts) {
		struct asked asked = {.only_constrains = only_constrains};
		struct distribution *distribution;

		if (request_native_spec(*text))
			asked.requirement = (struct requirement){
				.name = request_entry_name(graph->arena, graph->matrix, *text),
				.text = *text};
		else if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &asked.requirement,
					   err) < 0)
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
	const struct relax_policy *relax_policy = &graph->problem->relax_policy;
	const char *name = graph_distribution(graph, asked->requirement.name)->name;
	struct fact fact = {.only_constrains = asked->only_constrains};

	if (asked->only_constrains || graph->problem->scope > SCOPE_STACK)
		return fact;
	if (strings_contain(&relax_policy->optional, name))
		fact.firmness = YIELDS_OPTIONAL;
	else if (strings_contain(&relax_policy->imported, name))
		fact.firmness = YIELDS_IMPORTED;
	return fact;
}

static int add_asked(struct graph *graph, const struct asked *asked, struct error *err)
{
	if (request_native_spec(asked->requirement.name))
		return native_entry_add(graph, fact_of(graph, asked), asked->requirement.text, err);
	return requirement_add(graph, fact_of(graph, asked), &asked->requirement, err);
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
		if (!asked->only_constrains && !request_native_spec(asked->requirement.name))
			VEC_PUSH(graph->arena, &names, asked->requirement.name);
	distributions_prefetch(graph, &names);
	VEC_EACH(asked, &list)
		if (add_asked(graph, asked, err) < 0)
			return -1;
	return request_bounds_add(graph, err);
}

static int solve_once(struct graph *graph, struct error *err)
{
	if (graph->problem->scope != SCOPE_TOOLCHAIN && add_request(graph, err) < 0)
		return -1;
	VEC_EACH(spec, &graph->problem->conda_specs)
		if (conda_spec_add(graph, (struct fact){0}, *spec, err) < 0)
			return -1;
	if (native_needs_add(graph, err) < 0)
		return -1;
	return graph_solve(graph, err);
}

static bool proof_withholds_sources(const struct graph *graph)
{
	VEC_EACH(fact, &graph->proof)
		if (fact->kind == FACT_WITHHELD)
			return true;
	return false;
}

static int solve_admitting_sources(const struct problem *problem,
				   const struct dropped_facts *dropped_facts, struct graph **out,
				   struct error *err)
{
	const bool python_is_free =
		(!problem->request->python || strings_contain(&problem->relaxed, PYTHON)) &&
		problem->catalog->settings->conda_channel.url;
	enum source_policy policy = python_is_free ? SOURCES_NEWER_THAN_WHEELS : SOURCES_ALL;

	for (;; policy++) {
		int solved;

		*out = graph_new(problem, policy);
		(*out)->dropped_facts = *dropped_facts;
		solved = solve_once(*out, err);
		if (solved != 0 || policy == SOURCES_ALL || !proof_withholds_sources(*out))
			return solved;
		graph_free(*out);
	}
}

/* A bound from a used name must not cost the very package whose name it is. */
static const struct fact *bound_in_place_of(const struct graph *refuted, const struct fact *weakest)
{
	if (weakest->firmness == YIELDS_OPTIONAL)
		VEC_EACH(fact, &refuted->proof)
			if (fact->firmness == YIELDS_USED_NAME && fact->target == weakest->target)
				return fact;
	return weakest;
}

/* Of equally weak facts, the later one is dropped. False if the proof rests on firm facts alone. */
static bool drop_weakest_fact(struct graph *refuted, struct dropped_facts *dropped_facts)
{
	struct arena *arena = refuted->catalog->arena;
	const struct fact *weakest = NULL;
	struct error obstacle = {0};
	const char *name;

	VEC_EACH(fact, &refuted->proof)
		if (fact->firmness != FIRM && (!weakest || fact->firmness <= weakest->firmness))
			weakest = fact;
	if (!weakest)
		return false;
	weakest = bound_in_place_of(refuted, weakest);
	if (weakest->firmness == YIELDS_OPTIONAL || weakest->firmness == YIELDS_IMPORTED)
		proof_explain(refuted, &obstacle);
	name = arena_strdup(arena, request_entry_name(arena, refuted->matrix, weakest->text));
	VEC_PUSH(arena, dropped_facts,
		 (struct dropped_fact){fact_key(arena, weakest), name,
				       *obstacle.message ? proof_in_brief(arena, &obstacle, name)
							 : NULL});
	return true;
}

/*
 * A fact was dropped because one proof rested on it, but dropping a later fact may have broken that
 * proof too. So each one but the last is put back if there is still a set with it.
 */
static int restore_needless_drops(const struct problem *problem, struct graph **solution,
				  struct error *err)
{
	for (size_t later = (*solution)->dropped_facts.count; later > 1; later--) {
		const struct dropped_facts *all = &(*solution)->dropped_facts;
		struct dropped_facts others = {0};
		struct graph *graph;
		int solved;

		for (size_t i = 0; i < all->count; i++)
			if (i != later - 2)
				VEC_PUSH(problem->catalog->arena, &others, all->items[i]);
		solved = solve_admitting_sources(problem, &others, &graph, err);
		if (solved < 0)
			return -1;
		graph_free(solved ? *solution : graph);
		if (solved)
			*solution = graph;
	}
	return 1;
}

int problem_solve(const struct problem *problem, struct graph **out, struct error *err)
{
	struct dropped_facts dropped_facts = {0};
	int solved;

	while ((solved = solve_admitting_sources(problem, &dropped_facts, out, err)) == 0 &&
	       drop_weakest_fact(*out, &dropped_facts))
		graph_free(*out);
	return solved == 1 ? restore_needless_drops(problem, out, err) : solved;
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
