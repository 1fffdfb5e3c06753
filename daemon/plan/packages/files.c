/*
 * A distribution's wheels and sdists. For each version and each Python there is one best file; the
 * candidates are those files, so the solver chooses among versions and never among tags.
 */
#include "base/file.h"
#include "db/recipe.h"
#include "formats/text/units.h"
#include "plan/packages/packages.h"
#include "sources/known_metadata.h"
#include "sources/locate.h"
#include "sources/wheel_faults.h"

/* What follows from a wheel's tags. Thousands of files share a few of these. */
struct tag_fit {
	bool fits_machine;
	int glibc_major, glibc_minor;
	int ranks[]; /* for each Python, as wheel_rank() gives them */
};

/* The best file of one version for one Python, so far. */
struct best_file {
	const struct offer *offer;
	int64_t rank;
};

struct selection {
	struct graph *graph;
	const struct distribution *distribution;
	const struct locked_package *locked;
	bool takes_wheels, takes_sources;
	const char *foreign; /* what is wrong with a wheel for another system */
	bool seen_wheel;     /* for this version or a newer one */
	int64_t released;    /* when this version's first file was uploaded; 0 without an era */
	bool has_compiled_wheels;     /* this version has, for whichever Python */
	struct best_file *best_files; /* for each Python */
	struct pending_candidates selected;
};

static bool names_cover(const struct strings *names, const char *name)
{
	return strings_contain(names, name) || strings_contain(names, ":all:");
}

bool has_failed_to_build(const struct graph *graph, const char *name, const struct version *version)
{
	VEC_EACH(entry, &graph->problem->relax_policy.unbuildable)
		if (text_equal(*entry, name) ||
		    (text_starts(*entry, name) && (*entry)[strlen(name)] == '<' &&
		     version_in(version->text, *entry + strlen(name))))
			return true;
	return false;
}

static bool is_locked(const struct selection *selection, const struct offer *offer)
{
	return selection->locked &&
	       text_equal(selection->locked->artifact.path, offer->artifact.path);
}

/* NULL for an sdist. */
static const struct tag_fit *fit_of(struct graph *graph, const struct offer *offer)
{
	const struct candidates *pythons = &graph->python->candidates;
	const struct wheel_kind *wheel = offer->wheel;
	const char *tags = offer->listed->filename;
	struct tag_fit *fit;

	if (!wheel)
		return NULL;
	/* In a wheel's file name, the tags follow the name and the version. */
	tags = strchr(strchr(tags, '-') + 1, '-');
	fit = map_get(&graph->tag_fits, tags);
	if (fit)
		return fit;
	fit = arena_alloc(graph->arena, 1, sizeof(*fit) + pythons->count * sizeof(fit->ranks[0]));
	fit->fits_machine = wheel_platform_fits(&wheel->tags, graph->host->machine,
						&fit->glibc_major, &fit->glibc_minor);
	for (size_t i = 0; i < pythons->count; i++)
		fit->ranks[i] = wheel_rank(&wheel->tags, &pythons->items[i].python.target);
	map_put(graph->arena, &graph->tag_fits, tags, fit);
	return fit;
}

/* Why no Python could use this file, or NULL. */
static const char *find_problem(const struct selection *selection, const struct offer *offer,
				const struct tag_fit *fit, enum cause *cause)
{
	const struct distribution *distribution = selection->distribution;
	const struct wheel_target *target =
		&selection->graph->python->candidates.items[0].python.target;
	struct arena *arena = selection->graph->arena;
	const int major = fit ? fit->glibc_major : 0, minor = fit ? fit->glibc_minor : 0;

	*cause = CAUSE_NOT_FOUND;
	if (fit && !fit->fits_machine)
		return selection->foreign;
	if (offer->wheel ? !selection->takes_wheels : !selection->takes_sources)
		return offer->wheel ? "has no source, and --no-binary rules its wheels out"
				    : MAY_NOT_BUILD;
	if (!offer->wheel &&
	    has_failed_to_build(selection->graph, distribution->name, &offer->version))
		return FAILED_TO_BUILD;
	if (offer->listed->yanked && !is_locked(selection, offer) &&
	    !distribution_is_pinned(distribution, &offer->version))
		return "was yanked, and is only taken when pinned with ==";
	if (!distribution->location && selection->graph->problem->request->exclude_newer &&
	    is_too_new(selection->graph, timestamp_parse(offer->listed->upload_time),
		       offer->artifact.source))
		return TOO_NEW;
	*cause = CAUSE_GLIBC_TOO_OLD;
	if (major > target->glibc_major ||
	    (major == target->glibc_major && minor > target->glibc_minor))
		return arena_printf(arena, "needs glibc %d.%d, and the host has %d.%d", major,
				    minor, target->glibc_major, target->glibc_minor);
	*cause = CAUSE_EXTENSION_ARCH;
	if (text_equal(offer->artifact.source, SOURCE_PREBUILT) &&
	    wheel_gap_recall(selection->graph->catalog, &offer->artifact, selection->graph->host))
		return "has a prebuilt wheel for this torch, which has no code for one of the GPUs";
	*cause = CAUSE_HASH_MISMATCH;
	if (distribution->hashes.count && offer->artifact.sha256 &&
	    !strings_contain(&distribution->hashes, offer->artifact.sha256))
		return "has no file with one of the hashes that you gave";
	return NULL;
}

