/* From requirements on Python distributions, with their markers and extras, to facts. */
#include "formats/text/units.h"
#include "formats/web/url.h"
#include "plan/packages/packages.h"

/* A bound that nobody stated is no reason to compile what has wheels only for other Pythons. */
static bool is_worth_meeting(const struct fact *fact, const struct candidate *candidate)
{
	const struct source_code *source =
		fact->target->kind == PACKAGE_FILES ? candidate->file.source : NULL;

	return !source || !source->has_compiled_wheels ||
	       (fact->firmness != YIELDS_KNOWN_BOUND && fact->firmness != YIELDS_USED_NAME);
}

static bool is_in_range(struct graph *graph, const struct named_fact *need,
			const struct candidate *candidate)
{
	const struct version *version = &candidate->version;

	if (need->cuda)
		return candidate->verdict.build->cuda
			       ? version_in(candidate->verdict.build->cuda, need->cuda)
			       : !candidate->verdict.cause;
	if (need->conda_spec)
		return conda_spec_match(
			&(struct conda_spec){.versions = need->conda_spec->versions},
			version_public(graph->arena, version), "");
	return !need->specifiers || need->fact.target->has_any_version ||
	       specifiers_match(need->specifiers, version);
}

static void apply_named_fact(struct graph *graph, const struct package *target,
			     struct named_fact need)
{
	need.fact.target = target;
	need.fact.allowed =
		SET_WHERE(graph, target, each,
			  is_worth_meeting(&need.fact, each) && is_in_range(graph, &need, each));
	graph_add_fact(graph, need.fact);
}

static int load_by_kind(struct graph *graph, struct distribution *distribution, struct error *err)
{
	const char *location = distribution->location;
	const bool is_family = family_is_renamed(graph, distribution);
	struct offers offers = {0};

	if (matrix_gpu_package(graph->matrix, distribution->name))
		return gpu_package_load(graph, distribution, err);
	if (location && !text_ends(url_file_name(graph->arena, location), ".whl"))
		return source_package(graph, distribution, err);
	if (!location && matrix_is_companion(graph->matrix, distribution->name))
		return companion_load(graph, distribution, err);
	if (!location && (matrix_find_recipe(graph->matrix, distribution->name) || is_family)) {
		/* A recipe's sources and a family's variants are as public as the index is. */
		const int is_private =
			graph->problem->scope == SCOPE_STACK
				? 0
				: python_index_is_private(graph->catalog, distribution->name, err);

		if (is_private < 0)
			return -1;
		if (!is_private)
			return (is_family ? family_load : recipe_package)(graph, distribution, err);
	}
	if (distribution_offers(graph, distribution, &offers, err) < 0)
		return -1;
	distribution->package = files_package(graph, distribution, offers, distribution->order);
	return 0;
}

int distribution_load(struct graph *graph, struct distribution *distribution, struct error *err)
{
	if (distribution->package)
		return 0;
	if (load_by_kind(graph, distribution, err) < 0)
		return -1;
	rank_candidates(graph, distribution->package, distribution);
	gpu_wheels_keep_apart(graph, distribution->package);
	VEC_EACH(need, &distribution->waiting)
		apply_named_fact(graph, distribution->package, *need);
	if (gpu_wheels_add_rules(graph, distribution->package, NULL, err) < 0 ||
	    family_add_extras(graph, distribution->package, err) < 0)
		return -1;
	return known_bounds_add(graph, distribution->package, err);
}

static bool is_dated_by_request(const struct graph *graph, const struct distribution *distribution)
{
	return !distribution->era || distribution->order != ORDER_OTHER ||
	       request_value(&graph->problem->request->dates, distribution->name);
}

/*
 * A package works with the dependencies of its own time, and often with none from before. Of each
 * dependant, the version that was tried last counts.
 */
static void inherit_era(struct graph *graph, struct distribution *distribution,
			const struct fact *fact)
{
	struct dependant dependant = {.name = fact->subject ? fact->subject->name : NULL};
	int64_t era = timestamp_parse(graph->problem->request->era);
	bool is_known = false;

	if (!fact->subject || fact->only_constrains || bitset_is_empty(fact->subjects) ||
	    is_dated_by_request(graph, distribution))
		return;
	dependant.released =
		fact->subject->candidates.items[bitset_next(fact->subjects, 0)].released;
	if (!dependant.released)
		return;
	VEC_EACH(each, &distribution->dependants) {
		if (text_equal(each->name, dependant.name)) {
			*each = dependant;
			is_known = true;
		}
	}
	if (!is_known)
		VEC_PUSH(graph->arena, &distribution->dependants, dependant);
	VEC_EACH(each, &distribution->dependants)
		era = each->released > era ? each->released : era;
	if (era == distribution->era)
		return;
	distribution->era = era;
	if (distribution->package)
		rank_candidates(graph, distribution->package, distribution);
}

