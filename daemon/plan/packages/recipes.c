/*
 * The candidates of a distribution that has a recipe, best first: wheels from the user's own
 * sources, the authors' prebuilt wheels, and then the recipe's sources in their order. Recipes are
 * decided before torch, so this order steers it.
 */
#include "db/recipe.h"
#include "plan/packages/packages.h"

struct listing {
	struct graph *graph;
	struct distribution *distribution;
	const cJSON *recipe;
	struct pending_candidates on_index; /* what the indexes have under its name */
	struct strings named;               /* the versions that the request and the lock mention */
	struct strings mentioned;           /* those and the recipe's own, newest first */
	struct pending_candidates candidates;
};

/*
 * Whether the wheel is from the user's own sources. PyPI accepts no version with a label, so such a
 * wheel cannot be a stranger's project of the same name.
 */
static bool is_users_wheel(const struct offer *offer)
{
	return offer && offer->wheel &&
	       (offer->version.local || text_equal(offer->artifact.source, SOURCE_FIND_LINKS));
}

static int read_indexes(struct listing *listing, struct error *err)
{
	const struct settings *settings = listing->graph->catalog->settings;
	const bool is_published = recipe_is_on_index(listing->recipe);
	const struct locked_package *locked =
		graph_locked(listing->graph, listing->distribution->name, LOCKED_PYTHON);
	struct offers offers = {0}, trusted = {0};

	if ((is_published || settings->find_links.count || settings->extra_indexes.count ||
	     (locked && !locked->build && source_is_pooled(locked->artifact.source))) &&
	    distribution_offers(listing->graph, listing->distribution, &offers, err) < 0)
		return -1;
	VEC_EACH(offer, &offers)
		if (is_published || is_users_wheel(offer))
			VEC_PUSH(listing->graph->arena, &trusted, *offer);
	listing->on_index = files_select(listing->graph, listing->distribution, trusted);
	return 0;
}

/* The versions that a range holds and spells out, such as the ends of ">=1.1.2,<=1.2.7". */
static void add_spelled_out(struct arena *arena, const struct specifiers *range,
			    struct strings *out)
{
	VEC_EACH(clause, &range->clauses)
		if (clause->version.text && !clause->wildcard &&
		    specifiers_match(range, &clause->version))
			strings_add_once(arena, out, clause->version.text);
}

static struct pending_candidate new_pending(struct graph *graph, const char *version)
{
	struct pending_candidate pending = {.pythons = pythons_in_range(graph, NULL)};

	version_parse(graph->arena, version, &pending.candidate.version, IGNORE_ERROR);
	return pending;
}

static void add_row_versions(struct arena *arena, const cJSON *rows, struct strings *out)
{
	const cJSON *row;

	cJSON_ArrayForEach(row, rows) {
		const struct strings listed = json_strings(arena, row, "versions");
		struct specifiers range;

		VEC_EACH(version, &listed)
			strings_add_once(arena, out, *version);
		if (json_string(row, "version"))
			strings_add_once(arena, out, json_string(row, "version"));
		if (specifiers_parse(arena, json_string_or(row, "releases", ""), PARSE_STRICT,
				     &range, IGNORE_ERROR) == 0)
			add_spelled_out(arena, &range, out);
	}
}

static void note_versions(struct listing *listing)
{
	const struct distribution *distribution = listing->distribution;
	const struct locked_package *locked =
		graph_locked(listing->graph, distribution->name, LOCKED_PYTHON);
	struct arena *arena = listing->graph->arena;

	VEC_EACH(range, &distribution->asked)
		add_spelled_out(arena, range, &listing->named);
	VEC_EACH(range, &distribution->anchors)
		add_spelled_out(arena, range, &listing->named);
	if (locked)
		strings_add_once(arena, &listing->named,
				 version_without_label(arena, locked->version));

	strings_extend(arena, &listing->mentioned, &listing->named);
	add_row_versions(arena, json_get(listing->recipe, "sources"), &listing->mentioned);
	add_row_versions(arena, json_get(listing->recipe, "prebuilt"), &listing->mentioned);
	VEC_SORT(&listing->mentioned, versions_newest_first);
}

static bool has_prebuilt_row(const cJSON *recipe, const char *version)
{
	const cJSON *rows = json_get(recipe, "prebuilt"), *row;

	cJSON_ArrayForEach(row, rows)
		if (range_holds(json_string(row, "releases"), version))
			return true;
	return false;
}

/* The versions that may have a wheel or a tag: those mentioned and the index's, newest first. */
static struct strings allowed_versions(const struct listing *listing)
{
	struct graph *graph = listing->graph;
	struct strings versions = {0}, too_new = {0}, allowed = {0};

