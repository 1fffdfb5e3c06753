/*
 * `python`: this machine's interpreters first, then each minor version that conda-forge supplies.
 * For a portable set it is the other way round.
 */
#include "formats/text/units.h"
#include "plan/packages/packages.h"

/* Stands for whichever patch release the channel has newest. */
#define NEWEST_PATCH ".99"

enum {
	/* Wheels, and so projects, take about this long to move to a new Python. */
	ADOPTION_SECONDS = 300 * 24 * 3600
};

static void add_candidate(struct graph *graph, struct candidates *list, const char *version,
			  const char *abi, const struct interpreter *interpreter)
{
	struct candidate candidate = {.python.interpreter = interpreter};
	struct version glibc;

	if (version_parse(graph->arena, version, &candidate.version, IGNORE_ERROR) < 0 ||
	    version_parse(graph->arena, graph->host->glibc ? graph->host->glibc : "2.999", &glibc,
			  IGNORE_ERROR) < 0)
		return;
	candidate.released = timestamp_parse(names_release_date(
		&graph->matrix->names, PYTHON, version_minor(graph->arena, version)));
	if (candidate.released)
		candidate.released += ADOPTION_SECONDS;
	candidate.python.target = (struct wheel_target){
		.python_major = (int)version_part(&candidate.version, 0),
		.python_minor = (int)version_part(&candidate.version, 1),
		.abi = abi,
		.machine = graph->host->machine,
		.glibc_major = (int)version_part(&glibc, 0),
		.glibc_minor = (int)version_part(&glibc, 1),
	};
	VEC_PUSH(graph->arena, list, candidate);
}

/* What --python may say in place of a path: "3", "3.9", "3.9.18" or "3.13t". */
struct wanted_version {
	const char *number; /* NULL for any */
	bool free_threaded, has_patch;
};

static bool parse_wanted(struct arena *arena, const char *text, struct wanted_version *out)
{
	const size_t length = strspn(text, "0123456789.");
	struct version version;

	out->number = arena_strndup(arena, text, length);
	out->free_threaded = text_equal(text + length, "t");
	if ((text[length] && !out->free_threaded) ||
	    version_parse(arena, out->number, &version, IGNORE_ERROR) < 0)
		return false;
	out->has_patch = version.release_count > 2;
	return true;
}

static bool is_wanted(struct arena *arena, const struct wanted_version *wanted, const char *version)
{
	return !wanted->number ||
	       version_in(version, arena_printf(arena, "==%s.*", wanted->number));
}

static void add_supplied(struct graph *graph, const struct wanted_version *wanted,
			 struct candidates *list)
{
	const struct python_minors *minors = &graph->matrix->pythons;
	struct arena *arena = graph->arena;

	for (size_t i = minors->count; i-- > 0;) {
		const char *minor = minors->items[i].version;
		const char *version = wanted->has_patch
					      ? wanted->number
					      : arena_printf(arena, "%s" NEWEST_PATCH, minor);
		const char *flags = wanted->free_threaded       ? "t"
				    : version_in(minor, "<3.8") ? "m"
								: "";

		if (is_wanted(arena, wanted, version) &&
		    text_equal(version_minor(arena, version), minor))
			add_candidate(graph, list, version,
				      arena_printf(arena, "cp%s%s",
						   text_replace(arena, minor, ".", ""), flags),
				      NULL);
	}
}

static void add_found(struct graph *graph, const struct wanted_version *wanted,
		      bool with_library_path, struct candidates *list)
{
	if (wanted->free_threaded)
		return;
	VEC_EACH(interpreter, interpreters_find(graph->catalog))
		if ((interpreter->library_path != NULL) == with_library_path &&
		    is_wanted(graph->arena, wanted, interpreter->version) &&
		    (interpreter->has_headers || !graph->problem->with_compilers))
			add_candidate(graph, list, interpreter->version, interpreter->abi,
				      interpreter);
}

static int add_named_interpreter(struct graph *graph, const char *name, struct candidates *list,
				 struct error *err)
{
	struct interpreter *interpreter = NEW(graph->arena, struct interpreter);

