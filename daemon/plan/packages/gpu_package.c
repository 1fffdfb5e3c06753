/*
 * A GPU package, such as torch. It has a candidate for each build in the matrix, and for each
 * further one that an index has, which is judged from the nearest known build.
 */
#include "formats/text/units.h"
#include "plan/packages/packages.h"
#include "sources/known_metadata.h"

/* "cu113" is "11.3". NULL for any other label. */
static const char *variant_cuda(struct arena *arena, const char *variant)
{
	const size_t digits = text_starts(variant, "cu") ? strspn(variant + 2, "0123456789") : 0;

	if (digits < 2 || variant[2 + digits])
		return NULL;
	return arena_printf(arena, "%.*s.%c", (int)digits - 1, variant + 2, variant[1 + digits]);
}

static bool asks_for_variant(const struct distribution *distribution, const char *variant)
{
	VEC_EACH(specifiers, &distribution->asked)
		if (text_equal(specifiers_local(specifiers), variant))
			return true;
	return distribution->location;
}

bool build_is_labelled(const struct graph *graph, const struct torch_build *build)
{
	return text_equal(build->origin, matrix_package_of(graph->matrix, build)->own_index);
}

const char *build_version_text(struct graph *graph, const struct torch_build *build,
			       const char *version)
{
	return build_is_labelled(graph, build)
		       ? arena_printf(graph->arena, "%s+%s", version, build->variant)
		       : version;
}

struct bitset *builds_in_range(struct graph *graph, const struct package *package,
			       const char *range)
{
	return SET_WHERE(graph, package, each, range_holds(range, each->verdict.build->version));
}

static void add_build(struct graph *graph, const struct distribution *distribution,
		      const struct torch_build *build, struct candidates *list)
{
	struct host without_gpus = *graph->host;
	const bool cpu_by_choice =
		!build->cuda && (text_equal(graph->problem->request->cuda, REQUEST_NO_CUDA) ||
				 (build_is_labelled(graph, build) &&
				  asks_for_variant(distribution, build->variant)));
	struct candidate candidate = {
		.released = timestamp_parse(names_release_date(
			&graph->matrix->names, distribution->name, build->version))};

	without_gpus.gpus = (struct gpus){0};
	candidate.verdict = torch_build_judge(graph->arena, graph->matrix, build,
					      cpu_by_choice ? &without_gpus : graph->host);
	if (version_parse(graph->arena, build_version_text(graph, build, build->version),
			  &candidate.version, IGNORE_ERROR) == 0)
		VEC_PUSH(graph->arena, list, candidate);
}

/* A wheel with no label in its name tells its CUDA and cuDNN by the versions that it pins. */
static int read_pinned_libraries(struct graph *graph, const struct offer *offer, const char **cuda,
				 const char **cudnn, struct error *err)
{
	const struct marker_environment environment =
		marker_environment("3.12.0", graph->host->machine, NULL);
	struct metadata metadata;

	if (wheel_metadata(graph->catalog, offer, &metadata, err) < 0)
		return err->status == STATUS_USAGE ? 0 : -1;
	VEC_EACH(text, &metadata.requires_dist) {
		struct requirement requirement;
		const struct version *pin;

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &requirement,
				      IGNORE_ERROR) < 0 ||
		    !marker_evaluate(requirement.marker, &environment) ||
		    !(pin = specifiers_pin(&requirement.specifiers)))
			continue;
		if (matrix_wheel_role(graph->matrix, requirement.name) == ROLE_CUDA_RUNTIME)
			*cuda = version_minor(graph->arena, pin->text);
		if (matrix_wheel_role(graph->matrix, requirement.name) == ROLE_CUDNN)
			*cudnn = pin->text;
	}
	return 0;
}

/* A row for a wheel that the matrix has none for. *out stays NULL where it cannot be judged. */
static int assume_build(struct graph *graph, const struct gpu_package *row,
			const struct offer *offer, const char *version, const char *origin,
			const struct torch_build **out, struct error *err)
{
	const char *label = offer->version.local, *machine = graph->host->machine;
	const char *cuda = label ? variant_cuda(graph->arena, label) : NULL, *cudnn = NULL;
	const char *post = strstr(version, ".post");
	const struct torch_build *release =
		post ? matrix_torch_build(
			       graph->matrix,
			       arena_strndup(graph->arena, version, (size_t)(post - version)),
			       machine, origin, label)
		     : NULL;

	if (release) {
		struct torch_build *copy = arena_memdup(graph->arena, release, sizeof(*release));

		copy->version = version;
		*out = copy;
		return 0;
	}
	if ((label && !cuda && !text_equal(label, "cpu")) ||
	    version_text_compare(version, matrix_builds(graph->matrix, row)->items[0].version) < 0)
		return 0;
	if (!label && read_pinned_libraries(graph, offer, &cuda, &cudnn, err) < 0)
		return -1;
	*out = torch_build_assume(graph->arena, graph->matrix, version, machine, origin, cuda,
				  cudnn);
	return 0;
}

