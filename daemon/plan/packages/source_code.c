/* Candidates that have to be built: a recipe's sources, a path or URL, or an index's sdist. */
#include "db/recipe.h"
#include "plan/packages/packages.h"
#include "plan/toolchain.h"
#include "sources/git/git_source.h"
#include "sources/known_metadata.h"

/* What the source's backend or its built wheel has said replaces the estimate from its files. */
static int read_source(struct graph *graph, struct source_code *source, struct error *err)
{
	if (source->is_read)
		return 0;
	if (source_read(graph->catalog, &source->artifact, source->subdirectory, &source->project,
			err) < 0)
		return -1;
	source->is_known = metadata_recall(graph->catalog, &source->artifact, source->subdirectory,
					   &source->project.metadata) ||
			   source->project.is_exact;
	source->is_read = true;
	return 0;
}

static int read_location(struct graph *graph, const struct distribution *distribution,
			 struct source_code *source, struct error *err)
{
	if (graph->problem->scope == SCOPE_STACK)
		return 0;
	if (distribution_pin(graph, distribution, &source->artifact, &source->subdirectory, err) <
		    0 ||
	    read_source(graph, source, err) < 0)
		return error_context(err, "the source of %s", distribution->name);
	return 0;
}

int source_package(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct package package = {
		.kind = PACKAGE_FILES, .name = distribution->name, .expand = source_expand};
	struct source_code *source = NEW(graph->arena, struct source_code);
	struct candidate candidate = {.file.source = source};
	const char *version;

	source->recipe = matrix_find_recipe(graph->matrix, package.name);
	if (read_location(graph, distribution, source, err) < 0)
		return -1;
	version = source->project.metadata.version;
	if (!version || version_parse(graph->arena, version, &candidate.version, IGNORE_ERROR) < 0)
		version_parse(graph->arena, "0", &candidate.version, IGNORE_ERROR);
	else if (!recipe_covers(source->recipe, version))
		source->recipe = NULL;
	package.has_any_version = !source->is_known;
	VEC_PUSH(graph->arena, &package.candidates, candidate);
	distribution->package = graph_add_package(
		graph, package, source->recipe ? ORDER_RECIPE : distribution->order);
	if (!may_build(graph, package.name))
		graph_rule_out(graph, distribution->package,
			       set_of_all(graph, distribution->package), CAUSE_NOT_FOUND,
			       MAY_NOT_BUILD_LOCATION);
	return 0;
}

/* A tag or a branch stays at the commit that it was locked at. */
static const char *git_ref(struct graph *graph, const char *name, const struct candidate *candidate)
{
	const struct locked_package *locked = graph_locked(graph, name, LOCKED_PYTHON);
	const cJSON *row = candidate->file.source->recipe_source;

	if (json_string(row, "commit"))
		return json_string(row, "commit");
	if (locked && locked->artifact.commit &&
	    text_equal(locked->build->label, json_string(row, "label")) &&
	    text_equal(locked->artifact.path, json_string(row, "git")) &&
	    text_equal(locked->version, candidate->version.text))
		return locked->artifact.commit;
	return text_replace(graph->arena, json_string_or(row, "ref", "HEAD"), "{version}",
			    candidate->version.text);
}

/* Leaves the artifact without a source when it cannot be had. */
static int locate_in_git(struct graph *graph, const char *name, const struct candidate *candidate,
			 struct error *err)
{
	struct source_code *source = candidate->file.source;
	const struct git_source git = {.url = json_string(source->recipe_source, "git"),
				       .ref = git_ref(graph, name, candidate)};
	const char *commit;

	if (git_source_resolve(graph->arena, graph->catalog->http, &git, &commit, err) == 0) {
		source->artifact =
			(struct artifact){.source = SOURCE_GIT, .path = git.url, .commit = commit};
		return 0;
	}
	/* Not every version in a range has a tag. */
	if (err->cause == CAUSE_NOT_FOUND && json_get(source->recipe_source, "releases"))
		return 0;
	return catalog_skip(graph->catalog, &(struct address){.url = git.url, .built_in = true},
			    arena_printf(graph->arena, "the git source of %s", name), err);
}

static int locate_recipe_source(struct graph *graph, const char *name,
				const struct candidate *candidate, struct error *err)
{
	struct source_code *source = candidate->file.source;
	const cJSON *row = source->recipe_source;
	struct offers offers = {0};

	source->subdirectory = json_string(row, "subdirectory");
	if (source->artifact.source)
		return 0;
	if (json_get(row, "git"))
		return locate_in_git(graph, name, candidate, err);
	if (python_index_offers(graph->catalog, json_string_or(row, "pypi", name), &offers, err) <
	    0)
		return -1;
	VEC_EACH(offer, &offers) {
		if (!source->artifact.source &&
		    text_equal(offer->listed->filename, json_string(row, "file"))) {
			source->artifact = offer->artifact;
			source->artifact.sha256 = json_string(row, "sha256");
		}
	}
	return 0;
}

/*
 * The builds of torch that envd has an nvcc for, which is slow to find and so is kept. A build that
 * cannot run counts too, so that it is refused for that reason.
 */
static const struct bitset *torches_with_nvcc(struct graph *graph)
{
	struct bitset *found = map_get(&graph->framework->handled, "with nvcc");

	if (found)
		return found;
	found = SET_WHERE(graph, graph->framework, each,
			  each->verdict.cause || !each->verdict.build->cuda ||
				  toolchain_has_nvcc(graph->problem, each->verdict.build));
	map_put(graph->arena, &graph->framework->handled, "with nvcc", found);
	return found;
}

