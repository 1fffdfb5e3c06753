/*
 * Wheels that an extension's authors have built, each for one build of torch. There are too many
 * pages to read them all, so the choice has three steps, each a package in the graph: a version; a
 * place, which is a page or a file that the recipe's templates give for it, and which fixes torch;
 * and one of the files there. Only a place that the solver tries is fetched.
 */
#include "base/file.h"
#include "db/recipe.h"
#include "formats/web/url.h"
#include "plan/packages/packages.h"
#include "sources/index/python_index.h"
#include "sources/wheel_faults.h"

struct place {
	const char *address; /* "SITE/PATH", or a project on the Python index */
	const cJSON *row;
	struct bitset *torches, *pythons;
};

struct places VEC(struct place);

/* A wheel for an official build does not suit conda-forge's, whose ABI and libraries differ. */
static bool suits_build(struct arena *arena, const cJSON *recipe, const cJSON *row,
			const struct torch_build *build)
{
	const struct strings variants = json_strings(arena, row, "variants");

	if (text_equal(build->origin, SOURCE_CONDA) ||
	    !text_equal(build->machine, json_string_or(row, "machine", "x86_64")) ||
	    !range_holds(json_string(row, "torch"), build->version))
		return false;
	if (variants.count)
		return strings_contain(&variants, build->variant);
	return build->cuda ? range_holds(json_string(row, "cuda"), build->cuda)
			   : json_flag(recipe, "cpu");
}

/* A version such as 2.1.2+pt24cu121 says which torch it is for. */
static bool suits_label(struct arena *arena, const struct candidate *candidate, const cJSON *row,
			const struct wheel_choice *choice)
{
	const char *label = candidate->version.local, *path = json_string_or(row, "path", "");
	const char *template = json_string(candidate->file.prebuilt, "wheel_label");

	if (label && text_ends(path, ".whl"))
		return strstr(text_lower(arena, recipe_address(arena, path, choice)),
			      arena_printf(arena, "+%s-", label));
	return !label || !template ||
	       text_equal(text_lower(arena, recipe_address(arena, template, choice)), label);
}

static const struct locked_package *locked_prebuilt(const struct graph *graph, const char *name)
{
	const struct locked_package *locked = graph_locked(graph, name, LOCKED_PYTHON);

	return locked && text_equal(locked->artifact.source, SOURCE_PREBUILT) ? locked : NULL;
}

static bool row_is_open(struct graph *graph, const char *name, const cJSON *row,
			const struct version *version)
{
	const char *site = json_string(row, "site");

	return range_holds(json_string(row, "releases"), version->text) &&
	       !recipe_unfit_gpu(graph, row) &&
	       (site ? wheel_site_is_open(graph->catalog, site) || locked_prebuilt(graph, name)
		     : graph->catalog->settings->index.url != NULL);
}

static struct place *place_at(struct graph *graph, const char *address, struct places *places)
{
	VEC_EACH(place, places)
		if (text_equal(place->address, address))
			return place;
	VEC_PUSH(graph->arena, places,
		 (struct place){.address = address,
				.torches = set_of_none(graph, graph->framework),
				.pythons = set_of_none(graph, graph->python)});
	return &places->items[places->count - 1];
}

static void add_places(struct graph *graph, const cJSON *row, struct wheel_choice choice,
		       size_t torch, struct places *places)
{
	const char *site = json_string(row, "site");
	const char *template = site ? path_join(graph->arena, site, json_string_or(row, "path", ""))
				    : json_string_or(row, "pypi", "");
	const bool names_python = strstr(template, "{python");
	struct place *place = NULL;

	BITSET_EACH(python, pythons_in_range(graph, json_string(row, "python"))) {
		choice.python = version_minor(graph->arena,
					      graph->python->candidates.items[python].version.text);
		if (choice.torch->pythons.count &&
		    !strings_contain(&choice.torch->pythons, choice.python))
			continue;
		if (!place || names_python)
			place = place_at(graph, recipe_address(graph->arena, template, &choice),
					 places);
		place->row = row;
		bitset_add(place->torches, torch);
		bitset_add(place->pythons, python);
	}
}

/* In the order of torch's own ranking. */
static struct places list_places(struct graph *graph, const char *name,
				 const struct candidate *candidate)
{
	const cJSON *recipe = candidate->file.prebuilt, *rows = json_get(recipe, "prebuilt"), *row;
	struct wheel_choice choice = {.version = version_public(graph->arena, &candidate->version),
				      .python = ""};
	struct VEC(const cJSON *) open = {0};
	struct places places = {0};

	cJSON_ArrayForEach(row, rows)
		if (row_is_open(graph, name, row, &candidate->version))
			VEC_PUSH(graph->arena, &open, row);
	for (size_t i = 0; i < graph->framework->candidates.count; i++) {
		choice.torch = graph->framework->candidates.items[i].verdict.build;
		VEC_EACH(each, &open)
			if (suits_build(graph->arena, recipe, *each, choice.torch) &&
			    suits_label(graph->arena, candidate, *each, &choice))
				add_places(graph, *each, choice, i, &places);
	}
	return places;
}

