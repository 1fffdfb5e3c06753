#include "plan/native_needs.h"

#include "inspect/machine_files.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"

static const struct candidate *chosen_for(struct graph *graph, const char *name)
{
	const struct distribution *distribution = map_get(&graph->distributions, name);

	return distribution ? graph_chosen(graph, distribution->package) : NULL;
}

static bool applies(struct graph *graph, const struct native_need *row)
{
	const struct candidate *chosen = chosen_for(graph, row->package);

	return chosen && range_holds(row->versions, chosen->version.text) &&
	       (!row->only_if_asked || request_asks_for(graph->arena, graph->matrix,
							graph->problem->request, row->package));
}

/* The lock may be shared with a machine that lacks what this one has. */
static bool was_supplied(struct graph *graph, const struct native_need *row)
{
	const struct locked_set *earlier = graph->problem->locked;
	const struct locked_package *locked =
		earlier ? locked_find(&earlier->packages, row->package, LOCKED_PYTHON) : NULL;

	VEC_EACH(name, &row->suppliers)
		if (locked && strings_contain(&locked->needs,
					      locked_reference(graph->arena, *name, LOCKED_NATIVE)))
			return true;
	return false;
}

/* The conda package to meet the need with, or NULL if the machine meets it. */
static const char *choose_supplier(struct graph *graph, const struct native_need *row)
{
	if (!was_supplied(graph, row) &&
	    (row->program ? machine_has_program(graph->arena, row->program)
			  : machine_has_library(graph->arena, row->library)))
		return NULL;
	VEC_EACH(name, &row->suppliers)
		if (graph_chosen(graph, map_get(&graph->conda_packages, *name)))
			return *name;
	return row->suppliers.items[0];
}

int native_needs_add(struct graph *graph, struct error *err)
{
	if (graph->problem->scope != SCOPE_ENVIRONMENT)
		return 0;
	VEC_EACH(need, &graph->problem->supplied) {
		struct distribution *user = graph_distribution(graph, need->row->package);
		const char *versions = need->row->supplier_versions;
		const char *spec =
			versions ? arena_printf(graph->arena, "%s %s", need->supplier, versions)
				 : need->supplier;
		struct fact fact = {0};

		if (distribution_load(graph, user, err) < 0)
			return -1;
		fact.subject = user->package;
		fact.subjects = set_of_all(graph, user->package);
		graph_link(graph, NULL, NULL, user->package, fact.subjects);
		graph_link(graph, NULL, NULL, graph->python,
			   pythons_in_range(graph,
					    arena_printf(graph->arena, "==%s.*", need->python)));
		/* Only conda-forge's Python looks for libraries in the prefix. */
		if (conda_spec_add(graph, fact, spec, err) < 0 ||
		    (need->row->library && conda_spec_add(graph, fact, PYTHON, err) < 0))
			return -1;
	}
	return 0;
}

static void warn_of_lack(struct graph *graph, const struct supplied_need *need)
{
	const struct native_need *row = need->row;

	report_warning(graph->catalog->reporter, "native-missing",
		       "%s uses the %s %s, which this machine lacks, and conda-forge's %s %s",
		       row->package, row->program ? "program" : "library",
		       row->program ? row->program : row->library, need->supplier,
		       row->program ? "cannot be added"
				    : "cannot be added with a Python of conda-forge's to load it");
}

static bool have_same_torch(const struct graph *a, const struct graph *b)
{
	const struct candidate *first = graph_chosen(a, a->framework),
			       *second = graph_chosen(b, b->framework);

	if (!first || !second)
		return first == second;
	return text_equal(first->version.text, second->version.text) &&
	       text_equal(first->verdict.build->origin, second->verdict.build->origin) &&
	       text_equal(first->verdict.build->variant, second->verdict.build->variant);
}

/* Returns 1 and replaces the solution if there is one with this need too, else 0, or -1. */
static int try_with(struct graph **solution, struct supplied_need need, struct error *err)
{
	struct arena *arena = (*solution)->arena;
	struct problem *problem = arena_memdup(arena, (*solution)->problem, sizeof(*problem));
	struct graph *graph;
	int solved;

	problem->supplied = (struct supplied_needs){0};
	VEC_EACH(earlier, &(*solution)->problem->supplied)
		VEC_PUSH(arena, &problem->supplied, *earlier);
	need.python =
		version_minor(arena, graph_chosen(*solution, (*solution)->python)->version.text);
	VEC_PUSH(arena, &problem->supplied, need);
	solved = problem_solve(problem, &graph, err);
	if (solved == 1 && !have_same_torch(*solution, graph))
		return 0;
	if (solved == 1)
		*solution = graph;
	/* A channel that is down must not stop an install that asks for nothing of it. */
	return solved < 0 && err->status == STATUS_SOURCE ? 0 : solved;
}

int native_needs_supply(struct graph **solution, struct error *err)
{
	if ((*solution)->problem->scope != SCOPE_ENVIRONMENT)
		return 0;
	VEC_EACH(row, &(*solution)->matrix->names.native_needs) {
		const struct supplied_need need = {
			.row = row,
			.supplier =
				applies(*solution, row) ? choose_supplier(*solution, row) : NULL};
		const int solved = need.supplier ? try_with(solution, need, err) : 1;

		if (solved < 0)
			return -1;
		if (!solved)
			warn_of_lack(*solution, &need);
	}
	return 0;
}