/*
 * An extension needs a torch that its source suits and, for CUDA code, one that envd has an nvcc
 * for.
 */
static int need_torch(struct graph *graph, const struct package *package, size_t index,
		      struct error *err)
{
	const struct source_code *source = package->candidates.items[index].file.source;
	const char *range = json_string(source->recipe_source, "torch");
	struct fact fact = {.subject = package, .subjects = set_of_one(graph, package, index)};
	struct bitset *suited, *proven, *compilable;

	if (framework_load(graph, err) < 0)
		return -1;
	fact.target = graph->framework;
	suited = builds_in_range(graph, graph->framework, range);
	/* Having been built before does not outweigh a known defect on these GPUs. */
	proven = SET_WHERE(graph, graph->framework, each,
			   !source->torch_range || (range_holds(source->torch_range,
								each->verdict.build->version) &&
						    !each->verdict.defect));
	compilable = set_of_none(graph, graph->framework);
	BITSET_EACH(i, suited)
		if (!source_compiles_cuda(source,
					  graph->framework->candidates.items[i].verdict.build,
					  graph->host) ||
		    bitset_has(torches_with_nvcc(graph), i))
			bitset_add(compilable, i);
	fact.allowed = suited;
	fact.text = arena_printf(graph->arena, "%s%s", graph->framework->name, range ? range : "");
	fact.cause = range ? CAUSE_EXTENSION_SOURCE : CAUSE_NONE;
	graph_add_fact(graph, fact);
	fact.allowed = compilable;
	fact.text = "a torch whose CUDA version envd has an nvcc for";
	fact.cause = CAUSE_TOOLKIT_MISSING;
	graph_add_fact(graph, fact);
	fact.allowed = bitset_and(graph->arena, suited, proven);
	fact.kind = FACT_LINK;
	graph_add_fact(graph, fact);
	return 0;
}

static void need_python_headers(struct graph *graph, const struct package *package, size_t index)
{
	const struct bitset *with_headers =
		SET_WHERE(graph, graph->python, each,
			  !each->python.interpreter || each->python.interpreter->has_headers);

	graph_add_fact(
		graph,
		(struct fact){.subject = package,
			      .subjects = set_of_one(graph, package, index),
			      .target = graph->python,
			      .allowed = with_headers,
			      .text = "a Python with its C headers (python3-dev) to be compiled",
			      .cause = CAUSE_PYTHON_UNSUPPORTED});
}

bool source_uses_torch(const struct source_code *source)
{
	return source->recipe || source->project.uses_torch;
}

/* CUDA files that its build does not hand to torch are there to be compiled at import. */
static bool has_cuda_to_build(const struct source_code *source)
{
	if (!recipe_compiles_ahead(source->recipe, source->recipe_source))
		return false;
	return (source->project.uses_torch && source->project.has_cuda) ||
	       json_flag(source->recipe, "cuda") || json_get(source->recipe_source, "capability");
}

bool source_compiles_cuda(const struct source_code *source, const struct torch_build *build,
			  const struct host *host)
{
	return build && build->cuda && host->gpus.count && has_cuda_to_build(source);
}

static void rule_out_of_reach(struct graph *graph, const struct package *package, size_t index)
{
	const struct source_code *source = package->candidates.items[index].file.source;
	const bool tried_wheels =
		json_get(source->recipe, "prebuilt") && takes_wheels(graph, package->name);

	graph_rule_out(graph, package, set_of_one(graph, package, index), CAUSE_NOT_FOUND,
		       arena_printf(graph->arena, "(%s) is not within reach%s",
				    json_string_or(source->recipe_source, "label", ""),
				    tried_wheels
					    ? ", and no prebuilt wheel fits this torch and Python"
					    : ""));
}

int source_expand(struct graph *graph, struct package *package, size_t index, struct error *err)
{
	struct source_code *source = package->candidates.items[index].file.source;

	if (has_failed_to_build(graph, package->name, &package->candidates.items[index].version)) {
		graph_rule_out(graph, package, set_of_one(graph, package, index), CAUSE_NOT_FOUND,
			       FAILED_TO_BUILD);
		return 0;
	}
	if (source->recipe && framework_load(graph, err) < 0)
		return -1;
	if (source->recipe && !recipe_add_limits(graph, package, index))
		return 0;
	if (graph->problem->scope == SCOPE_STACK) {
		if (source->recipe && need_torch(graph, package, index, err) < 0)
			return -1;
		return recipe_add_requirements(graph, package, index, source->recipe,
					       source->recipe_source, err);
	}
	if (source->recipe_source &&
	    locate_recipe_source(graph, package->name, &package->candidates.items[index], err) < 0)
		return -1;
	if (!source->artifact.source) {
		rule_out_of_reach(graph, package, index);
		return 0;
	}
	if (read_source(graph, source, err) < 0)
		return rule_out_if_malformed(graph, package, index, err);
	if (source_uses_torch(source)) {
		if (need_torch(graph, package, index, err) < 0)
			return -1;
		source_bound_framework(graph, package, index);
	}
	if (source_uses_torch(source) || source->project.has_native_code)
		need_python_headers(graph, package, index);
	if (recipe_add_requirements(graph, package, index, source->recipe, source->recipe_source,
				    err) < 0)
		return -1;
	return metadata_add(graph, package, index, &source->project.metadata, err);
}
