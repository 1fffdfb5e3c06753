#include "plan/wheel_fitness.h"

#include "plan/packages.h"
#include "sources/wheel_code.h"

void wheel_require_glibc(struct graph *graph, const struct package *package, size_t index,
			 const char *needed)
{
	const char *glibc = graph->host->glibc;

	if (needed && glibc && version_text_compare(glibc, needed) < 0)
		graph_rule_out(graph, package, set_of_one(graph, package, index),
			       CAUSE_GLIBC_TOO_OLD,
			       arena_printf(graph->arena,
					    "has a prebuilt wheel that needs glibc %s, and the "
					    "host has %s",
					    needed, glibc));
}

static void exclude_torch(struct graph *graph, const struct package *package, size_t index,
			  const struct load_failure *failure)
{
	struct bitset *others = set_of_none(graph, graph->torch);

	for (size_t i = 0; i < graph->torch->candidates.count; i++) {
		const struct torch_build *build = graph->torch->candidates.items[i].verdict.build;

		if (!text_equal(build->version, failure->torch) ||
		    !text_equal(build->origin, failure->origin) ||
		    !text_equal(build->variant, failure->variant))
			bitset_add(others, i);
	}
	graph_add_fact(
		graph,
		(struct fact){.subject = package,
			      .subjects = set_of_one(graph, package, index),
			      .target = graph->torch,
			      .allowed = others,
			      .only_constrains = true,
			      .text = arena_printf(graph->arena, "another torch than %s (%s)",
						   failure->torch, failure->variant),
			      .why = arena_printf(graph->arena,
						  "its prebuilt wheel does not load here: %s",
						  failure->reason),
			      .cause = CAUSE_EXTENSION_ABI});
}

int wheel_exclude_known_failures(struct graph *graph, const struct package *package, size_t index,
				 struct error *err)
{
	const struct artifact *wheel = &package->candidates.items[index].file.wheel->artifact;
	struct load_failures failures;

	if (!matrix_has_recipe(graph->matrix, package->name))
		return 0;
	wheel_require_glibc(graph, package, index, wheel_glibc_recall(graph->catalog, wheel));
	failures = wheel_failures_recall(graph->catalog, wheel);
	if (failures.count && distribution_load(graph, graph_distribution(graph, TORCH), err) < 0)
		return -1;
	VEC_EACH(failure, &failures)
		exclude_torch(graph, package, index, failure);
	return 0;
}
