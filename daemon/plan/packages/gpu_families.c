/*
 * Libraries that come in a variant for each CUDA: under another name, as cupy-cuda12x does, or with
 * an extra, as jax[cuda12] does. Asking for the plain name gives the variant that fits.
 *
 * A switch chooses it. It is decided after the framework and Python, so it follows them and moves
 * neither if it can help it. A variant for the framework's own CUDA comes first.
 */
#include "plan/packages/packages.h"

static bool has_extras(const struct gpu_family *family)
{
	return strchr(family->variants.items[0], '[');
}

static const struct gpu_family *family_for(const struct graph *graph, const char *name)
{
	return graph->problem->scope == SCOPE_ENVIRONMENT && !graph->problem->existing
		       ? matrix_gpu_family(graph->matrix, name)
		       : NULL;
}

bool family_is_renamed(const struct graph *graph, const struct distribution *distribution)
{
	const struct gpu_family *family = family_for(graph, distribution->name);

	/* With --no-binary or a hash, the user means the package that really has this name. */
	return family && !has_extras(family) && takes_wheels(graph, distribution->name) &&
	       !distribution->hashes.count;
}

static struct fact fact_of_switch(struct graph *graph, const struct package *choice, size_t index)
{
	return (struct fact){
		.kind = FACT_LINK, .subject = choice, .subjects = set_of_one(graph, choice, index)};
}

/* `version` may be NULL. */
static int share_cuda(struct graph *graph, struct fact fact, const char *variant,
		      const char *version, struct error *err)
{
	const char *cuda =
		wheel_judge(graph->arena, graph->matrix, variant_row_name(graph->arena, variant),
			    version, graph->host)
			.cuda;

	return cuda ? framework_keep_to_major(graph, fact, cuda, err) : 0;
}

/* A family's candidate needs that version of its variant, with the extras that were asked for. */
static int expand_variant(struct graph *graph, struct package *package, size_t index,
			  struct error *err)
{
	const struct candidate *candidate = &package->candidates.items[index];
	struct arena *arena = graph->arena;
	struct metadata metadata = {0};

	VEC_PUSH(arena, &metadata.requires_dist,
		 arena_printf(arena, "%s==%s", candidate->variant, candidate->version.text));
	VEC_EACH(extra, &graph_distribution(graph, package->name)->extras) {
		VEC_PUSH(arena, &metadata.provides_extra, (*extra)->name);
		VEC_PUSH(arena, &metadata.requires_dist,
			 arena_printf(arena, "%s[%s]; extra == '%s'", candidate->variant,
				      (*extra)->name, (*extra)->name));
	}
	return metadata_add(graph, package, index, &metadata, err);
}

static int list_versions(struct graph *graph, const struct strings *variants,
			 struct candidates *out, struct error *err)
{
	distributions_prefetch(graph, variants);
	VEC_EACH(name, variants) {
		struct distribution *variant = graph_distribution(graph, *name);
		const char *last = NULL;

		if (distribution_load(graph, variant, err) < 0)
			return -1;
		VEC_EACH(each, &variant->package->candidates) {
			if (!text_equal(each->version.text, last))
				VEC_PUSH(graph->arena, out,
					 (struct candidate){each->version, each->released,
							    .variant = *name});
			last = each->version.text;
		}
	}
	return 0;
}

static const struct locked_package *locked_variant(struct graph *graph, const char *family,
						   const char *variant)
{
	return strings_contain(&graph->problem->upgrades, family)
		       ? NULL
		       : graph_locked(graph, variant, LOCKED_PYTHON);
}

/* The variants have the same files, so the others have to stay out. */
static void choose_only(struct graph *graph, struct fact fact, const struct package *family,
			const struct strings *variants, const char *chosen)
{
	fact.only_constrains = true;
	fact.target = family;
	fact.allowed = SET_WHERE(graph, family, each, text_equal(each->variant, chosen));
	graph_add_fact(graph, fact);
	VEC_EACH(other, variants) {
		fact.target = graph_distribution(graph, *other)->package;
		fact.allowed = set_of_none(graph, fact.target);
		if (!text_equal(*other, chosen))
			graph_add_fact(graph, fact);
	}
}

/* Each variant for a GPU is a candidate twice: with the framework's CUDA, and then with any. */
static int add_switch(struct graph *graph, const struct gpu_family *family,
		      const struct package *package, const struct strings *variants, size_t for_gpu,
		      struct error *err)
{
	const size_t count = for_gpu + variants->count;
	const struct package *choice = graph_add_switch(graph, package, set_of_all(graph, package),
							count, ORDER_COMPANION);
	struct bitset *locked = set_of_none(graph, choice);

