/*
 * Packages that are compiled against one build of torch, such as torchvision. A candidate is a
 * version from one source, and goes only with that source's builds of the torch it was paired with.
 */
#include "plan/packages/packages.h"

struct pairing {
	struct graph *graph;
	const struct distribution *distribution;
	const char **paired;      /* the version for each candidate of torch, or NULL */
	bool *is_inferred;        /* for each of those: nobody has seen that it is the only one */
	const char *newest_torch; /* that has a pair */
	struct strings listed;    /* every version in the matrix, oldest first */
	struct VEC(const struct bitset *) torches; /* for each candidate */
};

static void read_pairs(struct pairing *pairing)
{
	struct graph *graph = pairing->graph;
	const struct candidates *torches = &graph->framework->candidates;

	pairing->paired = NEW_ARRAY(graph->arena, const char *, torches->count);
	pairing->is_inferred = NEW_ARRAY(graph->arena, bool, torches->count);
	VEC_EACH(row, &graph->matrix->companions) {
		const char *version = row->specifier + strspn(row->specifier, "=");

		if (!text_equal(row->package, pairing->distribution->name))
			continue;
		strings_add_once(graph->arena, &pairing->listed, version);
		pairing->newest_torch = row->torch;
		for (size_t i = 0; i < torches->count; i++) {
			if (!text_equal(torches->items[i].verdict.build->version, row->torch))
				continue;
			pairing->paired[i] = version;
			pairing->is_inferred[i] = text_equal(row->confidence, "inferred");
		}
	}
}

/* A version of the companion, and where it stands among those that the matrix lists. */
struct neighbours {
	const struct version *version;
	const char *below, *above; /* its listed neighbours, or NULL */
	bool is_listed;
};

static struct neighbours find_neighbours(const struct pairing *pairing,
					 const struct version *version)
{
	struct neighbours neighbours = {.version = version};

	VEC_EACH(listed, &pairing->listed) {
		const int order = version_text_compare(*listed, version->text);

		neighbours.is_listed |= order == 0;
		if (order < 0)
			neighbours.below = *listed;
		if (order > 0 && !neighbours.above)
			neighbours.above = *listed;
	}
	return neighbours;
}

/* Where the matrix has no pair, the companion's own metadata decides among the likely versions. */
static bool goes_with(const struct pairing *pairing, const struct neighbours *neighbours,
		      size_t torch)
{
	const struct torch_build *build =
		pairing->graph->framework->candidates.items[torch].verdict.build;
	const char *paired = pairing->paired[torch];

	if (!paired)
		return version_text_compare(build->version, pairing->newest_torch) > 0
			       ? !neighbours->above
			       : !neighbours->below && !neighbours->is_listed;
	/* Its own metadata outranks an inferred row. --stack reads none, and keeps to the row. */
	if (pairing->is_inferred[torch] && pairing->graph->problem->scope != SCOPE_STACK &&
	    text_equal(version_minor(pairing->graph->arena, paired),
		       version_minor(pairing->graph->arena, neighbours->version->text)))
		return true;
	if (neighbours->is_listed)
		return text_equal(paired, neighbours->version->text);
	return text_equal(paired, neighbours->below) || text_equal(paired, neighbours->above);
}

static void add_version(struct pairing *pairing, const struct version *version,
			struct candidates *list)
{
	struct graph *graph = pairing->graph;
	const struct candidates *torches = &graph->framework->candidates;
	const struct neighbours neighbours = find_neighbours(pairing, version);
	struct bitset *left = set_of_none(graph, graph->framework);

	for (size_t i = 0; i < torches->count; i++)
		if (goes_with(pairing, &neighbours, i))
			bitset_add(left, i);
	BITSET_EACH(first, left) {
		const struct torch_build *build = torches->items[first].verdict.build;
		struct candidate candidate = {.verdict.build = build};
		struct bitset *alike = set_of_none(graph, graph->framework);

		BITSET_EACH(i, left) {
			const struct torch_build *other = torches->items[i].verdict.build;

			if (text_equal(other->origin, build->origin) &&
			    text_equal(other->variant, build->variant)) {
				bitset_add(alike, i);
				bitset_remove(left, i);
			}
		}
		version_parse(graph->arena, build_version_text(graph, build, version->text),
			      &candidate.version, IGNORE_ERROR);
		VEC_PUSH(graph->arena, list, candidate);
		VEC_PUSH(graph->arena, &pairing->torches, alike);
	}
}

static void add_facts(const struct pairing *pairing, const struct package *package)
{
	struct graph *graph = pairing->graph;

	/* This makes torch needed at once, so that its ranking decides, not the companion's. */
	graph_link(graph, package, set_of_all(graph, package), graph->framework,
		   set_of_all(graph, graph->framework));
	for (size_t i = 0; i < pairing->torches.count; i++)
		graph_add_fact(graph, (struct fact){.subject = package,
						    .subjects = set_of_one(graph, package, i),
						    .target = graph->framework,
						    .allowed = pairing->torches.items[i],
						    .cause = CAUSE_COMPANION_MISMATCH});
	graph_prefer_locked_version(graph, package);
}

int companion_load(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct package package = {.kind = PACKAGE_COMPANION,
				  .name = distribution->name,
				  .expand = graph->problem->scope == SCOPE_STACK ? NULL
										 : gpu_files_link};
	struct pairing pairing = {.graph = graph, .distribution = distribution};
	struct strings versions = {0};
	struct offers offers = {0};

	if (framework_load(graph, err) < 0 ||
	    distribution_offers(graph, distribution, &offers, err) < 0)
		return -1;
	read_pairs(&pairing);
	strings_extend(graph->arena, &versions, &pairing.listed);
	VEC_EACH(offer, &offers)
		strings_add_once(graph->arena, &versions,
				 version_public(graph->arena, &offer->version));
	VEC_EACH(specifiers, &distribution->asked) {
		const struct version *pin = specifiers_pin(specifiers);
		bool is_known = !pin;

		VEC_EACH(text, &versions)
			is_known =
				is_known ||
				version_text_compare(*text, version_public(graph->arena, pin)) == 0;
		if (!is_known)
			VEC_PUSH(graph->arena, &versions, version_public(graph->arena, pin));
	}
	VEC_SORT(&versions, versions_newest_first);
	VEC_EACH(text, &versions) {
		struct version version;

		if (version_parse(graph->arena, *text, &version, IGNORE_ERROR) == 0)
			add_version(&pairing, &version, &package.candidates);
	}
	distribution->package = graph_add_package(graph, package, ORDER_COMPANION);
	add_facts(&pairing, distribution->package);
	return 0;
}
