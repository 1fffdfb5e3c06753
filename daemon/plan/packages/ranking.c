/* Ranking versions by their distance from a relaxed pin, a preferred version or a date. */
#include "plan/packages/packages.h"

/* The fields from `is_kept` on are compared in their order. */
struct ranked {
	size_t index;
	const struct candidate *candidate;
	const struct version *version;
	bool is_kept; /* the lock has it */
	bool is_last_resort;
	bool is_agreed;      /* the lock's other sets have it */
	size_t distance;     /* in releases, from the anchors */
	size_t era_distance; /* the era's release, then later ones, then earlier ones */
	bool has_other_cuda;
};

struct ranked_list VEC(struct ranked);

static int oldest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	const int order = version_compare_public(a->version, b->version);

	return order ? order : a->index < b->index ? 1 : -1;
}

static int nearest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->is_kept != b->is_kept)
		return b->is_kept - a->is_kept;
	if (a->is_last_resort != b->is_last_resort)
		return a->is_last_resort - b->is_last_resort;
	if (a->is_agreed != b->is_agreed)
		return b->is_agreed - a->is_agreed;
	if (a->distance != b->distance)
		return a->distance < b->distance ? -1 : 1;
	if (!a->distance && a->era_distance != b->era_distance)
		return a->era_distance < b->era_distance ? -1 : 1;
	if (a->has_other_cuda != b->has_other_cuda)
		return a->has_other_cuda - b->has_other_cuda;
	return a->index < b->index ? -1 : 1;
}

static bool matches_all(const struct specifier_sets *anchors, const struct version *version)
{
	VEC_EACH(anchor, anchors)
		if (!specifiers_match(anchor, version))
			return false;
	return true;
}

/*
 * Whether the version is below what was asked. The pinned version itself may not be on offer, so
 * this goes by the clauses.
 */
static bool is_below(const struct specifier_sets *anchors, const struct version *version)
{
	VEC_EACH(anchor, anchors)
		VEC_EACH(clause, &anchor->clauses)
			if (clause->version.text && clause->op != SPECIFIER_NOT_EQUAL &&
			    clause->op != SPECIFIER_BELOW && clause->op != SPECIFIER_AT_MOST &&
			    version_compare_public(version, &clause->version) < 0)
				return true;
	return false;
}

static bool is_pinned_release(const struct specifier_sets *anchors, const struct version *version)
{
	VEC_EACH(anchor, anchors)
		if (specifiers_pin(anchor) &&
		    version_compare_public(specifiers_pin(anchor), version) == 0)
			return true;
	return false;
}

/* Counts releases outward from what was asked: upward, and then downward. */
static void measure_from_anchors(struct ranked_list *list, const struct specifier_sets *anchors)
{
	for (int downward = 0; downward < 2; downward++) {
		const struct version *previous = NULL;
		size_t distance = 0;

		for (size_t step = 0; step < list->count; step++) {
			struct ranked *each =
				&list->items[downward ? list->count - 1 - step : step];

			if (matches_all(anchors, each->version) ||
			    is_pinned_release(anchors, each->version) ||
			    is_below(anchors, each->version) != downward)
				continue;
			distance +=
				!previous || version_compare_public(previous, each->version) != 0;
			each->distance = distance;
			previous = each->version;
		}
	}
}

/* A Python's patch releases are all of one date, and this machine's own leads among them. */
static bool is_same_release(const struct package *package, const struct version *a,
			    const struct version *b)
{
	if (package->kind == PACKAGE_PYTHON)
		return version_part(a, 0) == version_part(b, 0) &&
		       version_part(a, 1) == version_part(b, 1);
	return version_compare_public(a, b) == 0;
}

/*
 * Where the era's release will not do, a later one is likelier to than an earlier one: what rules
 * it out is mostly a newer Python, torch or GPU. A source with no dates leaves the newest first.
 */
static void measure_from_era(const struct package *package, struct ranked_list *list, int64_t era)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	size_t *releases = NEW_ARRAY(scratch, size_t, list->count), of_era = 0;
	bool is_dated = false;

	for (size_t i = 0; i < list->count; i++) {
		const struct ranked *each = &list->items[i];

		if (i)
			releases[i] = releases[i - 1] +
				      !is_same_release(package, each[-1].version, each->version);
		is_dated |= each->candidate->released != 0;
		if (each->candidate->released && each->candidate->released <= era &&
		    !version_is_prerelease(each->version))
			of_era = releases[i];
	}
	for (size_t i = 0; is_dated && i < list->count; i++)
		list->items[i].era_distance = releases[i] >= of_era
						      ? releases[i] - of_era
						      : list->count + of_era - releases[i];
}

/*
 * An old sdist of plain Python builds anywhere, but one with native code seldom does. The nearest
 * wheel, later or else earlier, tells which it is without a download.
 */