/* Lower is better. The locked file leads, and any wheel beats an sdist. */
static int64_t rank_of(const struct selection *selection, const struct offer *offer,
		       int64_t by_tags)
{
	if (is_locked(selection, offer))
		return !text_equal(offer->artifact.source, selection->locked->artifact.source);
	return 2 + (offer->listed->yanked ? by_tags + INT32_MAX : by_tags);
}

/* Picks the file for each Python that it suits better than the files before it. */
static void consider(struct selection *selection, const struct offer *offer,
		     const struct tag_fit *fit)
{
	const struct bitset *pythons =
		pythons_in_range(selection->graph, offer->listed->requires_python);

	BITSET_EACH(python, pythons) {
		const int by_tags = fit ? fit->ranks[python] : INT32_MAX;
		struct best_file *best = &selection->best_files[python];
		int64_t rank;

		if (by_tags < 0)
			continue;
		rank = rank_of(selection, offer, by_tags);
		if (!best->offer || rank < best->rank ||
		    (rank == best->rank && offer->wheel && best->offer->wheel &&
		     wheel_build_compare(offer->wheel->build, best->offer->wheel->build) > 0))
			*best = (struct best_file){offer, rank};
	}
}

static bool is_withheld(const struct selection *selection, const struct offer *sdist,
			bool has_wheel)
{
	const enum source_policy policy = selection->graph->source_policy;

	if (is_locked(selection, sdist) && selection->locked->build)
		return false;
	/* An old release seldom compiles for a Python that its authors made no wheel for. */
	if (policy == SOURCES_ALL)
		return selection->has_compiled_wheels &&
		       strings_contain(&selection->graph->problem->relax_policy.movable,
				       selection->distribution->name);
	/* With an era, the ranking already puts the sources of compiled packages last. */
	return has_wheel || (policy == SOURCES_NEWER_THAN_WHEELS && selection->seen_wheel &&
			     !selection->distribution->era &&
			     !distribution_is_pinned(selection->distribution, &sdist->version));
}

static void add_pending(struct selection *selection, struct offer *offer,
			const struct bitset *pythons, bool has_wheel)
{
	struct arena *arena = selection->graph->arena;
	struct pending_candidate pending = {.candidate = {offer->version, selection->released},
					    .pythons = pythons};

	/* The locked hash still applies, so a changed file is an error and not a new choice. */
	if (is_locked(selection, offer) && !selection->distribution->location &&
	    !selection->distribution->hashes.count && selection->locked->artifact.sha256)
		offer->artifact.sha256 = selection->locked->artifact.sha256;
	if (offer->wheel) {
		pending.candidate.file.wheel = offer;
	} else {
		pending.candidate.file.source = NEW(arena, struct source_code);
		pending.candidate.file.source->artifact = offer->artifact;
		pending.candidate.file.source->yanked = offer->listed->yanked;
		pending.candidate.file.source->has_compiled_wheels = selection->has_compiled_wheels;
		pending.withheld = is_withheld(selection, offer, has_wheel);
	}
	VEC_PUSH(arena, &selection->selected, pending);
}

/* NULL when no Python has picked the file. */
static const struct bitset *served_by(const struct selection *selection, const struct offer *offer)
{
	struct graph *graph = selection->graph;
	struct bitset *served = NULL;

	for (size_t python = 0; python < graph->python->candidates.count; python++) {
		if (selection->best_files[python].offer != offer)
			continue;
		served = served ? served : set_of_none(graph, graph->python);
		bitset_add(served, python);
	}
	return served;
}

