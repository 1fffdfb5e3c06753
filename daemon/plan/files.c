/*
 * A distribution's wheels and sdists. For each version and each Python there is one best file; the
 * candidates are those files, so the solver chooses among versions and never among tags.
 */
#include "base/file.h"
#include "formats/text/timestamp.h"
#include "plan/packages.h"
#include "sources/known_metadata.h"
#include "sources/locate.h"
#include "sources/wheel_code.h"

/* What follows from a wheel's tags. Thousands of files share a few of these. */
struct tag_fit {
	bool fits_machine;
	int glibc_major, glibc_minor;
	int ranks[]; /* for each Python, as wheel_rank() gives them */
};

/* The best file of one version for one Python, so far. */
struct pick {
	const struct offer *offer;
	int64_t rank;
};

struct drafting {
	struct graph *graph;
	const struct distribution *distribution;
	const struct locked_package *locked;
	bool takes_wheels, takes_sources;
	const char *foreign; /* what is wrong with a wheel for another system */
	bool seen_wheel;     /* for this version or a newer one */
	int64_t released;    /* when this version's first file was uploaded; 0 without an era */
	bool has_compiled_wheels; /* this version has, for whichever Python */
	struct pick *picks;       /* for each Python */
	struct drafts drafts;
};

static bool names_cover(const struct strings *names, const char *name)
{
	return strings_contain(names, name) || strings_contain(names, ":all:");
}

bool has_failed_to_build(const struct graph *graph, const char *name, const struct version *version)
{
	VEC_EACH(entry, &graph->problem->leeway.unbuildable)
		if (text_equal(*entry, name) ||
		    (text_starts(*entry, name) && (*entry)[strlen(name)] == '<' &&
		     version_in(version->text, *entry + strlen(name))))
			return true;
	return false;
}