/* The locked wheel stays for as long as the store has it, even with its site out of reach. */
static bool offer_locked(struct graph *graph, const char *name, const struct place *place,
			 struct offers *out)
{
	const struct locked_package *locked = locked_prebuilt(graph, name);

	return locked &&
	       text_equal(wheel_site_place(graph->arena, &locked->artifact), place->address) &&
	       offer_from_store(graph, locked, out);
}

static void keep_version(struct arena *arena, struct offers *offers, const struct version *wanted)
{
	struct offers kept = {0};

	VEC_EACH(offer, offers)
		if (offer->wheel && (wanted->local ? version_compare : version_compare_public)(
					    &offer->version, wanted) == 0)
			VEC_PUSH(arena, &kept, *offer);
	*offers = kept;
}

static int list_wheels(struct graph *graph, const char *name, const struct candidate *candidate,
		       struct offers *out, struct error *err)
{
	const struct place *place = candidate->place;

	if (offer_locked(graph, name, place, out))
		keep_version(graph->arena, out, &candidate->version);
	if (!out->count &&
	    (json_get(place->row, "pypi")
		     ? python_index_offers(graph->catalog, place->address, out, err)
		     : wheel_site_offers(graph->catalog, place->address, name, out, err)) < 0)
		return -1;
	keep_version(graph->arena, out, &candidate->version);
	return 0;
}

/* A refusal mentions a missing wheel only if this version cannot be built from source either. */
static bool has_source(const struct graph *graph, const char *name, const struct version *version)
{
	const struct distribution *distribution = map_get(&graph->distributions, name);

	VEC_EACH(other, &distribution->package->candidates)
		if (other->file.source && version_compare(&other->version, version) == 0)
			return may_build(graph, name);
	return false;
}

static void rule_out_as_lacking(struct graph *graph, const struct package *package, size_t index)
{
	const bool is_silent =
		has_source(graph, package->name, &package->candidates.items[index].version);

	graph_add_fact(graph, (struct fact){.kind = is_silent ? FACT_LINK : FACT_UNUSABLE,
					    .subject = package,
					    .subjects = set_of_one(graph, package, index),
					    .text = "has no prebuilt wheel within reach for the "
						    "builds of torch that fit",
					    .cause = CAUSE_NOT_FOUND});
}

static int expand_place(struct graph *graph, struct package *package, size_t index,
			struct error *err)
{
	struct offers wheels = {0};
	struct package *files;

	if (list_wheels(graph, package->name, &package->candidates.items[index], &wheels, err) < 0)
		return -1;
	if (!wheels.count) {
		rule_out_as_lacking(graph, package, index);
		return 0;
	}
	files = files_package(graph, graph_distribution(graph, package->name), wheels,
			      ORDER_SUPPLIER);
	graph_link(graph, package, set_of_one(graph, package, index), files,
		   set_of_all(graph, files));
	return recipe_add_requirements(graph, package, index, NULL,
				       package->candidates.items[index].place->row, err);
}

/* Rules the candidate out if the host's glibc is older than `needed`, which may be NULL. */
static void require_glibc(struct graph *graph, const struct package *package, size_t index,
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
	const struct bitset *others =
		SET_WHERE(graph, graph->framework, each,
			  !text_equal(each->verdict.build->version, failure->torch) ||
				  !text_equal(each->verdict.build->origin, failure->origin) ||
				  !text_equal(each->verdict.build->variant, failure->variant));

	graph_add_fact(
		graph,
		(struct fact){.subject = package,
			      .subjects = set_of_one(graph, package, index),
			      .target = graph->framework,
			      .allowed = others,
			      .only_constrains = true,
			      .text = arena_printf(graph->arena, "another torch than %s (%s)",
						   failure->torch, failure->variant),
			      .why = arena_printf(graph->arena,
						  "its prebuilt wheel does not load here: %s",
						  failure->reason),
			      .cause = CAUSE_EXTENSION_ABI});
}

/* Keeps a wheel from the hosts and the builds of torch that it has been found not to load with. */
static int exclude_known_failures(struct graph *graph, const struct package *package, size_t index,
				  struct error *err)
{
	const struct artifact *wheel = &package->candidates.items[index].file.wheel->artifact;
	struct load_failures failures;

	if (!matrix_find_recipe(graph->matrix, package->name))
		return 0;
	require_glibc(graph, package, index, wheel_glibc_recall(graph->catalog, wheel));
	failures = wheel_failures_recall(graph->catalog, wheel);
	if (failures.count && framework_load(graph, err) < 0)
		return -1;
	VEC_EACH(failure, &failures)
		exclude_torch(graph, package, index, failure);
	return 0;
}