	if (interpreter_probe(graph->catalog, name, interpreter, err) < 0) {
		error_context(err, "--python");
		return error_advice(err, "Give a version such as 3.10, or an interpreter's path.");
	}
	add_candidate(graph, list, interpreter->version, interpreter->abi, interpreter);
	if (interpreter->has_headers || !graph->problem->with_compilers)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED,
		  "'%s' lacks its C headers (python3-dev), so nothing can be compiled for it",
		  name);
	return error_advice(err, "Give --python a version, and envd supplies one that has them.");
}

static int list_candidates(struct graph *graph, struct candidates *list, struct error *err)
{
	const char *asked = graph->problem->request->python;
	const bool is_stack = graph->problem->scope == SCOPE_STACK;
	const struct existing *existing = graph->problem->existing;
	struct wanted_version wanted = {0};

	if (existing) {
		add_candidate(graph, list, existing->python.version, existing->python.abi,
			      &existing->python);
		return 0;
	}
	if (strings_contain(&graph->problem->relaxed, PYTHON))
		asked = NULL;
	if (asked && !parse_wanted(graph->arena, asked, &wanted))
		return add_named_interpreter(graph, asked, list, err);
	if (!is_stack && !graph->problem->is_portable)
		add_found(graph, &wanted, false, list);
	if (is_stack || graph->catalog->settings->conda_channel.url)
		add_supplied(graph, &wanted, list);
	if (!is_stack && graph->problem->is_portable)
		add_found(graph, &wanted, false, list);
	/* An environment of one that needs $LD_LIBRARY_PATH stops working in the next shell. */
	if (!is_stack)
		add_found(graph, &wanted, true, list);
	if (list->count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED,
		  "this machine has no Python%s%s, and envd cannot supply it", asked ? " " : "",
		  asked ? asked : "");
	return error_advice(err, "%s",
			    graph->catalog->settings->conda_channel.url
				    ? "Choose another version, or give an interpreter's path."
				    : "Turn the conda channel on, or give an interpreter's path.");
}

/* An interpreter that comes without pip, as Debian's may, gets it from the index if it is there. */
static int add_pip(struct graph *graph, struct fact fact, struct error *err)
{
	struct distribution *pip = graph_distribution(graph, "pip");

	if (graph->problem->request->require_hashes && !pip->hashes.count)
		return 0;
	if (distribution_load(graph, pip, err) < 0)
		return -1;
	fact.text = pip->name;
	return pip->package->candidates.count
		       ? named_fact_add(graph, pip->name, (struct named_fact){.fact = fact}, err)
		       : 0;
}

static int expand_python(struct graph *graph, struct package *package, size_t index,
			 struct error *err)
{
	const struct candidate *candidate = &package->candidates.items[index];
	const struct interpreter *interpreter = candidate->python.interpreter;
	const char *abi = candidate->python.target.abi;
	const struct fact fact = {.subject = package,
				  .subjects = set_of_one(graph, package, index)};
	const char *spec;

	if (graph->problem->scope == SCOPE_STACK || graph->problem->existing)
		return 0;
	if (interpreter)
		return graph->problem->scope == SCOPE_BUILD ||
				       bundled_pip(graph->arena, interpreter->stdlib)
			       ? 0
			       : add_pip(graph, fact, err);
	spec = arena_printf(graph->arena, PYTHON " %s%s%s",
			    text_replace(graph->arena, candidate->version.text, NEWEST_PATCH, ".*"),
			    text_ends(abi, "t") ? " *_" : "", text_ends(abi, "t") ? abi : "");
	return conda_spec_add(graph, fact, spec, err);
}

static void prefer_locked(struct graph *graph, const struct package *package)
{
	const struct locked_package *locked = graph_locked(graph, PYTHON, LOCKED_NATIVE);
	struct bitset *same = set_of_none(graph, package);

	if (!locked)
		return;
	for (size_t i = 0; i < package->candidates.count; i++) {
		const struct candidate *candidate = &package->candidates.items[i];

		if (!candidate->python.interpreter !=
			    text_equal(locked->artifact.source, SOURCE_SYSTEM) &&
		    text_equal(version_minor(graph->arena, candidate->version.text),
			       graph->problem->locked->python)) {
			if (text_equal(candidate->version.text, locked->version)) {
				same = set_of_one(graph, package, i);
				break;
			}
			bitset_add(same, i);
		}
	}
	/* The lock may come from a machine that had an interpreter which this one lacks. */
	if (bitset_is_empty(same))
		same = pythons_supplied(graph, graph->problem->locked->python);
	graph_prefer(graph, package, same, true);
}