	strings_extend(graph->arena, &versions, &listing->mentioned);
	VEC_EACH(pending, &listing->on_index)
		strings_add_once(graph->arena,
				 text_equal(pending->problem, TOO_NEW) ? &too_new : &versions,
				 version_public(graph->arena, &pending->candidate.version));
	VEC_SORT(&versions, versions_newest_first);
	VEC_EACH(version, &versions) {
		const struct pending_candidate pending = new_pending(graph, *version);

		if (!strings_contain(&too_new, *version) &&
		    (graph->problem->request->pre ||
		     !version_is_prerelease(&pending.candidate.version) ||
		     strings_contain(&listing->named, *version)))
			VEC_PUSH(graph->arena, &allowed, *version);
	}
	return allowed;
}

static void add_prebuilt(struct listing *listing)
{
	const struct strings versions = allowed_versions(listing);

	VEC_EACH(version, &versions) {
		struct pending_candidate pending = new_pending(listing->graph, *version);

		pending.candidate.file.prebuilt = listing->recipe;
		if (has_prebuilt_row(listing->recipe, *version))
			VEC_PUSH(listing->graph->arena, &listing->candidates, pending);
	}
}

/* `torch_range` is one to try first, or NULL for any. */
static void add_source(struct listing *listing, struct pending_candidate pending, const cJSON *row,
		       const char *torch_range)
{
	struct graph *graph = listing->graph;
	struct source_code *source = NEW(graph->arena, struct source_code);

	if (pending.candidate.file.source)
		source->artifact = pending.candidate.file.source->artifact;
	source->recipe = row ? listing->recipe : NULL;
	source->recipe_source = row;
	source->torch_range = torch_range;
	pending.candidate.file.source = source;
	if (!may_build(graph, listing->distribution->name)) {
		pending.problem = MAY_NOT_BUILD;
		pending.cause = CAUSE_NOT_FOUND;
	}
	VEC_PUSH(graph->arena, &listing->candidates, pending);
}

/* A torch that needs no porting comes first, since nobody has tried porting this source. */
static void add_untried(struct listing *listing, struct pending_candidate pending, const cJSON *row)
{
	if (json_string(row, "unported"))
		add_source(listing, pending, row, json_string(row, "unported"));
	add_source(listing, pending, row, NULL);
}

static void add_release(struct listing *listing, struct pending_candidate pending, const cJSON *row)
{
	const struct strings built = json_strings(listing->graph->arena, row, "built");

	if (version_text_compare(pending.candidate.version.text, json_string(row, "version")) == 0)
		VEC_EACH(range, &built)
			add_source(listing, pending, row, *range);
	add_untried(listing, pending, row);
}

/* A lock from before the recipe existed keeps the build that it has. */
static bool is_locked_without_recipe(const struct listing *listing, const char *version)
{
	const struct locked_package *locked =
		graph_locked(listing->graph, listing->distribution->name, LOCKED_PYTHON);

	return locked && locked->build && !locked->build->recipe &&
	       source_is_pooled(locked->artifact.source) && text_equal(locked->version, version);
}

static const cJSON *row_for_release(const struct listing *listing, const char *version)
{
	return is_locked_without_recipe(listing, version)
		       ? NULL
		       : recipe_index_source(listing->recipe, version);
}

/* A version with a label is a wheel's, and no source gives it. */
static bool names_a_build(const char *version)
{
	return strchr(version, '+');
}

/* A recipe that names only a tag for a release does so because the sdist cannot be built. */
static bool is_replaced_by_tag(const struct listing *listing, const struct candidate *candidate)
{
	const struct source_code *source = candidate->file.source;
	const char *version = candidate->version.text;

	return source && !text_equal(source->artifact.source, SOURCE_FIND_LINKS) &&
	       recipe_covers(listing->recipe, version) &&
	       !recipe_index_source(listing->recipe, version) &&
	       !is_locked_without_recipe(listing, version);
}

/* With a NULL row: the releases that no row covers, which are ordinary packages. */
static void add_index_releases(struct listing *listing, const cJSON *row)
{
	struct graph *graph = listing->graph;

	VEC_EACH(pending, &listing->on_index) {
		if (row_for_release(listing, pending->candidate.version.text) != row ||
		    is_users_wheel(pending->candidate.file.wheel) ||
		    is_replaced_by_tag(listing, &pending->candidate))
			continue;
		if (row && pending->candidate.file.source)
			add_release(listing, *pending, row);
		else
			VEC_PUSH(graph->arena, &listing->candidates, *pending);
	}
	VEC_EACH(version, row ? &listing->mentioned : &listing->named) {
		if (graph->problem->scope != SCOPE_STACK || names_a_build(*version) ||
		    row_for_release(listing, *version) != row)
			continue;
		if (row)
			add_release(listing, new_pending(graph, *version), row);
		else if (!recipe_covers(listing->recipe, *version) ||
			 is_locked_without_recipe(listing, *version))
			add_source(listing, new_pending(graph, *version), NULL, NULL);
	}
}

/*
 * If one fork has been built against a torch, every fork is first tried with that torch, since the
 * built one may be out of reach.
 */