static int64_t first_upload(const struct offer *offers, size_t count)
{
	int64_t first = 0;

	for (size_t i = 0; i < count; i++) {
		const int64_t uploaded = timestamp_parse(offers[i].listed->upload_time);

		if (uploaded && (!first || uploaded < first))
			first = uploaded;
	}
	return first;
}

static void select_version(struct selection *selection, struct offer *offers, size_t count)
{
	struct graph *graph = selection->graph;
	const size_t pythons = graph->python->candidates.count, before = selection->selected.count;
	struct pending_candidate refused = {.candidate.version = offers->version};
	bool any_usable = false, has_wheel = false;

	if (graph->problem->request->era || graph->problem->request->dates.count)
		refused.candidate.released = selection->released = first_upload(offers, count);
	selection->has_compiled_wheels = false;
	memset(selection->best_files, 0, pythons * sizeof(*selection->best_files));
	for (size_t i = 0; i < count; i++) {
		const struct tag_fit *fit = fit_of(graph, &offers[i]);
		enum cause cause;
		const char *problem = find_problem(selection, &offers[i], fit, &cause);

		if (!problem) {
			consider(selection, &offers[i], fit);
			any_usable = true;
			selection->has_compiled_wheels |= offer_is_compiled(&offers[i]);
		} else if (!refused.problem || refused.problem == selection->foreign) {
			refused.problem = problem;
			refused.cause = cause;
		}
	}
	for (size_t python = 0; python < pythons; python++)
		has_wheel |= selection->best_files[python].offer &&
			     selection->best_files[python].offer->wheel;
	selection->seen_wheel |= has_wheel;
	for (size_t i = 0; i < count; i++) {
		const struct bitset *served = served_by(selection, &offers[i]);

		if (served)
			add_pending(selection, &offers[i], served, has_wheel);
	}
	if (selection->selected.count > before)
		return;
	/* A version with nothing to install stays in the list, so that a refusal can say why. */
	if (any_usable)
		refused = (struct pending_candidate){.candidate = refused.candidate,
						     .pythons = set_of_none(graph, graph->python)};
	VEC_PUSH(graph->arena, &selection->selected, refused);
}

static void select_versions(struct selection *selection, const struct offers *offers)
{
	const bool together = selection->graph->problem->request->pre;
	bool any_late = false;

	/* Without --pre, prereleases come after every stable version. */
	for (int late = 0; late <= any_late; late++) {
		for (size_t from = 0, to = 0; from < offers->count; from = to) {
			const struct version *version = &offers->items[from].version;
			const bool is_late = !together && version_is_prerelease(version);

			while (to < offers->count &&
			       version_compare(version, &offers->items[to].version) == 0)
				to++;
			any_late |= is_late;
			if (late == is_late)
				select_version(selection, &offers->items[from], to - from);
		}
	}
}

static bool has_same_facts(const struct pending_candidate *a, const struct pending_candidate *b)
{
	return text_equal(a->problem, b->problem) &&
	       (a->problem || (bitset_is_subset(a->pythons, b->pythons) &&
			       bitset_is_subset(b->pythons, a->pythons)));
}

/*
 * Adds one fact for all the candidates that it is true of, so that the solver can rule them out in
 * one step.
 */
static void add_pending_facts(struct graph *graph, const struct pending_candidates *list,
			      const struct package *package)
{
	const size_t count = list->count;
	struct bitset *told = set_of_none(graph, package), *withheld = set_of_none(graph, package);

	for (size_t first = 0; first < count; first++) {
		const struct pending_candidate *pending = &list->items[first];
		struct bitset *alike;

		if (pending->withheld)
			bitset_add(withheld, first);
		if (bitset_has(told, first))
			continue;
		alike = set_of_none(graph, package);
		for (size_t i = first; i < count; i++)
			if (!bitset_has(told, i) && has_same_facts(pending, &list->items[i]))
				bitset_add(alike, i);
		told = bitset_or(graph->arena, told, alike);
		if (pending->problem)
			graph_rule_out(graph, package, alike, pending->cause, pending->problem);
		else
			python_restrict(graph, package, alike, pending->pythons);
	}
	graph_add_fact(graph,
		       (struct fact){.kind = FACT_WITHHELD,
				     .subject = package,
				     .subjects = withheld,
				     .text = "has wheels only for other versions of Python"});
	graph_prefer_locked_version(graph, package);
}

/* Where the index gives no hash, the user's hashes can be checked only by fetching the file. */
static int check_given_hashes(struct graph *graph, const struct package *package,
			      struct artifact *artifact, struct error *err)
{
	const struct strings *hashes = &graph_distribution(graph, package->name)->hashes;
	const struct store_entry *entry;