int named_fact_add(struct graph *graph, const char *name, struct named_fact need, struct error *err)
{
	struct distribution *distribution = graph_distribution(graph, name);

	if (need.fact.only_constrains && !distribution->package) {
		VEC_PUSH(graph->arena, &distribution->waiting, need);
		return 0;
	}
	/* The project's own date holds for torch, whatever else needs it. */
	if (!matrix_gpu_package(graph->matrix, distribution->name))
		inherit_era(graph, distribution, &need.fact);
	if (distribution_load(graph, distribution, err) < 0)
		return -1;
	apply_named_fact(graph, distribution->package, need);
	return 0;
}

static struct dependency dependency_of(struct graph *graph, const struct requirement *requirement)
{
	return (struct dependency){*requirement,
				   pythons_for_marker(graph, requirement->marker, NULL)};
}

/* A malformed one has no name. It keeps its marker, if that can be read, and so may never apply. */
static const struct dependency *read_dependency(struct graph *graph, const char *text)
{
	struct dependency *dependency = map_get(&graph->dependencies, text);
	struct requirement requirement;

	if (dependency)
		return dependency;
	if (requirement_parse(graph->arena, text, PARSE_LENIENT, &requirement, IGNORE_ERROR) < 0) {
		const char *marker = strrchr(text, ';');

		requirement = (struct requirement){.text = text};
		if (marker &&
		    marker_parse(graph->arena, marker + 1, &requirement.marker, IGNORE_ERROR) < 0)
			requirement.marker = NULL;
	}
	dependency = NEW(graph->arena, struct dependency);
	*dependency = dependency_of(graph, &requirement);
	map_put(graph->arena, &graph->dependencies, text, dependency);
	return dependency;
}

/* The Pythons for which it applies: with this extra, and not already without it. */
static const struct bitset *applies_to(struct graph *graph, const struct dependency *dependency,
				       const struct package *extra)
{
	if (!extra)
		return dependency->pythons;
	return bitset_and(graph->arena,
			  pythons_for_marker(graph, dependency->requirement.marker, extra->name),
			  bitset_complement(graph->arena, dependency->pythons));
}

/* Returns whether that rules the subjects out for every Python. */
static bool rule_out_malformed(struct graph *graph, struct fact fact,
			       const struct dependency *dependency)
{
	const struct bitset *pythons = applies_to(graph, dependency, fact.extra);

	fact.kind = FACT_UNUSABLE;
	fact.pythons = bitset_is_subset(pythons_in_range(graph, NULL), pythons) ? NULL : pythons;
	fact.text = arena_printf(graph->arena, "has a malformed requirement, '%s'",
				 dependency->requirement.text);
	graph_add_fact(graph, fact);
	return !fact.pythons;
}

static int apply_expansion(struct graph *graph, const struct expansion *expansion,
			   const struct package *extra, struct error *err)
{
	const struct fact fact = {
		.subject = expansion->package, .subjects = expansion->subjects, .extra = extra};
	struct dependencies applying = {0};
	struct strings unread = {0};

	if (extra && gpu_wheels_rule_out_lack(graph, expansion, extra))
		return 0;
	VEC_EACH(dependency, &expansion->dependencies) {
		if (bitset_is_empty(applies_to(graph, *dependency, extra)))
			continue;
		if (!(*dependency)->requirement.name) {
			if (rule_out_malformed(graph, fact, *dependency))
				return 0;
			continue;
		}
		VEC_PUSH(graph->arena, &applying, *dependency);
		if (!(*dependency)->requirement.url)
			VEC_PUSH(graph->arena, &unread, (*dependency)->requirement.name);
	}
	distributions_prefetch(graph, &unread);
	VEC_EACH(dependency, &applying)
		if (requirement_add(graph, fact, &(*dependency)->requirement, err) < 0)
			return -1;
	return gpu_libraries_add(graph, expansion, extra, err);
}

void metadata_list_needs(struct graph *graph, const struct metadata *metadata, struct strings *out)
{
	VEC_EACH(text, &metadata->requires_dist) {
		const struct dependency *dependency = read_dependency(graph, *text);

		if (dependency->requirement.name && !dependency->requirement.url &&
		    !bitset_is_empty(dependency->pythons) &&
		    problem_follows(graph->problem, dependency->requirement.name))
			VEC_PUSH(graph->arena, out, dependency->requirement.name);
	}
}

void distributions_prefetch(struct graph *graph, const struct strings *names)
{
	struct strings unread = {0};

	VEC_EACH(name, names) {
		const struct distribution *distribution = graph_distribution(graph, *name);

		if (!distribution->package && !distribution->location &&
		    !matrix_find_recipe(graph->matrix, distribution->name))
			VEC_PUSH(graph->arena, &unread, distribution->name);
	}
	if (graph->problem->scope != SCOPE_STACK)
		python_index_prefetch(graph->catalog, &unread);
}

