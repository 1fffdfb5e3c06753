/*
 * The real files of a GPU package or a companion. Each source of its builds becomes a package of
 * wheels or of conda records, called its supplier here, once the solver tries a build from there.
 */
#include "plan/packages/packages.h"

#define PRIVATE_ONLY "is not on the private index that has this name, which alone may supply it"

/* Where a build's files are listed: its origin or, on its own index, its variant's folder. */
static const char *source_of(const struct graph *graph, const struct torch_build *build)
{
	return build_is_labelled(graph, build) ? build->variant : build->origin;
}

/* Old wheels have no label, and only their folder on PyTorch's index tells the builds apart. */
static bool is_of_build(struct graph *graph, const struct offer *offer,
			const struct torch_build *build)
{
	const char *variant = offer_variant(graph->arena, offer);

	if (build_is_labelled(graph, build))
		return text_equal(variant, build->variant);
	return !offer->version.local && (!variant || text_equal(variant, build->variant));
}

/* A build's wheels count wherever they are found: people give PyTorch's pages as extra indexes. */
static int load_wheels(struct graph *graph, struct distribution *distribution,
		       const struct torch_build *build, struct package **out, struct error *err)
{
	const char *label = build_is_labelled(graph, build) ? build->variant : NULL;
	struct offers own = {0}, general = {0}, wheels = {0};

	if (distribution_offers(graph, distribution, &general, err) < 0 ||
	    (label && !distribution->location &&
	     torch_index_offers(graph->catalog, label, distribution->name, &own, err) < 0))
		return -1;
	VEC_EACH(offer, &own)
		if (offer->wheel &&
		    (!offer->version.local || text_equal(offer->version.local, label)))
			VEC_PUSH(graph->arena, &wheels, *offer);
	VEC_EACH(offer, &general)
		if (offer->wheel &&
		    (distribution->location ? text_equal(offer->version.local, label)
					    : is_of_build(graph, offer, build)))
			VEC_PUSH(graph->arena, &wheels, *offer);
	*out = files_package(graph, distribution, wheels, ORDER_SUPPLIER);
	return 0;
}

static int load_supplier(struct graph *graph, const char *name, const struct torch_build *build,
			 struct package **out, struct error *err)
{
	if (!text_equal(build->origin, SOURCE_CONDA))
		return load_wheels(graph, graph_distribution(graph, name), build, out, err);
	VEC_EACH(row, &graph->matrix->conda_names)
		if (row->supplies && text_equal(row->distribution, name))
			name = row->name;
	return conda_package_load(graph, name, out, err);
}

/* conda-forge's builds start with "cuda112" or "cpu". A companion may be for another minor. */
static bool record_is_variant(const struct conda_record *record, const struct torch_build *build,
			      bool exactly)
{
	const char *cuda = strstr(record->build, "cuda"), *digits = build->variant + strlen("cu");

	if (!cuda || !build->cuda)
		return !cuda && !build->cuda;
	cuda += strlen("cuda");
	return !exactly ||
	       (text_starts(cuda, digits) && strspn(cuda, "0123456789") == strlen(digits));
}

static struct bitset *files_of(struct graph *graph, const struct package *package,
			       const struct candidate *choice, const struct package *supplier)
{

	if (supplier->kind != PACKAGE_CONDA)
		return SET_WHERE(graph, supplier, file,
				 version_compare_public(&file->version, &choice->version) == 0);
	return SET_WHERE(graph, supplier, file,
			 text_equal(file->record->version, choice->version.text) &&
				 record_is_variant(file->record, choice->verdict.build,
						   package->kind == PACKAGE_GPU));
}

static bool is_turned_off(const struct settings *settings, const char *origin)
{
	if (text_equal(origin, SOURCE_CONDA))
		return !settings->conda_channel.url;
	return text_equal(origin, SOURCE_PYTORCH) ? !settings->torch_index.url
						  : !settings->index.url;
}

static void rule_out_source(struct graph *graph, const struct package *package,
			    const struct bitset *which, const char *origin)
{
	const char *state = is_turned_off(graph->catalog->settings, origin) ? "is turned off"
			    : catalog_skipped(graph->catalog, origin)       ? "cannot be reached"
									    : "does not have it";

	graph_rule_out(graph, package, which, CAUSE_NOT_FOUND,
		       arena_printf(graph->arena, "would come from %s, which %s",
				    source_title(origin), state));
}

void gpu_files_rule_out_disabled(struct graph *graph, const struct package *package)
{
	/* Otherwise the files decide, and they may be on an extra index. */
	if (graph->problem->scope != SCOPE_STACK ||
	    graph_distribution(graph, package->name)->location)
		return;
	for (size_t i = 0; i < package->candidates.count; i++) {
		const char *origin = package->candidates.items[i].verdict.build->origin;

		if (is_turned_off(graph->catalog->settings, origin))
			rule_out_source(graph, package, set_of_one(graph, package, i), origin);
	}
}

int gpu_files_link(struct graph *graph, struct package *package, size_t index, struct error *err)
{
	const struct torch_build *build = package->candidates.items[index].verdict.build;
	const char *key = source_of(graph, build);
	struct package *supplier = map_get(&package->handled, key);
	const struct bitset *files;
	int is_private = 0;

	if (text_equal(build->origin, SOURCE_CONDA))
		is_private = python_index_is_private(graph->catalog, package->name, err);
	if (is_private > 0)
		graph_rule_out(graph, package, set_of_one(graph, package, index), CAUSE_NOT_FOUND,
			       PRIVATE_ONLY);
	if (is_private)
		return is_private < 0 ? -1 : 0;
	if (text_equal(build->origin, SOURCE_CONDA) &&
	    graph_distribution(graph, package->name)->hashes.count) {
		graph_rule_out(
			graph, package, set_of_one(graph, package, index), CAUSE_HASH_MISMATCH,
			"from conda-forge is no wheel, so it has none of the hashes that you gave");
		return 0;
	}
	if (!supplier) {
		const struct bitset *lacking;

		if (load_supplier(graph, package->name, build, &supplier, err) < 0)
			return -1;
		map_put(graph->arena, &package->handled, key, supplier);
		lacking = SET_WHERE(
			graph, package, each,
			text_equal(key, source_of(graph, each->verdict.build)) &&
				bitset_is_empty(files_of(graph, package, each, supplier)));
		if (!bitset_is_empty(lacking) &&
		    !graph_distribution(graph, package->name)->location)
			is_private = python_index_is_private(graph->catalog, package->name, err);
		if (is_private < 0)
			return -1;
		if (is_private)
			graph_rule_out(graph, package, lacking, CAUSE_NOT_FOUND, PRIVATE_ONLY);
		else
			rule_out_source(graph, package, lacking, build->origin);
	}
	files = files_of(graph, package, &package->candidates.items[index], supplier);
	if (!bitset_is_empty(files))
		graph_link(graph, package, set_of_one(graph, package, index), supplier, files);
	return 0;
}