	if (!hashes->count || !artifact->source || artifact->sha256)
		return 0;
	if (artifact_fetch(graph->catalog, artifact, &entry, err) < 0)
		return -1;
	if (strings_contain(hashes, artifact->sha256))
		return 0;
	error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
		  "'%s' has the hash %s, which is not one that you gave", path_name(artifact->path),
		  artifact->sha256);
	return error_advice(err, "Check the hashes in your file, and the source that served it.");
}

/* A release's wheel lacks the same requirements as its sdist. */
static int add_recipe_requirements(struct graph *graph, const struct package *package, size_t index,
				   struct error *err)
{
	const cJSON *recipe = matrix_find_recipe(graph->matrix, package->name);
	const cJSON *row =
		recipe_index_source(recipe, package->candidates.items[index].version.text);

	return row ? recipe_add_requirements(graph, package, index, recipe, row, err) : 0;
}

static int expand_file(struct graph *graph, struct package *package, size_t index,
		       struct error *err)
{
	struct candidate *candidate = &package->candidates.items[index];
	struct offer *wheel = candidate->file.wheel;
	struct metadata metadata;

	if (candidate->file.prebuilt)
		return prebuilt_expand(graph, package, index, err);
	if (check_given_hashes(graph, package,
			       wheel ? &wheel->artifact : &candidate->file.source->artifact,
			       err) < 0)
		return -1;
	if (!wheel)
		return source_expand(graph, package, index, err);
	if (gpu_wheels_rule_out_read(graph, package, index))
		return 0;
	if (!metadata_recall(graph->catalog, &wheel->artifact, NULL, &metadata)) {
		prefetch_metadata(graph, package, index);
		if (wheel_metadata(graph->catalog, wheel, &metadata, err) < 0)
			return rule_out_if_malformed(graph, package, index, err);
	}
	if (wheel_add_known_limits(graph, package, index, err) < 0 ||
	    add_recipe_requirements(graph, package, index, err) < 0)
		return -1;
	return metadata_add(graph, package, index, &metadata, err);
}

int rule_out_if_malformed(struct graph *graph, const struct package *package, size_t index,
			  struct error *err)
{
	if (err->status != STATUS_USAGE)
		return -1;
	graph_rule_out(graph, package, set_of_one(graph, package, index), CAUSE_NONE,
		       arena_printf(graph->arena, "cannot be used: %s", err->message));
	return 0;
}

struct pending_candidates files_select(struct graph *graph, const struct distribution *distribution,
				       struct offers offers)
{
	const char *name = distribution->name;
	struct selection selection = {
		.graph = graph,
		.distribution = distribution,
		.locked = graph_locked(graph, name, LOCKED_PYTHON),
		.takes_wheels = distribution->location || takes_wheels(graph, name),
		.takes_sources = may_build(graph, name),
		.foreign = arena_printf(graph->arena, "has no file for Linux on %s",
					graph->host->machine),
		.best_files =
			NEW_ARRAY(graph->arena, struct best_file, graph->python->candidates.count),
	};

	offers_sort(&offers);
	select_versions(&selection, &offers);
	return selection.selected;
}

struct package *files_add(struct graph *graph, const char *name,
			  const struct pending_candidates *list, int order)
{
	struct package package = {.kind = PACKAGE_FILES, .name = name, .expand = expand_file};
	struct package *added;

	package.candidates.items = NEW_ARRAY(graph->arena, struct candidate, list->count);
	package.candidates.capacity = list->count;
	VEC_EACH(pending, list)
		VEC_PUSH(graph->arena, &package.candidates, pending->candidate);
	added = graph_add_package(graph, package, order);
	add_pending_facts(graph, list, added);
	return added;
}

struct package *files_package(struct graph *graph, struct distribution *distribution,
			      struct offers offers, int order)
{
	const struct pending_candidates list = files_select(graph, distribution, offers);

	return files_add(graph, distribution->name, &list, order);
}

bool takes_wheels(const struct graph *graph, const char *name)
{
	const struct request *request = graph->problem->request;

	return !names_cover(&request->no_binary, name) ||
	       strings_contain(&request->only_binary, name);
}

bool may_build(const struct graph *graph, const char *name)
{
	const struct request *request = graph->problem->request;

	return graph->problem->scope != SCOPE_BUILD && (!names_cover(&request->only_binary, name) ||
							strings_contain(&request->no_binary, name));
}