static void add_proven_forks(struct listing *listing)
{
	const cJSON *sources = json_get(listing->recipe, "sources"), *row;
	struct graph *graph = listing->graph;
	struct strings ranges = {0};

	cJSON_ArrayForEach(row, sources) {
		const struct strings built = json_strings(graph->arena, row, "built");

		VEC_EACH(range, &built)
			if (!json_get(row, "releases"))
				strings_add_once(graph->arena, &ranges, *range);
	}
	VEC_EACH(range, &ranges)
		cJSON_ArrayForEach(row, sources)
			if (!json_get(row, "releases"))
				add_source(listing, new_pending(graph, json_string(row, "version")),
					   row, *range);
}

static void add_tags(struct listing *listing, const cJSON *row)
{
	const struct strings versions = allowed_versions(listing);

	VEC_EACH(version, &versions)
		if (!names_a_build(*version) && version_in(*version, json_string(row, "releases")))
			add_release(listing, new_pending(listing->graph, *version), row);
}

static void add_sources(struct listing *listing)
{
	const cJSON *sources = json_get(listing->recipe, "sources"), *row;

	add_proven_forks(listing);
	cJSON_ArrayForEach(row, sources) {
		if (recipe_source_is_on_index(row))
			add_index_releases(listing, row);
		else if (json_get(row, "releases"))
			add_tags(listing, row);
		else
			add_untried(listing,
				    new_pending(listing->graph, json_string(row, "version")), row);
	}
	add_index_releases(listing, NULL);
}

static bool is_as_locked(struct arena *arena, const struct candidate *candidate,
			 const struct locked_package *locked, const struct version *version)
{
	const struct source_code *source = candidate->file.source;

	if (version_compare_public(&candidate->version, version) != 0)
		return false;
	if (!locked->build)
		return artifact_is_of_project(arena, locked->name, &locked->artifact)
			       ? candidate->file.wheel != NULL
			       : candidate->file.prebuilt != NULL;
	return source &&
	       (!locked->build->label ||
		text_equal(json_string(source->recipe_source, "label"), locked->build->label));
}

static void prefer_locked(struct graph *graph, const struct package *package)
{
	const struct locked_package *locked = graph_locked(graph, package->name, LOCKED_PYTHON);
	struct version version;

	if (locked && version_parse(graph->arena, locked->version, &version, IGNORE_ERROR) == 0)
		graph_prefer(graph, package,
			     SET_WHERE(graph, package, each,
				       is_as_locked(graph->arena, each, locked, &version)),
			     false);
}

/*
 * A recipe's order steers the choice of torch, but these wishes outrank it: the locked torch and
 * Python, a torch with no defect, and one without CUDA where there is no GPU.
 */
static int limit_steering(struct graph *graph, const struct package *package, struct error *err)
{
	if (framework_load(graph, err) < 0)
		return -1;
	if (graph_locked(graph, graph->framework->name, LOCKED_PYTHON))
		graph_add_soft_constraint(graph, package, graph->framework,
					  graph->framework->preferred);
	if (graph_locked(graph, PYTHON, LOCKED_NATIVE))
		graph_add_soft_constraint(graph, package, graph->python, graph->python->preferred);
	graph_add_soft_constraint(graph, package, graph->framework,
				  SET_WHERE(graph, graph->framework, each, !each->verdict.defect));
	if (!graph->host->gpus.count)
		graph_add_soft_constraint(
			graph, package, graph->framework,
			SET_WHERE(graph, graph->framework, each,
				  !each->verdict.build->cuda &&
					  !text_equal(each->verdict.build->origin, SOURCE_CONDA)));
	return 0;
}

int recipe_package(struct graph *graph, struct distribution *distribution, struct error *err)
{
	struct listing listing = {graph, distribution,
				  .recipe = matrix_find_recipe(graph->matrix, distribution->name)};
	const char *instead;

	if (read_indexes(&listing, err) < 0)
		return -1;
	note_versions(&listing);
	VEC_EACH(pending, &listing.on_index)
		if (is_users_wheel(pending->candidate.file.wheel))
			VEC_PUSH(graph->arena, &listing.candidates, *pending);
	/* Hashes that the user gave are of files that the user knows of. */
	if (takes_wheels(graph, distribution->name) && !distribution->hashes.count &&
	    (graph->host->gpus.count || !recipe_needs_gpu(listing.recipe)))
		add_prebuilt(&listing);
	add_sources(&listing);
	instead = json_string(listing.recipe, "instead");
	if (instead && !listing.candidates.count)
		return error_set(err, STATUS_PROBLEM, CAUSE_NOT_INSTALLABLE, "%s %s",
				 distribution->name, instead);
	distribution->package =
		files_add(graph, distribution->name, &listing.candidates, ORDER_RECIPE);
	prefer_locked(graph, distribution->package);
	return limit_steering(graph, distribution->package, err);
}