static int add_unlisted_builds(struct graph *graph, const struct distribution *distribution,
			       const struct offers *offers, struct candidates *list,
			       struct error *err)
{
	const struct gpu_package *row = matrix_gpu_package(graph->matrix, distribution->name);
	struct strings seen = {0};

	VEC_EACH(offer, offers) {
		const char *origin = offer->version.local ? row->own_index : SOURCE_INDEX;
		const char *version = version_public(graph->arena, &offer->version);
		const struct torch_build *build = NULL;
		int major, minor;

		if (!offer->wheel || strings_contain(&seen, offer->version.text) ||
		    !wheel_platform_fits(&offer->wheel->tags, graph->host->machine, &major, &minor))
			continue;
		VEC_PUSH(graph->arena, &seen, offer->version.text);
		if (matrix_torch_build(graph->matrix, version, graph->host->machine, origin,
				       offer->version.local) ||
		    (version_is_prerelease(&offer->version) && !graph->problem->request->pre &&
		     !distribution->location &&
		     !distribution_is_pinned(distribution, &offer->version)))
			continue;
		if (assume_build(graph, row, offer, version, origin, &build, err) < 0)
			return -1;
		if (build)
			add_build(graph, distribution, build, list);
	}
	return 0;
}

static int add_bounds(struct graph *graph, const struct package *package, struct error *err)
{
	VEC_EACH(bound, &graph->matrix->bounds) {
		struct specifiers *specifiers = NEW(graph->arena, struct specifiers);
		struct fact fact = {
			.subject = package,
			.only_constrains = bound->when == BOUND_ALWAYS,
			.text = arena_printf(graph->arena, "%s%s", bound->package,
					     bound->specifier),
			.why = bound->reason,
			.cause = CAUSE_DEPENDENCY_TOO_NEW,
		};

		if (bound->when == BOUND_BUILD && graph->problem->scope != SCOPE_BUILD &&
		    !graph->problem->with_compilers)
			continue;
		fact.subjects = builds_in_range(graph, package, bound->torch);
		if (specifiers_parse(graph->arena, bound->specifier, PARSE_STRICT, specifiers,
				     err) < 0 ||
		    named_fact_add(graph, bound->package,
				   (struct named_fact){.fact = fact, .specifiers = specifiers},
				   err) < 0)
			return -1;
	}
	return 0;
}

/* With no files to go by, the matrix says which Pythons a build has. */
static bool build_has_python(struct arena *arena, const struct torch_build *build,
			     const struct candidate *python)
{
	const char *name = arena_printf(arena, "%s%s", version_minor(arena, python->version.text),
					text_ends(python->python.target.abi, "t") ? "t" : "");

	return (!build->pythons.count || strings_contain(&build->pythons, name)) &&
	       !(python->python.interpreter && text_equal(build->origin, SOURCE_CONDA));
}

static int expand_build(struct graph *graph, struct package *package, size_t index,
			struct error *err)
{
	const struct torch_build *build = package->candidates.items[index].verdict.build;

	if (graph->problem->scope != SCOPE_STACK)
		return gpu_files_link(graph, package, index, err);
	python_restrict(
		graph, package, set_of_one(graph, package, index),
		SET_WHERE(graph, graph->python, each, build_has_python(graph->arena, build, each)));
	return 0;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return torch_build_compare(&a->verdict, &b->verdict);
}

static void add_hardware_facts(struct graph *graph, const struct package *package)
{
	const struct stack *locked = graph_locked(graph, package->name, LOCKED_PYTHON)
					     ? &graph->problem->locked->stack
					     : NULL;

	for (size_t i = 0; i < package->candidates.count; i++) {
		const struct verdict *verdict = &package->candidates.items[i].verdict;
		const struct torch_build *build = verdict->build;

		if (locked && text_equal(build->version, locked->torch) &&
		    text_equal(build->origin, locked->origin) &&
		    text_equal(build->variant, locked->variant))
			graph_prefer(graph, package, set_of_one(graph, package, i), true);
		if (verdict->cause)
			graph_add_fact(graph,
				       (struct fact){.kind = FACT_HARDWARE,
						     .subject = package,
						     .subjects = set_of_one(graph, package, i),
						     .cause = verdict->cause});
	}
}