	for (size_t i = 0; i < count; i++) {
		const char *variant = variants->items[i < for_gpu ? i : i - for_gpu];
		const struct candidates *releases =
			&graph_distribution(graph, variant)->package->candidates;
		const struct fact fact = fact_of_switch(graph, choice, i);

		choose_only(graph, fact, package, variants, variant);
		if (i < for_gpu && releases->count &&
		    share_cuda(graph, fact, variant, releases->items[0].version.text, err) < 0)
			return -1;
		if (i >= for_gpu && locked_variant(graph, family->name, variant))
			bitset_add(locked, i);
	}
	graph_prefer(graph, choice, locked, false);
	if (family->for_cpu && for_gpu)
		VEC_PUSH(graph->arena, &graph->family_switches,
			 (struct family_switch){family, choice});
	return 0;
}

int family_load(struct graph *graph, struct distribution *distribution, struct error *err)
{
	const struct gpu_family *family = matrix_gpu_family(graph->matrix, distribution->name);
	struct package package = {
		.kind = PACKAGE_CHOICE, .name = distribution->name, .expand = expand_variant};
	struct strings variants = {0};
	struct bitset *locked;
	size_t for_gpu;

	if (graph->host->gpus.count || !family->for_cpu)
		strings_extend(graph->arena, &variants, &family->variants);
	for_gpu = variants.count;
	if (family->for_cpu)
		VEC_PUSH(graph->arena, &variants, family->for_cpu);
	if (list_versions(graph, &variants, &package.candidates, err) < 0)
		return -1;
	distribution->package = graph_add_package(graph, package, distribution->order);
	locked = set_of_none(graph, distribution->package);
	for (size_t i = 0; i < package.candidates.count; i++) {
		const struct candidate *each = &package.candidates.items[i];
		const struct locked_package *before =
			locked_variant(graph, family->name, each->variant);

		if (before && text_equal(before->version, each->version.text))
			bitset_add(locked, i);
	}
	graph_prefer(graph, distribution->package, locked, false);
	return add_switch(graph, family, distribution->package, &variants, for_gpu, err);
}

/* Whoever names an extra, such as jax[cpu], has chosen already. */
static bool is_asked_with_extras(struct graph *graph, const char *name)
{
	VEC_EACH(text, &graph->problem->request->requirements) {
		struct requirement requirement;

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &requirement,
				      IGNORE_ERROR) == 0 &&
		    text_equal(requirement.name, name) && requirement.extras.count)
			return true;
	}
	return false;
}

/* A project of the framework's has TensorFlow for its logs, which need no gigabytes of CUDA. */
static bool should_use_gpus(struct graph *graph, const char *name, enum asker asker)
{
	const struct request *request = graph->problem->request;

	if (!graph->host->gpus.count || request->require_hashes ||
	    is_asked_with_extras(graph, name))
		return false;
	return asker == ASKED_BY_USER ||
	       (asker == ASKED_BY_PROJECT && !request_asks_for(graph->arena, graph->matrix, request,
							       framework_name(graph->matrix)));
}

int family_add_extras(struct graph *graph, const struct package *package, struct error *err)
{
	const struct gpu_family *family = family_for(graph, package->name);
	const struct package *choice;
	enum asker asker;

	if (!family || !has_extras(family) || package->kind != PACKAGE_FILES)
		return 0;
	asker = request_asker(graph->arena, graph->matrix, graph->problem->request, package->name);
	if (!should_use_gpus(graph, package->name, asker))
		return 0;
	/* A project's code is written for the version of its time, which therefore goes first. */
	choice = graph_add_switch(graph, package, set_of_all(graph, package),
				  family->variants.count + 1,
				  asker == ASKED_BY_USER ? ORDER_COMPANION : ORDER_LAST);
	VEC_PUSH(graph->arena, &graph->family_switches, (struct family_switch){family, choice});
	for (size_t i = 0; i < family->variants.count; i++) {
		struct requirement *variant = NEW(graph->arena, struct requirement);
		const struct fact fact = fact_of_switch(graph, choice, i);

		if (requirement_parse(graph->arena, family->variants.items[i], PARSE_STRICT,
				      variant, err) < 0 ||
		    requirement_add(graph, fact, variant, err) < 0 ||
		    share_cuda(graph, fact, family->variants.items[i], NULL, err) < 0)
			return -1;
	}
	return 0;
}

void families_warn_of_cpu(struct graph *graph)
{
	VEC_EACH(each, &graph->family_switches) {
		const struct candidates *ways = &each->package->candidates;

		if (graph_chosen(graph, each->package) == &ways->items[ways->count - 1])
			report_warning(
				graph->catalog->reporter, "cpu-only",
				"%s will use only the CPU, since no variant for a GPU fits this "
				"machine and the other packages\nAsk for %s to see why, or to "
				"have the others make way.",
				each->family->name,
				strings_in_words(graph->arena, &each->family->variants, "or"));
	}
}
