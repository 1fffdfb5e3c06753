/* `torch`: one candidate for each build in the matrix, and for each newer one that an index has. */
#include "formats/text/timestamp.h"
#include "plan/packages.h"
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

const char *build_version_text(struct arena *arena, const struct torch_build *build,
			       const char *version)
{
	return text_equal(build->origin, SOURCE_PYTORCH)
		       ? arena_printf(arena, "%s+%s", version, build->variant)
		       : version;
}

static void add_build(struct graph *graph, const struct distribution *distribution,
		      const struct torch_build *build, struct candidates *list)
{
	struct host without_gpus = *graph->host;
	const bool cpu_by_choice =
		!build->cuda && (text_equal(graph->problem->request->cuda, REQUEST_NO_CUDA) ||
				 (text_equal(build->origin, SOURCE_PYTORCH) &&
				  asks_for_variant(distribution, build->variant)));
	struct candidate candidate = {.released = timestamp_parse(names_release_date(
					      graph->names, TORCH, build->version))};

	without_gpus.gpus = (struct gpus){0};
	candidate.verdict = torch_build_judge(graph->arena, graph->matrix, build,
					      cpu_by_choice ? &without_gpus : graph->host);
	if (version_parse(graph->arena, build_version_text(graph->arena, build, build->version),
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

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &requirement, err) < 0 ||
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
static int assume_build(struct graph *graph, const struct offer *offer, const char *version,
			const char *origin, const struct torch_build **out, struct error *err)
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
	    version_text_compare(version, graph->matrix->torch_builds.items[0].version) < 0)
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
	struct strings seen = {0};

	VEC_EACH(offer, offers) {
		const char *origin = offer->version.local ? SOURCE_PYTORCH : SOURCE_INDEX;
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
		if (assume_build(graph, offer, version, origin, &build, err) < 0)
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
		struct bitset *bound_builds = set_of_none(graph, package);
		const struct fact fact = {
			.subject = package,
			.subjects = bound_builds,
			.only_constrains = bound->when == BOUND_ALWAYS,
			.text = arena_printf(graph->arena, "%s%s", bound->package,
					     bound->specifier),
			.why = bound->reason,
			.cause = CAUSE_DEPENDENCY_TOO_NEW,
		};

		if (bound->when == BOUND_BUILD && graph->problem->scope != SCOPE_BUILD &&
		    !graph->problem->with_compilers)
			continue;
		for (size_t i = 0; i < package->candidates.count; i++)
			if (range_holds(bound->torch,
					package->candidates.items[i].verdict.build->version))
				bitset_add(bound_builds, i);
		if (specifiers_parse(graph->arena, bound->specifier, PARSE_STRICT, specifiers,
				     err) < 0 ||
		    need_add(graph, bound->package,
			     (struct need){.fact = fact, .specifiers = specifiers}, err) < 0)
			return -1;
	}
	return 0;
}

/* With no files to go by, the matrix says which Pythons a build has. */
static void restrict_python_by_row(struct graph *graph, const struct package *package, size_t index)
{
	const struct torch_build *build = package->candidates.items[index].verdict.build;
	const struct candidates *pythons = &graph->python->candidates;
	struct bitset *allowed = set_of_none(graph, graph->python);

	for (size_t i = 0; i < pythons->count; i++) {
		const struct candidate *python = &pythons->items[i];
		const char *name = arena_printf(
			graph->arena, "%s%s", version_minor(graph->arena, python->version.text),
			text_ends(python->python.target.abi, "t") ? "t" : "");

		if ((!build->pythons.count || strings_contain(&build->pythons, name)) &&
		    !(python->python.interpreter && text_equal(build->origin, SOURCE_CONDA)))
			bitset_add(allowed, i);
	}
	python_restrict(graph, package, set_of_one(graph, package, index), allowed);
}

