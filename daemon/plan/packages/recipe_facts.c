/* What a recipe's rows ask of the host and of other packages, as facts. */
#include "compat/host.h"
#include "db/recipe.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"

const struct gpu *recipe_unfit_gpu(struct graph *graph, const cJSON *row)
{
	VEC_EACH(gpu, &graph->host->gpus)
		if (!range_holds(json_string(row, "capability"),
				 capability_text(graph->arena, gpu->capability)))
			return gpu;
	return NULL;
}

/* On a host with GPUs, a CPU build has no cause against it only if it was asked for. */
static void need_cuda(struct graph *graph, struct fact fact, const char *range)
{
	fact.target = graph->framework;
	fact.allowed =
		SET_WHERE(graph, graph->framework, each,
			  each->verdict.build->cuda ? version_in(each->verdict.build->cuda, range)
						    : !each->verdict.cause);
	fact.text = arena_printf(graph->arena, "a torch built for CUDA %s", range);
	fact.cause = CAUSE_TOOLKIT_MISMATCH;
	graph_add_fact(graph, fact);
}

bool recipe_add_limits(struct graph *graph, const struct package *package, size_t index)
{
	const struct source_code *source = package->candidates.items[index].file.source;
	const cJSON *recipe = source->recipe, *row = source->recipe_source;
	const struct bitset *one = set_of_one(graph, package, index);
	const struct gpu *unfit = recipe_unfit_gpu(graph, row);
	struct arena *arena = graph->arena;

	if (!graph->host->gpus.count && (recipe_needs_gpu(recipe) || json_get(row, "capability"))) {
		graph_rule_out(graph, package, one, CAUSE_NO_GPU,
			       "is CUDA code, and the plan has no GPU: name one with --gpu");
		return false;
	}
	if (unfit) {
		graph_rule_out(graph, package, one, CAUSE_EXTENSION_ARCH,
			       arena_printf(arena, "needs a GPU of capability %s, and the %s is %s",
					    json_string(row, "capability"), gpu_label(arena, unfit),
					    capability_text(arena, unfit->capability)));
		return false;
	}
	if (json_get(row, "cuda") && graph->host->gpus.count)
		need_cuda(graph, (struct fact){.subject = package, .subjects = one},
			  json_string(row, "cuda"));
	python_restrict(graph, package, one, pythons_in_range(graph, json_string(row, "python")));
	return true;
}

static int add_each(struct graph *graph, struct fact fact, struct strings texts, struct error *err)
{
	VEC_EACH(text, &texts) {
		struct requirement requirement;

		if (requirement_parse(graph->arena, *text, PARSE_STRICT, &requirement, err) < 0 ||
		    ((graph->problem->scope != SCOPE_STACK ||
		      is_part_of_stack(graph->matrix, requirement.name)) &&
		     requirement_add(graph, fact, &requirement, err) < 0))
			return -1;
	}
	return 0;
}

int recipe_add_requirements(struct graph *graph, const struct package *package, size_t index,
			    const cJSON *recipe, const cJSON *row, struct error *err)
{
	struct fact fact = {.subject = package, .subjects = set_of_one(graph, package, index)};

	if (add_each(graph, fact, recipe_list(graph->arena, recipe, row, "requires"), err) < 0)
		return -1;
	fact.only_constrains = true;
	return add_each(graph, fact, json_strings(graph->arena, recipe, "constrains"), err);
}