static void anchor_at_asked(struct graph *graph)
{
	const struct request *request = graph->problem->request;
	const char *range = request->python
				    ? arena_printf(graph->arena, "==%s.*",
						   version_minor(graph->arena, request->python))
				    : request->python_range;
	struct specifiers anchor;

	if (specifiers_parse(graph->arena, range, PARSE_LENIENT, &anchor, IGNORE_ERROR) == 0)
		VEC_PUSH(graph->arena, &graph_distribution(graph, PYTHON)->anchors, anchor);
}

static int keep_to_range(struct graph *graph, const struct request *request, struct error *err)
{
	const struct bitset *allowed = pythons_in_range(graph, request->python_range);

	graph_add_fact(graph, (struct fact){.kind = FACT_NEEDS,
					    .target = graph->python,
					    .allowed = allowed,
					    .text = arena_printf(graph->arena, "Python%s",
								 request->python_range),
					    .cause = CAUSE_PYTHON_UNSUPPORTED});
	if (!bitset_is_empty(allowed))
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED, "the project needs Python%s, %s%s",
		  request->python_range,
		  request->python ? "which rules out Python "
				  : "which this machine lacks and envd cannot supply",
		  request->python ? request->python : "");
	return error_advice(err, "Name a version or an interpreter that fits with --python.");
}

int python_load(struct graph *graph, struct error *err)
{
	struct package package = {
		.kind = PACKAGE_PYTHON, .name = "Python", .expand = expand_python};
	const struct distribution *distribution = graph_distribution(graph, PYTHON);
	const bool is_relaxed = strings_contain(&graph->problem->relaxed, PYTHON);

	if (list_candidates(graph, &package.candidates, err) < 0)
		return -1;
	graph->python = graph_add_package(graph, package,
					  distribution->preferences.count || distribution->era
						  ? ORDER_ANCHORED_PYTHON
						  : ORDER_PYTHON);
	graph_link(graph, NULL, NULL, graph->python, set_of_all(graph, graph->python));
	prefer_locked(graph, graph->python);
	if (is_relaxed)
		anchor_at_asked(graph);
	rank_candidates(graph, graph->python, distribution);
	if (!is_relaxed && graph->problem->request->python_range)
		return keep_to_range(graph, graph->problem->request, err);
	return 0;
}

const struct bitset *pythons_in_range(struct graph *graph, const char *range)
{
	struct bitset *set = map_get(&graph->python_ranges, range ? range : "");
	struct specifiers specifiers = {0};

	if (set)
		return set;
	if (range &&
	    specifiers_parse(graph->arena, range, PARSE_LENIENT, &specifiers, IGNORE_ERROR) < 0)
		specifiers = (struct specifiers){0};
	set = SET_WHERE(graph, graph->python, each, specifiers_match(&specifiers, &each->version));
	map_put(graph->arena, &graph->python_ranges, range ? range : "", set);
	return set;
}

struct bitset *pythons_for_marker(struct graph *graph, const struct marker *marker,
				  const char *extra)
{
	const struct candidates *pythons = &graph->python->candidates;
	struct bitset *set = set_of_none(graph, graph->python);
	bool holds = false;

	for (size_t i = 0; i < pythons->count; i++) {
		if (i == 0 || marker_mentions_python(marker)) {
			const struct marker_environment environment = marker_environment(
				pythons->items[i].version.text, graph->host->machine, extra);

			holds = marker_evaluate(marker, &environment);
		}
		if (holds)
			bitset_add(set, i);
	}
	return set;
}

struct bitset *pythons_supplied(struct graph *graph, const char *minor)
{
	return SET_WHERE(
		graph, graph->python, each,
		!each->python.interpreter &&
			(!minor ||
			 text_equal(version_minor(graph->arena, each->version.text), minor)));
}

void python_restrict(struct graph *graph, const struct package *package,
		     const struct bitset *subjects, const struct bitset *pythons)
{
	if (!bitset_is_subset(pythons_in_range(graph, NULL), pythons))
		graph_add_fact(graph, (struct fact){.kind = FACT_PYTHON,
						    .subject = package,
						    .subjects = subjects,
						    .target = graph->python,
						    .allowed = pythons,
						    .cause = CAUSE_PYTHON_UNSUPPORTED});
}