static int expand_torch(struct graph *graph, struct package *package, size_t index,
			struct error *err)
{
	if (graph->problem->scope != SCOPE_STACK)
		return supplier_link(graph, package, index, err);
	restrict_python_by_row(graph, package, index);
	return 0;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return torch_build_compare(&a->verdict, &b->verdict);
}

static void add_hardware_facts(struct graph *graph, const struct package *package)
{
	const struct stack *locked =
		graph_locked(graph, TORCH, LOCKED_PYTHON) ? &graph->problem->locked->stack : NULL;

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
	struct bitset *allowed = set_of_none(graph, package), *exact = set_of_none(graph, package);

	for (size_t i = 0; i < package->candidates.count; i++) {
		const struct torch_build *build = package->candidates.items[i].verdict.build;

		if (goes_with_cuda(graph, build, range))
			bitset_add(allowed, i);
		if (range_holds(range, build->cuda))
			bitset_add(exact, i);
	}
	graph_prefer(graph, package, exact, false);
	graph_add_fact(graph, (struct fact){.kind = FACT_NEEDS,
					    .target = package,
					    .allowed = allowed,
					    .only_constrains = true,
					    .text = arena_printf(
						    graph->arena, TORCH " built for %s",
						    request_cuda_words(graph->arena, range))});
}

/* "torch==2.99+cu140" sends envd to that index even though the matrix has never heard of it. */
static int add_pinned_variant_offers(struct graph *graph, const struct distribution *distribution,
				     struct offers *offers, struct error *err)
{
	VEC_EACH(specifiers, &distribution->asked)
		if (specifiers_local(specifiers) && !distribution->location &&
		    graph->problem->scope != SCOPE_STACK &&
		    torch_index_offers(graph->catalog, specifiers_local(specifiers), TORCH, offers,
				       err) < 0)
			return -1;
	return 0;
}

/* It needs no files, and whether it runs here is for the caller to judge. */
static int load_existing(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct package package = {.kind = PACKAGE_TORCH, .name = TORCH};

	if (graph->problem->existing->torch)
		add_build(graph, distribution, graph->problem->existing->torch,
			  &package.candidates);
	graph->torch = distribution->package = graph_add_package(graph, package, ORDER_TORCH);
	return graph->problem->scope == SCOPE_BUILD ? add_bounds(graph, graph->torch, err) : 0;
}

int torch_load(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct package package = {.kind = PACKAGE_TORCH, .name = TORCH, .expand = expand_torch};
	const struct existing *existing = graph->problem->existing;
	struct offers offers = {0};

	if (existing && (existing->torch || graph->problem->scope != SCOPE_BUILD))
		return load_existing(graph, distribution, err);
	if (distribution_offers(graph, distribution, &offers, err) < 0 ||
	    add_pinned_variant_offers(graph, distribution, &offers, err) < 0)
		return -1;
	VEC_EACH(build, &graph->matrix->torch_builds)
		if (text_equal(build->machine, graph->host->machine) &&
		    (!distribution->location ||
		     (offers.count && !text_equal(build->origin, SOURCE_CONDA) &&
		      text_equal(build_version_text(graph->arena, build, build->version),
				 offers.items[0].version.text))))
			add_build(graph, distribution, build, &package.candidates);
	if (add_unlisted_builds(graph, distribution, &offers, &package.candidates, err) < 0)
		return -1;
	VEC_SORT(&package.candidates, best_first);
	graph->torch = distribution->package = graph_add_package(
		graph, package,
		distribution->anchors.count || distribution->preferences.count || distribution->era
			? ORDER_ANCHORED_TORCH
			: ORDER_TORCH);
	if (graph->problem->request->cuda && !strings_contain(&graph->problem->relaxed, TORCH))
		keep_to_cuda(graph, graph->torch, graph->problem->request->cuda);
	add_hardware_facts(graph, graph->torch);
	suppliers_rule_out_disabled(graph, graph->torch);
	rule_out_later_releases(graph, graph->torch, &offers);
	return graph->problem->scope == SCOPE_STACK ? 0 : add_bounds(graph, graph->torch, err);
}