static struct package *add_place_package(struct graph *graph, const char *name,
					 const struct version *version, const struct places *places)
{
	struct package package = {.kind = PACKAGE_CHOICE, .name = name};
	const bool is_silent = has_source(graph, name, version);
	struct package *added;

	if (graph->problem->scope != SCOPE_STACK)
		package.expand = expand_place;
	VEC_EACH(place, places)
		VEC_PUSH(graph->arena, &package.candidates,
			 (struct candidate){.version = *version, .place = place});
	added = graph_add_package(graph, package, ORDER_RECIPE);
	for (size_t i = 0; i < places->count; i++) {
		const struct bitset *one = set_of_one(graph, added, i);

		graph_add_fact(graph, (struct fact){.kind = is_silent ? FACT_LINK : FACT_NEEDS,
						    .subject = added,
						    .subjects = one,
						    .target = graph->framework,
						    .allowed = places->items[i].torches,
						    .text = "one of the official builds of torch "
							    "that it has prebuilt wheels for",
						    .cause = CAUSE_NOT_FOUND});
		if (is_silent)
			graph_link(graph, added, one, graph->python, places->items[i].pythons);
		else
			python_restrict(graph, added, one, places->items[i].pythons);
		require_glibc(graph, added, i, json_string(places->items[i].row, "glibc_min"));
	}
	return added;
}

const char *prebuilt_glibc(const struct package *package, const struct candidate *chosen)
{
	return package->expand == expand_place ? json_string(chosen->place->row, "glibc_min")
					       : NULL;
}

static bool is_left_to_source(const struct graph *graph, const char *name,
			      const struct version *version)
{
	return strings_contain(&graph->problem->relax_policy.unloadable, name) &&
	       has_source(graph, name, version);
}

int prebuilt_expand(struct graph *graph, struct package *package, size_t index, struct error *err)
{
	const struct candidate *candidate = &package->candidates.items[index];
	const struct bitset *one = set_of_one(graph, package, index);
	const struct places places = list_places(graph, package->name, candidate);
	struct package *choice;

	if (!places.count || is_left_to_source(graph, package->name, &candidate->version)) {
		rule_out_as_lacking(graph, package, index);
		return 0;
	}
	choice = add_place_package(graph, package->name, &candidate->version, &places);
	graph_link(graph, package, one, choice, set_of_all(graph, choice));
	graph_add_fact(graph, (struct fact){.subject = package,
					    .subjects = one,
					    .target = graph->framework,
					    .allowed = set_of_all(graph, graph->framework),
					    .text = graph->framework->name});
	return recipe_add_requirements(graph, package, index, candidate->file.prebuilt, NULL, err);
}

/* A page's files lie in a folder that is named as the page is. */
static const char *page_folder(struct arena *arena, const char *page)
{
	if (!strchr(path_name(page), '{'))
		return arena_printf(arena, "/%s/", path_parent(arena, page));
	return arena_printf(arena, "/%.*s/", (int)(strlen(page) - strlen(".html")), page);
}

static bool url_names_build(struct arena *arena, const struct offer *wheel,
			    const struct strings *folders, const struct torch_build *build)
{
	const struct wheel_choice choice = {version_public(arena, &wheel->version), build, ""};
	const char *url = url_decode(arena, wheel->artifact.url);

	VEC_EACH(folder, folders)
		if (!text_equal(build->origin, SOURCE_CONDA) &&
		    strstr(url, recipe_address(arena, *folder, &choice)))
			return true;
	return false;
}

int wheel_add_known_limits(struct graph *graph, const struct package *package, size_t index,
			   struct error *err)
{
	const struct offer *wheel = package->candidates.items[index].file.wheel;
	struct arena *arena = graph->arena;
	const cJSON *rows, *row;
	struct strings folders = {0};
	struct bitset *torches;

	if (exclude_known_failures(graph, package, index, err) < 0)
		return -1;
	if (!wheel->artifact.url || text_equal(wheel->artifact.source, SOURCE_PREBUILT))
		return 0;
	rows = json_get(matrix_find_recipe(graph->matrix, package->name), "prebuilt");
	cJSON_ArrayForEach(row, rows)
		if (text_ends(json_string_or(row, "path", ""), ".html"))
			strings_add_once(arena, &folders,
					 page_folder(arena, json_string(row, "path")));
	if (!folders.count)
		return 0;
	if (framework_load(graph, err) < 0)
		return -1;
	torches = SET_WHERE(graph, graph->framework, each,
			    url_names_build(arena, wheel, &folders, each->verdict.build));
	if (!bitset_is_empty(torches))
		graph_add_fact(
			graph,
			(struct fact){.subject = package,
				      .subjects = set_of_one(graph, package, index),
				      .target = graph->framework,
				      .allowed = torches,
				      .only_constrains = true,
				      .text = "the build of torch that its wheel's address names",
				      .cause = CAUSE_EXTENSION_ABI});
	return 0;
}