static bool is_locked(const struct drafting *drafting, const struct offer *offer)
{
	return drafting->locked &&
	       text_equal(drafting->locked->artifact.path, offer->artifact.path);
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
	/* They follow the name and the version. */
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
static const char *find_problem(const struct drafting *drafting, const struct offer *offer,
				const struct tag_fit *fit, enum cause *cause)
{
	const struct distribution *distribution = drafting->distribution;
	const struct wheel_target *target =
		&drafting->graph->python->candidates.items[0].python.target;
	struct arena *arena = drafting->graph->arena;
	const int major = fit ? fit->glibc_major : 0, minor = fit ? fit->glibc_minor : 0;

	*cause = CAUSE_NOT_FOUND;
	if (fit && !fit->fits_machine)
		return drafting->foreign;
	if (offer->wheel ? !drafting->takes_wheels : !drafting->takes_sources)
		return offer->wheel ? "has no source, and --no-binary rules its wheels out"
				    : "has no wheel that fits, and may not be built from source";
	if (!offer->wheel &&
	    has_failed_to_build(drafting->graph, distribution->name, &offer->version))
		return FAILED_TO_BUILD;
	if (offer->listed->yanked && !is_locked(drafting, offer) &&
	    !distribution_is_pinned(distribution, &offer->version))
		return "was yanked, and is only taken when pinned with ==";
	if (!distribution->location && drafting->graph->problem->request->exclude_newer &&
	    is_too_new(drafting->graph, timestamp_parse(offer->listed->upload_time),
		       offer->artifact.source))
		return TOO_NEW;
	*cause = CAUSE_GLIBC_TOO_OLD;
	if (major > target->glibc_major ||
	    (major == target->glibc_major && minor > target->glibc_minor))
		return arena_printf(arena, "needs glibc %d.%d, and the host has %d.%d", major,
				    minor, target->glibc_major, target->glibc_minor);
	*cause = CAUSE_EXTENSION_ARCH;
	if (text_equal(offer->artifact.source, SOURCE_PREBUILT) &&
	    wheel_gap_recall(drafting->graph->catalog, &offer->artifact, drafting->graph->host))
		return "has a prebuilt wheel for this torch, which has no code for one of the GPUs";
	*cause = CAUSE_HASH_MISMATCH;
	if (distribution->hashes.count && offer->artifact.sha256 &&
	    !strings_contain(&distribution->hashes, offer->artifact.sha256))
		return "has no file with one of the hashes that you gave";
	return NULL;
}

/* Lower is better. The locked file leads, and any wheel beats an sdist. */
static int64_t rank_of(const struct drafting *drafting, const struct offer *offer, int64_t by_tags)
{
	if (is_locked(drafting, offer))
		return !text_equal(offer->artifact.source, drafting->locked->artifact.source);
	return 2 + (offer->listed->yanked ? by_tags + INT32_MAX : by_tags);
}

/* Picks the file for each Python that it suits better than the files before it. */
static void consider(struct drafting *drafting, const struct offer *offer,
		     const struct tag_fit *fit)
{
	const struct bitset *pythons =
		pythons_in_range(drafting->graph, offer->listed->requires_python);

	BITSET_EACH(python, pythons) {
		const int by_tags = fit ? fit->ranks[python] : INT32_MAX;
		struct pick *best = &drafting->picks[python];
		int64_t rank;

		if (by_tags < 0)
			continue;
		rank = rank_of(drafting, offer, by_tags);
		if (!best->offer || rank < best->rank ||
		    (rank == best->rank && offer->wheel && best->offer->wheel &&
		     wheel_build_compare(offer->wheel->build, best->offer->wheel->build) > 0))
			*best = (struct pick){offer, rank};
	}
}

static bool is_withheld(const struct drafting *drafting, const struct offer *sdist, bool has_wheel)
{
	const enum source_policy policy = drafting->graph->source_policy;

	if (is_locked(drafting, sdist) && drafting->locked->build)
		return false;
	/* An old release seldom compiles for a Python that its authors made no wheel for. */
	if (policy == SOURCES_ALL)
		return drafting->has_compiled_wheels &&
		       strings_contain(&drafting->graph->problem->leeway.movable,
				       drafting->distribution->name);
	/* With an era, the ranking already puts the sources of compiled packages last. */
	return has_wheel || (policy == SOURCES_NEWER_THAN_WHEELS && drafting->seen_wheel &&
			     !drafting->distribution->era &&
			     !distribution_is_pinned(drafting->distribution, &sdist->version));
}

static void add_draft(struct drafting *drafting, struct offer *offer, const struct bitset *pythons,
		      bool has_wheel)
{
	struct arena *arena = drafting->graph->arena;
	struct draft draft = {.candidate = {offer->version, drafting->released},
			      .pythons = pythons};

	/* Other bytes under a locked name are an error, not a new choice. */
	if (is_locked(drafting, offer) && !drafting->distribution->location &&
	    !drafting->distribution->hashes.count && drafting->locked->artifact.sha256)
		offer->artifact.sha256 = drafting->locked->artifact.sha256;
	if (offer->wheel) {
		draft.candidate.file.wheel = offer;
	} else {
		draft.candidate.file.source = NEW(arena, struct source_code);
		draft.candidate.file.source->artifact = offer->artifact;
		draft.candidate.file.source->yanked = offer->listed->yanked;
		draft.candidate.file.source->has_compiled_wheels = drafting->has_compiled_wheels;
		draft.withheld = is_withheld(drafting, offer, has_wheel);
	}
	VEC_PUSH(arena, &drafting->drafts, draft);
}

/* NULL when no Python has picked the file. */
static const struct bitset *served_by(const struct drafting *drafting, const struct offer *offer)
{
	struct graph *graph = drafting->graph;
	struct bitset *served = NULL;

	for (size_t python = 0; python < graph->python->candidates.count; python++) {
		if (drafting->picks[python].offer != offer)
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

static void draft_version(struct drafting *drafting, struct offer *offers, size_t count)
{
	struct graph *graph = drafting->graph;
	const size_t pythons = graph->python->candidates.count, before = drafting->drafts.count;
	struct draft refused = {.candidate.version = offers->version};
	bool any_usable = false, has_wheel = false;

	if (graph->problem->request->era || graph->problem->request->dates.count)
		refused.candidate.released = drafting->released = first_upload(offers, count);
	drafting->has_compiled_wheels = false;
	memset(drafting->picks, 0, pythons * sizeof(*drafting->picks));
	for (size_t i = 0; i < count; i++) {
		const struct tag_fit *fit = fit_of(graph, &offers[i]);
		enum cause cause;
		const char *problem = find_problem(drafting, &offers[i], fit, &cause);

		if (!problem) {
			consider(drafting, &offers[i], fit);
			any_usable = true;
			drafting->has_compiled_wheels |= offer_is_compiled(&offers[i]);
		} else if (!refused.problem || refused.problem == drafting->foreign) {
			refused.problem = problem;
			refused.cause = cause;
		}
	}
	for (size_t python = 0; python < pythons; python++)
		has_wheel |= drafting->picks[python].offer && drafting->picks[python].offer->wheel;
	drafting->seen_wheel |= has_wheel;
	for (size_t i = 0; i < count; i++) {
		const struct bitset *served = served_by(drafting, &offers[i]);

		if (served)
			add_draft(drafting, &offers[i], served, has_wheel);
	}
	if (drafting->drafts.count > before)
		return;
	/* A version with nothing to install stays in the list, so that a refusal can say why. */
	if (any_usable)
		refused = (struct draft){.candidate = refused.candidate,
					 .pythons = set_of_none(graph, graph->python)};
	VEC_PUSH(graph->arena, &drafting->drafts, refused);
}

static void draft_versions(struct drafting *drafting, const struct offers *offers)
{
	const bool together = drafting->graph->problem->request->pre;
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
				draft_version(drafting, &offers->items[from], to - from);
		}
	}
}

static bool same_terms(const struct draft *a, const struct draft *b)
{
	return text_equal(a->problem, b->problem) &&
	       (a->problem || (bitset_is_subset(a->pythons, b->pythons) &&
			       bitset_is_subset(b->pythons, a->pythons)));
}

/*
 * One fact for all the candidates that it is true of, so that the solver passes them in one step.
 */
static void add_draft_facts(struct graph *graph, const struct drafts *list,
			    const struct package *package)
{
	const struct locked_package *before = graph_locked(graph, package->name, LOCKED_PYTHON);
	const struct draft *drafts = list->items;
	const size_t count = list->count;
	struct bitset *told = set_of_none(graph, package), *withheld = set_of_none(graph, package);
	struct bitset *locked = set_of_none(graph, package);

	for (size_t first = 0; first < count; first++) {
		const struct draft *draft = &drafts[first];
		struct bitset *alike;

		if (draft->withheld)
			bitset_add(withheld, first);
		if (before && text_equal(before->version, draft->candidate.version.text))
			bitset_add(locked, first);
		if (bitset_has(told, first))
			continue;
		alike = set_of_none(graph, package);
		for (size_t i = first; i < count; i++)
			if (!bitset_has(told, i) && same_terms(draft, &drafts[i]))
				bitset_add(alike, i);
		told = bitset_or(graph->arena, told, alike);
		if (draft->problem)
			graph_rule_out(graph, package, alike, draft->cause, draft->problem);
		else
			python_restrict(graph, package, alike, draft->pythons);
	}
	graph_add_fact(graph,
		       (struct fact){.kind = FACT_WITHHELD,
				     .subject = package,
				     .subjects = withheld,
				     .text = "has wheels only for other versions of Python"});
	graph_prefer(graph, package, locked, false);
}

/*
 * A hash that the user gave for a file that its index gives none for can only be checked by
 * fetching.
 */
static int check_given_hashes(struct graph *graph, const struct package *package,
			      struct artifact *artifact, struct error *err)
{
	const struct strings *hashes = &graph_distribution(graph, package->name)->hashes;
	const struct store_entry *entry;

	if (!hashes->count || artifact->sha256)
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

static int expand_file(struct graph *graph, struct package *package, size_t index,
		       struct error *err)
{
	struct candidate *candidate = &package->candidates.items[index];
	struct offer *wheel = candidate->file.wheel;
	struct metadata metadata;

	if (candidate->file.prebuilt)
		return prebuilt_expand(graph, package, index, err);
	if (!wheel && !candidate->file.source->artifact.source)
		return source_expand(graph, package, index, err);
	if (check_given_hashes(graph, package,
			       wheel ? &wheel->artifact : &candidate->file.source->artifact,
			       err) < 0)
		return -1;
	if (!wheel)
		return source_expand(graph, package, index, err);
	if (!metadata_recall(graph->catalog, &wheel->artifact, NULL, &metadata)) {
		look_ahead(graph, package, index);
		if (wheel_metadata(graph->catalog, wheel, &metadata, err) < 0)
			return rule_out_if_malformed(graph, package, index, err);
	}
	if (prebuilt_recognise(graph, package, index, err) < 0)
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

struct drafts files_draft(struct graph *graph, const struct distribution *distribution,
			  struct offers offers)
{
	const char *name = distribution->name;
	struct drafting drafting = {
		.graph = graph,
		.distribution = distribution,
		.locked = graph_locked(graph, name, LOCKED_PYTHON),
		.takes_wheels = distribution->location || takes_wheels(graph, name),
		.takes_sources = may_build(graph, name),
		.foreign = arena_printf(graph->arena, "has no file for Linux on %s",
					graph->host->machine),
		.picks = NEW_ARRAY(graph->arena, struct pick, graph->python->candidates.count),
	};

	offers_sort(&offers);
	draft_versions(&drafting, &offers);
	return drafting.drafts;
}

struct package *files_add(struct graph *graph, const char *name, const struct drafts *drafts,
			  int order)
{
	struct package package = {.kind = PACKAGE_FILES, .name = name, .expand = expand_file};
	struct package *added;

	package.candidates.items = NEW_ARRAY(graph->arena, struct candidate, drafts->count);
	package.candidates.capacity = drafts->count;
	VEC_EACH(draft, drafts)
		VEC_PUSH(graph->arena, &package.candidates, draft->candidate);
	added = graph_add_package(graph, package, order);
	add_draft_facts(graph, drafts, added);
	return added;
}

struct package *files_package(struct graph *graph, struct distribution *distribution,
			      struct offers offers, int order)
{
	const struct drafts drafts = files_draft(graph, distribution, offers);

	return files_add(graph, distribution->name, &drafts, order);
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