static int load_extra(struct graph *graph, struct distribution *distribution, const char *name,
		      const struct package **out, struct error *err)
{
	struct package extra = {.kind = PACKAGE_EXTRA, .name = name};
	const size_t expanded = distribution->expansions.count;

	VEC_EACH(known, &distribution->extras) {
		*out = *known;
		if (text_equal((*known)->name, name))
			return 0;
	}
	VEC_PUSH(graph->arena, &extra.candidates, (struct candidate){0});
	*out = graph_add_package(graph, extra, ORDER_SUPPLIER);
	VEC_PUSH(graph->arena, &distribution->extras, *out);
	if (gpu_wheels_add_rules(graph, distribution->package, *out, err) < 0)
		return -1;
	for (size_t i = 0; i < expanded; i++)
		if (apply_expansion(graph, distribution->expansions.items[i], *out, err) < 0)
			return -1;
	return 0;
}

/* Only a package that was itself given by path or URL may send envd to another. */
static bool adopt_location(struct graph *graph, const struct fact *fact,
			   const struct requirement *requirement)
{
	struct distribution *distribution = graph_distribution(graph, requirement->name);

	if (!distribution->location && !distribution->package &&
	    graph_distribution(graph, fact->subject->name)->location)
		distribution->location = requirement->url;
	return distribution->location;
}

static int add_as_written(struct graph *graph, struct fact fact,
			  const struct requirement *requirement, struct error *err)
{
	struct distribution *distribution = graph_distribution(graph, requirement->name);
	const struct dependency dependency = dependency_of(graph, requirement);
	const struct bitset *pythons = applies_to(graph, &dependency, fact.extra);

	if (bitset_is_empty(pythons))
		return 0;
	if (!bitset_is_subset(pythons_in_range(graph, NULL), pythons))
		fact.pythons = pythons;
	fact.text = arena_printf(graph->arena, "%s%s", requirement->written_name,
				 requirement->specifiers.text);
	if (requirement->url && fact.subject && !adopt_location(graph, &fact, requirement)) {
		fact.kind = FACT_UNUSABLE;
		fact.text = arena_printf(
			graph->arena, "needs '%s @ %s', which you must ask for yourself",
			requirement->name, url_without_credentials(graph->arena, requirement->url));
		graph_add_fact(graph, fact);
		return 0;
	}
	if (named_fact_add(
		    graph, requirement->name,
		    (struct named_fact){.fact = fact, .specifiers = &requirement->specifiers},
		    err) < 0)
		return -1;
	VEC_EACH(name, &requirement->extras) {
		struct fact link = fact;

		if (fact.only_constrains)
			break;
		if (load_extra(graph, distribution, *name, &link.target, err) < 0)
			return -1;
		link.kind = FACT_LINK;
		link.allowed = set_of_all(graph, link.target);
		graph_add_fact(graph, link);
	}
	return 0;
}

int requirement_add(struct graph *graph, struct fact fact, const struct requirement *requirement,
		    struct error *err)
{
	const struct request *request = graph->problem->request;
	const struct distribution *distribution = graph_distribution(graph, requirement->name);
	const char *substitute = request_value(&request->substitutes, distribution->name);
	struct requirement changed = *requirement;

	if (fact.subject && strings_contain(&request->own, fact.subject->name)) {
		/*
		 * The request already has this requirement, corrected if need be, or has left it
		 * out.
		 */
		if (distribution->asked.count || requirement->url ||
		    names_package(&graph->matrix->names, requirement->name))
			return 0;
		fact.firmness = YIELDS_DECLARED;
	}
	if (substitute) {
		/* Its version is asked of the substitute too, as far as that allows a set. */
		changed.name = changed.written_name = substitute;
		fact.firmness = YIELDS_DECLARED;
	} else if (fact.subject && strings_contain(&request->overrides, distribution->name)) {
		changed.specifiers = (struct specifiers){.text = ""};
	}
	return add_as_written(graph, fact, arena_memdup(graph->arena, &changed, sizeof(changed)),
			      err);
}

int metadata_add(struct graph *graph, const struct package *package, size_t index,
		 const struct metadata *metadata, struct error *err)
{
	struct distribution *distribution = graph_distribution(graph, package->name);
	struct expansion *expansion = NEW(graph->arena, struct expansion);
	const size_t extras = distribution->extras.count;

	*expansion = (struct expansion){.package = package,
					.subjects = set_of_one(graph, package, index),
					.provided = metadata->provides_extra};
	VEC_EACH(text, &metadata->requires_dist) {
		const struct dependency *dependency = read_dependency(graph, *text);

		if (!dependency->requirement.name ||
		    problem_follows(graph->problem, dependency->requirement.name))
			VEC_PUSH(graph->arena, &expansion->dependencies, dependency);
	}
	python_restrict(graph, package, expansion->subjects,
			pythons_in_range(graph, metadata->requires_python));
	VEC_PUSH(graph->arena, &distribution->expansions, expansion);
	if (apply_expansion(graph, expansion, NULL, err) < 0)
		return -1;
	for (size_t i = 0; i < extras; i++)
		if (apply_expansion(graph, expansion, distribution->extras.items[i], err) < 0)
			return -1;
	return 0;
}
