/*
 * The solver asks for one candidate's metadata at a time, and each answer is a round trip away. So
 * when it asks for one that is not at hand, its next questions are guessed and sent along.
 */
#include "plan/packages/packages.h"
#include "sources/known_metadata.h"

enum {
	MOST_OLDER_VERSIONS = 32
};

static void add_wheel(struct graph *graph, const struct package *package, size_t index,
		      struct wheels *out)
{
	if (package->kind == PACKAGE_FILES && package->candidates.items[index].file.wheel)
		VEC_PUSH(graph->arena, out, package->candidates.items[index].file.wheel);
}

/* A package that has failed with some versions is likely to fail with as many again. */
static void add_older_versions(struct graph *graph, const struct package *package, size_t index,
			       struct wheels *out)
{
	const struct distribution *distribution = map_get(&graph->distributions, package->name);
	const struct bitset *possible = solver_possible(graph->solver, package->id);
	size_t left = distribution ? distribution->expansions.count : 0;

	if (left > MOST_OLDER_VERSIONS)
		left = MOST_OLDER_VERSIONS;
	for (; left && (index = bitset_next(possible, index + 1)) < package->candidates.count;
	     left--)
		add_wheel(graph, package, index, out);
}

void prefetch_metadata(struct graph *graph, const struct package *package, size_t index)
{
	struct wheels wheels = {0};
	struct strings names = {0};
	size_t guess;

	if (!wheel_metadata_can_prefetch(graph->catalog,
					 package->candidates.items[index].file.wheel))
		return;
	add_wheel(graph, package, index, &wheels);
	add_older_versions(graph, package, index, &wheels);
	VEC_EACH(other, &graph->packages)
		if (*other != package && solver_guess(graph->solver, (*other)->id, &guess))
			add_wheel(graph, *other, guess, &wheels);
	wheels = wheel_metadata_prefetch(graph->catalog, &wheels);
	VEC_EACH(wheel, &wheels) {
		struct metadata metadata;

		if (metadata_recall(graph->catalog, &(*wheel)->artifact, NULL, &metadata))
			metadata_list_needs(graph, &metadata, &names);
	}
	distributions_prefetch(graph, &names);
}
