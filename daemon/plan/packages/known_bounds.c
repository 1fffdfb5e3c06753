/*
 * Bounds that nobody has declared: those that the matrix knows a package's metadata to lack, and
 * those that follow from the names that a project's code uses. Each gives way to a stated pin.
 */
#include "plan/packages/packages.h"

static int add_bound(struct graph *graph, struct fact fact, const char *name, const char *range,
		     struct error *err)
{
	struct specifiers *specifiers = NEW(graph->arena, struct specifiers);
	const char *substitute = request_value(&graph->problem->request->substitutes, name);

	fact.text = arena_printf(graph->arena, "%s%s", name, range);
	if (text_equal(name, PYTHON)) {
		fact.target = graph->python;
		fact.allowed = pythons_in_range(graph, range);
		graph_add_fact(graph, fact);
		return 0;
	}
	if (specifiers_parse(graph->arena, range, PARSE_LENIENT, specifiers, err) < 0)
		return -1;
	return named_fact_add(graph, substitute ? substitute : name,
			      (struct named_fact){.fact = fact, .specifiers = specifiers}, err);
}

static const struct bitset *versions_within(struct graph *graph, const struct package *package,
					    const char *range)
{
	struct specifiers specifiers = {0};

	if (range &&
	    specifiers_parse(graph->arena, range, PARSE_LENIENT, &specifiers, IGNORE_ERROR) < 0)
		return set_of_none(graph, package);
	return SET_WHERE(graph, package, each, specifiers_match(&specifiers, &each->version));
}

int known_bounds_add(struct graph *graph, const struct package *package, struct error *err)
{
	const struct dependency_bounds rows = names_bounds(&graph->matrix->names, package->name);

	if (graph->problem->scope == SCOPE_STACK || package->has_any_version)
		return 0;
	VEC_EACH(row, &rows) {
		struct fact fact = {.subject = package,
				    .only_constrains = !row->is_required,
				    .why = row->reason,
				    .cause = CAUSE_DEPENDENCY_TOO_NEW,
				    .firmness = YIELDS_KNOWN_BOUND};

		if (!problem_follows(graph->problem, row->dependency))
			continue;
		fact.subjects = versions_within(graph, package, row->versions);
		if (!bitset_is_empty(fact.subjects) &&
		    add_bound(graph, fact, row->dependency, row->specifier, err) < 0)
			return -1;
	}
	return 0;
}

int request_bounds_add(struct graph *graph, struct error *err)
{
	const struct fact fact = {.only_constrains = true, .firmness = YIELDS_USED_NAME};

	VEC_EACH(text, &graph->problem->request->bounds) {
		struct requirement bound;

		if (request_native_spec(*text)) {
			/* It is the weakest fact of all, so that the version goes before the
			 * package does. */
			if (native_entry_add(graph,
					     (struct fact){.only_constrains = true,
							   .firmness = YIELDS_KNOWN_BOUND},
					     *text, err) < 0)
				return -1;
		} else if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &bound, err) < 0 ||
			   add_bound(graph, fact, bound.name, bound.specifiers.text, err) < 0) {
			return -1;
		}
	}
	return 0;
}
