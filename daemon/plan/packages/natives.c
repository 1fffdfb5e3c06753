/* The native packages that a request names. conda.c lists their candidates. */
#include "plan/packages/packages.h"

/* How far a version is from a preferred one, the nearest first. */
enum nearness {
	NEAR_MATCHES,
	NEAR_SAME_MINOR,
	NEAR_SAME_MAJOR,
	NEAR_NOT,
};

static const char *name_of(struct graph *graph, const char *entry)
{
	return request_entry_name(graph->arena, graph->matrix, entry);
}

static const char *entry_name_for(struct graph *graph, const char *package)
{
	return arena_printf(graph->arena, REQUEST_NATIVE "%s", package);
}

static const char *find_entry(struct graph *graph, const struct strings *entries,
			      const char *package)
{
	VEC_EACH(entry, entries)
		if (request_native_spec(*entry) &&
		    text_equal(request_native_spec(name_of(graph, *entry)), package))
			return *entry;
	return NULL;
}

int native_entry_add(struct graph *graph, struct fact fact, const char *entry, struct error *err)
{
	const char *name = name_of(graph, entry);

	if (graph->problem->scope != SCOPE_ENVIRONMENT || graph->problem->existing)
		return 0;
	if (text_starts(request_native_spec(name), "__"))
		return error_input(err, "'%s' describes a machine, and is no package", entry);
	fact.text = strings_contain(&graph->problem->relaxed, name) ? name : entry;
	return conda_spec_add(graph, fact, request_native_spec(fact.text), err);
}

static enum nearness nearness_of(struct arena *arena, const struct conda_spec *wanted,
				 const struct conda_record *record)
{
	const char *number = wanted->text + strlen(wanted->name);
	const char *version, *major, *minor_end;

	if (conda_spec_match(wanted, record->version, record->build))
		return NEAR_MATCHES;
	number += strspn(number, " =");
	version = arena_strndup(arena, number, strspn(number, "0123456789."));
	if (!*version)
		return NEAR_NOT;
	major = arena_strndup(arena, version, strcspn(version, "."));
	minor_end = version[strlen(major)] ? strchrnul(version + strlen(major) + 1, '.')
					   : version + strlen(major);
	if (conda_version_starts(
		    record->version,
		    slice_dup(arena, (struct slice){version, (size_t)(minor_end - version)})))
		return NEAR_SAME_MINOR;
	return conda_version_starts(record->version, major) ? NEAR_SAME_MAJOR : NEAR_NOT;
}

void native_rank(struct graph *graph, struct package *package)
{
	const struct request *request = graph->problem->request;
	const struct candidates by_version = package->candidates;
	struct conda_spec wanted;
	const char *entry;

	if (graph->problem->scope != SCOPE_ENVIRONMENT)
		return;
	entry = find_entry(
		graph,
		strings_contain(&graph->problem->relaxed, entry_name_for(graph, package->name))
			? &request->requirements
			: &request->preferences,
		package->name);
	if (!entry ||
	    conda_spec_parse(graph->arena, request_native_spec(entry), &wanted, IGNORE_ERROR) < 0)
		return;
	package->candidates = (struct candidates){0};
	for (enum nearness nearness = NEAR_MATCHES; nearness <= NEAR_NOT; nearness++)
		VEC_EACH(each, &by_version)
			if (nearness_of(graph->arena, &wanted, each->record) == nearness)
				VEC_PUSH(graph->arena, &package->candidates, *each);
}

int native_order(struct graph *graph, const char *name)
{
	const struct distribution *asked =
		map_get(&graph->distributions, entry_name_for(graph, name));

	return asked ? asked->order : ORDER_OTHER;
}

bool native_is_chosen_anew(struct graph *graph, const char *name)
{
	const struct problem *problem = graph->problem;
	const char *preferred;

	if (problem->scope != SCOPE_ENVIRONMENT || !problem->locked)
		return false;
	preferred = find_entry(graph, &problem->request->preferences, name);
	return strings_contain(&problem->upgrades, entry_name_for(graph, name)) ||
	       (preferred && !strings_contain(&problem->locked->request.preferences, preferred));
}

const char *native_entry_moved(struct graph *graph, const char *entry)
{
	const struct candidate *chosen;
	struct conda_spec spec;

	if (!request_native_spec(entry) ||
	    conda_spec_parse(graph->arena, request_native_spec(entry), &spec, IGNORE_ERROR) < 0)
		return NULL;
	chosen = graph_chosen(graph, map_get(&graph->conda_packages, spec.name));
	if (!chosen || conda_spec_match(&spec, chosen->record->version, chosen->record->build))
		return NULL;
	return arena_printf(graph->arena, REQUEST_NATIVE "%s==%s", spec.name,
			    chosen->record->version);
}

void natives_warn_of_moves(struct graph *graph)
{
	VEC_EACH(bound, &graph->problem->request->bounds) {
		const char *moved = native_entry_moved(graph, *bound);

		if (moved)
			report_warning(
				graph->catalog->reporter, "pin-moved",
				"moved %s to %s, since conda-forge has no such build that fits",
				*bound, moved);
	}
}