static void demote_compiled_sources(struct ranked_list *list)
{
	const struct offer *nearest = NULL;

	VEC_EACH(each, list)
		nearest = each->candidate->file.wheel ? each->candidate->file.wheel : nearest;
	for (size_t i = list->count; nearest && i-- > 0;) {
		struct ranked *each = &list->items[i];

		if (each->candidate->file.wheel)
			nearest = each->candidate->file.wheel;
		else
			each->is_last_resort |= offer_is_compiled(nearest);
	}
}

/* Whether the anchors name one release or series, as against a range. */
static bool names_a_release(const struct specifier_sets *anchors)
{
	VEC_EACH(anchor, anchors)
		VEC_EACH(clause, &anchor->clauses)
			if (clause->op == SPECIFIER_EQUAL)
				return true;
	return false;
}

/*
 * A build with a partial defect comes last, unless the project names its very version. So does one
 * with CUDA in the CPU's set of a lock with several, since that set is there to be small.
 */
static void weigh_gpu_builds(const struct graph *graph, struct ranked_list *list,
			     const struct distribution *distribution)
{
	const char *cuda = graph->problem->request->preferred_cuda;
	const bool is_named =
		!distribution->anchors.count && names_a_release(&distribution->preferences);

	VEC_EACH(each, list) {
		const struct verdict *verdict = &each->candidate->verdict;

		each->is_last_resort |= verdict->defect && !(is_named && !each->distance);
		each->is_last_resort |= verdict->needless_cuda && graph->problem->agreed;
		each->has_other_cuda =
			cuda && graph->host->gpus.count &&
			!(verdict->build->cuda && version_in(verdict->build->cuda, cuda));
	}
}

static bool is_avoided(const struct graph *graph, const struct package *package,
		       const struct version *version)
{
	const struct strings *avoided = &graph->problem->findings.avoided;

	return avoided->count &&
	       strings_contain(avoided,
			       arena_printf(graph->arena, "%s==%s", package->name, version->text));
}

const char *agreed_version(struct arena *arena, const char *name, const char *version)
{
	return text_equal(name, PYTHON) ? version_minor(arena, version)
					: arena_strndup(arena, version, strcspn(version, "+"));
}

/* Agreeing is not worth compiling what has wheels on other machines. */
static bool is_agreed(struct graph *graph, const struct package *package, const char *name,
		      const struct candidate *candidate)
{
	const char *agreed = graph_agreed(graph, name);

	if (!agreed || !candidate->version.text ||
	    (package->kind == PACKAGE_FILES && candidate->file.source &&
	     candidate->file.source->has_compiled_wheels))
		return false;
	return text_equal(agreed, agreed_version(graph->arena, name, candidate->version.text));
}

void rank_candidates(struct graph *graph, const struct package *package,
		     const struct distribution *distribution)
{
	const struct relax_policy *relax_policy = &graph->problem->relax_policy;
	const bool is_relaxed = distribution->anchors.count;
	/* A pin that has been changed is followed, even away from the locked version. */
	const bool keeps_lock =
		!is_relaxed || strings_contain(&relax_policy->movable, distribution->name);
	const bool is_plain =
		package->kind == PACKAGE_FILES && !matrix_find_recipe(graph->matrix, package->name);
	const bool prefers_wheels = is_plain && graph->problem->request->prefer_binary;
	struct ranked_list list = {0};
	struct solver_order order = {0};

	if (!is_relaxed && !distribution->preferences.count && !distribution->era &&
	    !prefers_wheels && !request_value(&graph->problem->findings.avoided, package->name) &&
	    !graph_agreed(graph, distribution->name) &&
	    !(package->kind == PACKAGE_GPU && graph->problem->agreed))
		return;
	for (size_t i = 0; i < package->candidates.count; i++) {
		const struct candidate *candidate = &package->candidates.items[i];

		VEC_PUSH(graph->arena, &list,
			 (struct ranked){
				 .index = i,
				 .candidate = candidate,
				 .version = &candidate->version,
				 .is_kept = keeps_lock && package->preferred &&
					    bitset_has(package->preferred, i),
				 .is_agreed =
					 is_agreed(graph, package, distribution->name, candidate),
				 .is_last_resort = version_is_prerelease(&candidate->version) &&
						   (is_relaxed || !graph->problem->request->pre)});
	}
	VEC_SORT(&list, oldest_first);
	measure_from_anchors(&list,
			     is_relaxed ? &distribution->anchors : &distribution->preferences);
	if (distribution->era)
		measure_from_era(package, &list, distribution->era);
	if (package->kind == PACKAGE_GPU)
		weigh_gpu_builds(graph, &list, distribution);
	if (is_plain && (distribution->era || relax_policy->movable.count))
		demote_compiled_sources(&list);
	VEC_EACH(each, &list)
		each->is_last_resort |=
			(graph->problem->is_portable && package->kind == PACKAGE_PYTHON &&
			 each->candidate->python.interpreter) ||
			(prefers_wheels && !each->candidate->file.wheel) ||
			is_avoided(graph, package, each->version);
	VEC_SORT(&list, nearest_first);
	VEC_EACH(each, &list)
		VEC_PUSH(graph->arena, &order, each->index);
	solver_prefer(graph->solver, package->id, order);
}