/* From CUDA 11, conda-forge's builds take any later runtime of their major. */
static bool goes_with_cuda(const struct graph *graph, const struct torch_build *build,
			   const char *range)
{
	if (!build->cuda || text_equal(range, REQUEST_NO_CUDA))
		return !build->cuda && text_equal(range, REQUEST_NO_CUDA);
	if (text_equal(build->origin, SOURCE_CONDA) && version_in(build->cuda, ">=11"))
		VEC_EACH(toolkit, &graph->matrix->toolkits)
			if (version_in(toolkit->cuda, range) &&
			    version_in(toolkit->cuda,
				       arena_printf(graph->arena, "~=%s", build->cuda)))
				return true;
	return version_in(build->cuda, range);
}

static void keep_to_cuda(struct graph *graph, const struct package *package, const char *range)
{
	const struct bitset *allowed =
		SET_WHERE(graph, package, each, goes_with_cuda(graph, each->verdict.build, range));
	const struct bitset *exact =
		SET_WHERE(graph, package, each, range_holds(range, each->verdict.build->cuda));

	graph_prefer(graph, package, exact, false);
	graph_add_fact(graph, (struct fact){.kind = FACT_NEEDS,
					    .target = package,
					    .allowed = allowed,
					    .only_constrains = true,
					    .text = arena_printf(
						    graph->arena, "%s built for %s", package->name,
						    request_cuda_words(graph->arena, range))});
}

/* "torch==2.99+cu140" sends envd to that index even though the matrix has never heard of it. */
static int add_pinned_variant_offers(struct graph *graph, const struct distribution *distribution,
				     struct offers *offers, struct error *err)
{
	VEC_EACH(specifiers, &distribution->asked)
		if (specifiers_local(specifiers) && !distribution->location &&
		    graph->problem->scope != SCOPE_STACK &&
		    torch_index_offers(graph->catalog, specifiers_local(specifiers),
				       distribution->name, offers, err) < 0)
			return -1;
	return 0;
}

static struct package *add_package(struct graph *graph, struct distribution *distribution,
				   struct package package, int order)
{
	package.kind = PACKAGE_GPU;
	package.name = distribution->name;
	distribution->package = graph_add_package(graph, package, order);
	if (text_equal(package.name, framework_name(graph->matrix)))
		graph->framework = distribution->package;
	return distribution->package;
}

/* An existing environment's build needs no files. The caller judges whether it runs here. */
static int load_existing(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct package package = {0};
	const struct package *added;

	if (graph->problem->existing->torch)
		add_build(graph, distribution, graph->problem->existing->torch,
			  &package.candidates);
	added = add_package(graph, distribution, package, ORDER_GPU);
	return graph->problem->scope == SCOPE_BUILD ? add_bounds(graph, added, err) : 0;
}

int gpu_package_load(struct graph *graph, struct distribution *distribution, struct error *err)
{
	const struct torch_builds *builds =
		matrix_builds(graph->matrix, matrix_gpu_package(graph->matrix, distribution->name));
	const bool is_anchored =
		distribution->anchors.count || distribution->preferences.count || distribution->era;
	struct package package = {.expand = expand_build}, *added;
	const struct existing *existing = graph->problem->existing;
	struct offers offers = {0};

	if (existing && (existing->torch || graph->problem->scope != SCOPE_BUILD))
		return load_existing(graph, distribution, err);
	if (distribution_offers(graph, distribution, &offers, err) < 0 ||
	    add_pinned_variant_offers(graph, distribution, &offers, err) < 0)
		return -1;
	VEC_EACH(build, builds)
		if (text_equal(build->machine, graph->host->machine) &&
		    (!distribution->location ||
		     (offers.count && !text_equal(build->origin, SOURCE_CONDA) &&
		      text_equal(build_version_text(graph, build, build->version),
				 offers.items[0].version.text))))
			add_build(graph, distribution, build, &package.candidates);
	if (add_unlisted_builds(graph, distribution, &offers, &package.candidates, err) < 0)
		return -1;
	VEC_SORT(&package.candidates, best_first);
	added = add_package(graph, distribution, package,
			    is_anchored ? ORDER_ANCHORED_GPU : ORDER_GPU);
	if (graph->problem->request->cuda &&
	    !strings_contain(&graph->problem->relaxed, added->name))
		keep_to_cuda(graph, added, graph->problem->request->cuda);
	add_hardware_facts(graph, added);
	gpu_files_rule_out_disabled(graph, added);
	rule_out_later_releases(graph, added, &offers);
	return graph->problem->scope == SCOPE_STACK ? 0 : add_bounds(graph, added, err);
}

int framework_load(struct graph *graph, struct error *err)
{
	return distribution_load(graph, graph_distribution(graph, framework_name(graph->matrix)),
				 err);
}
