/*
 * Why there is no set. The proof's facts are told plainly, one sentence for all that are about the
 * same two packages; how the solver chained them is left out, since it is longer and adds little.
 */
#include "plan/solve.h"

#define PROJECT_NEEDS "The project needs"
#define NO_SET "no set of versions satisfies the request"

enum {
	MOST_SENTENCES = 8,
	MOST_LISTED = 3,
};

/* Facts that differ only in versions. */
struct statement {
	const struct fact *first;
	struct strings subjects, allowed, texts; /* versions, versions, requirements */
	const struct bitset *candidates;         /* those of the first fact's subject */
};

struct statements VEC(struct statement);

static void add_versions(struct graph *graph, const struct package *package,
			 const struct bitset *which, struct strings *out)
{
	BITSET_EACH(i, which) {
		const char *text = package->candidates.items[i].version.text;

		if (package->kind == PACKAGE_PYTHON)
			text = text_equal(text, graph->problem->request->python)
				       ? text
				       : version_minor(graph->arena, text);
		else if (package->kind == PACKAGE_GPU || package->kind == PACKAGE_COMPANION)
			text = version_without_label(graph->arena, text);
		strings_add_once(graph->arena, out, text);
	}
}

static const char *in_words(struct graph *graph, struct strings versions, const char *conjunction)
{
	return versions_in_words(graph->arena, &versions, MOST_LISTED, conjunction);
}

static const char *all_versions(struct graph *graph, const struct package *package,
				const char *conjunction)
{
	struct strings versions = {0};

	add_versions(graph, package, set_of_all(graph, package), &versions);
	return in_words(graph, versions, conjunction);
}

static bool same_topic(const struct fact *a, const struct fact *b)
{
	return a->kind == b->kind && a->only_constrains == b->only_constrains && a->subject &&
	       b->subject && text_equal(a->subject->name, b->subject->name) &&
	       a->extra == b->extra && a->cause == b->cause &&
	       (a->target ? a->target == b->target : text_equal(a->text, b->text));
}

/* A fact may hold for many versions. Only those that the request allows are of interest. */
static const struct bitset *relevant_subjects(struct graph *graph, const struct fact *fact)
{
	const struct bitset *relevant = fact->subjects;

	VEC_EACH(each, &graph->facts) {
		const struct fact *asked = *each;

		if (!asked->subject && !asked->pythons && asked->target == fact->subject &&
		    bitset_intersects(relevant, asked->allowed))
			relevant = bitset_and(graph->arena, relevant, asked->allowed);
	}
	return relevant;
}

static void add_fact(struct graph *graph, const struct fact *fact, struct statements *list)
{
	struct statement *statement = NULL;

	VEC_EACH(earlier, list)
		if (same_topic(earlier->first, fact))
			statement = earlier;
	if (!statement) {
		VEC_PUSH(graph->arena, list, (struct statement){.first = fact});
		statement = &list->items[list->count - 1];
	}
	if (fact->subject)
		add_versions(graph, fact->subject, relevant_subjects(graph, fact),
			     &statement->subjects);
	if (fact->subject && fact->subject == statement->first->subject)
		statement->candidates =
			bitset_or(graph->arena, fact->subjects,
				  statement->candidates ? statement->candidates : fact->subjects);
	if (fact->target)
		add_versions(graph, fact->target, fact->allowed, &statement->allowed);
	if (fact->text)
		strings_add_once(graph->arena, &statement->texts, fact->text);
}

static struct statements gather(struct graph *graph)
{
	struct statements list = {0};

	/* What the request says is told first. */
	for (int with_subject = 0; with_subject < 2; with_subject++)
		VEC_EACH(fact, &graph->proof)
			if (fact->kind != FACT_LINK && fact->kind != FACT_HARDWARE &&
			    with_subject == (fact->subject != NULL))
				add_fact(graph, fact, &list);
	return list;
}

static bool is_shortage(const struct statement *statement)
{
	return statement->first->kind == FACT_NEEDS && !statement->first->only_constrains &&
	       !statement->allowed.count;
}

/*
 * A span would seem to include a missing version that lies within it, so the version's two
 * neighbours are named instead.
 */
static const char *versions_on_offer(struct graph *graph, const struct fact *fact)
{
	const char *pin = fact->text ? strstr(fact->text, "==") : NULL;
	struct strings versions = {0};

	add_versions(graph, fact->target, set_of_all(graph, fact->target), &versions);
	VEC_SORT(&versions, versions_oldest_first);
	if (graph->problem->existing && fact->target == graph->framework)
		return arena_printf(graph->arena, "the environment has %s %s (%s)",
				    fact->target->name, graph->problem->existing->torch->version,
				    graph->problem->existing->torch->variant);
	if (pin && strchr(pin, '+') &&
	    strings_contain(&versions, version_without_label(graph->arena, pin + 2)))
		return arena_printf(graph->arena, "there is no %s build of that version",
				    strchr(pin, '+') + 1);
	for (size_t i = 1; pin && versions.count > MOST_LISTED && i < versions.count; i++)
		if (version_text_compare(versions.items[i - 1], pin + 2) < 0 &&
		    version_text_compare(pin + 2, versions.items[i]) < 0)
			return arena_printf(graph->arena, "the nearest on offer are %s and %s",
					    versions.items[i - 1], versions.items[i]);
	return arena_printf(graph->arena, "%s is on offer only as %s", fact->target->name,
			    in_words(graph, versions, "or"));
}

static const char *shortage_clause(struct graph *graph, const struct fact *fact)
{
	const struct package *target = fact->target;
	const bool is_conda = target->kind == PACKAGE_CONDA;
	const struct settings *settings = graph->catalog->settings;

	if (target->kind == PACKAGE_PYTHON)
		return "";
	if (target->candidates.count)
		return arena_printf(graph->arena, ", but %s", versions_on_offer(graph, fact));
	if (catalog_skipped(graph->catalog, is_conda ? SOURCE_CONDA : SOURCE_INDEX))
		return arena_printf(graph->arena, ", and %s cannot be reached",
				    source_title(is_conda ? SOURCE_CONDA : SOURCE_INDEX));
	if (is_conda)
		return settings->conda_channel.url ? ", which conda-forge does not have"
						   : ", and conda-forge is turned off";
	return ", which no source has";
}

static const char *needed_in_words(struct graph *graph, const struct statement *statement)
{
	const struct strings *texts = &statement->texts;

	if (!texts->count)
		return arena_printf(graph->arena, "%s %s%s", statement->first->target->name,
				    in_words(graph, statement->allowed, "or"),
				    statement->first->target == graph->framework
					    ? " from the same source"
					    : "");
	if (texts->count <= MOST_LISTED)
		return strings_in_words(graph->arena, texts, "or");
	return arena_printf(graph->arena, "%s, %s or the like", texts->items[0], texts->items[1]);
}

static const char *predicate(struct graph *graph, const struct statement *statement)
{
	const struct fact *fact = statement->first;
	struct arena *arena = graph->arena;

	if (fact->kind == FACT_UNUSABLE || fact->kind == FACT_WITHHELD)
		return fact->text;
	if (fact->kind == FACT_PYTHON && !statement->allowed.count)
		return arena_printf(arena, "has nothing for Python %s",
				    all_versions(graph, graph->python, "or"));
	if (fact->subject == graph->python && is_shortage(statement))
		return arena_printf(arena, "is not on this machine%s",
				    catalog_skipped(graph->catalog, SOURCE_CONDA)
					    ? ", and conda-forge cannot be reached"
					    : " or on conda-forge");
	return arena_printf(arena, "%s %s%s%s%s", fact->only_constrains ? "allows only" : "needs",
			    needed_in_words(graph, statement),
			    is_shortage(statement) ? shortage_clause(graph, fact) : "",
			    fact->why ? ": " : "", fact->why ? fact->why : "");
}

/* "Some of ", where a span such as "1.6 to 2.1" has versions that the statement is not true of. */
static const char *qualifier(struct graph *graph, const struct statement *statement)
{
	const struct package *subject = statement->first->subject;
	/* A recipe offers one version in several ways, so there only other versions count. */
	const bool has_recipe =
		subject->kind == PACKAGE_FILES && matrix_find_recipe(graph->matrix, subject->name);
	struct strings told = statement->subjects, others = {0};

	if (told.count <= MOST_LISTED || statement->first->kind == FACT_PYTHON)
		return "";
	VEC_SORT(&told, versions_oldest_first);
	add_versions(graph, subject, set_of_others(graph, subject, statement->candidates), &others);
	VEC_EACH(version, &others)
		if (!(has_recipe && strings_contain(&told, *version)) &&
		    version_text_compare(*version, told.items[0]) >= 0 &&
		    version_text_compare(*version, told.items[told.count - 1]) <= 0)
			return "Some of ";
	return "";
}

/* How the sentence about a part of the request starts. */
static const char *asker_of(const struct graph *graph, const struct fact *fact)
{
	const bool is_request = graph->problem->scope <= SCOPE_STACK;
	const bool is_projects =
		is_request && strings_contain(&graph->problem->relax_policy.movable,
					      fact_target_name(graph, fact));

	if (fact->firmness == YIELDS_USED_NAME)
		return "The project's code needs";
	if (fact->only_constrains)
		return is_projects ? "The project allows only" : "Your constraints allow only";
	if (is_projects)
		return PROJECT_NEEDS;
	return is_request ? "You asked for" : "The build needs";
}

static const char *sentence(struct graph *graph, const struct statement *statement)
{
	const struct fact *fact = statement->first;
	struct arena *arena = graph->arena;

	if (!fact->subject)
		return arena_printf(arena, "%s %s%s.", asker_of(graph, fact), fact->text,
				    is_shortage(statement) ? shortage_clause(graph, fact) : "");
	return arena_printf(
		arena, "%s%s%s %s %s.", qualifier(graph, statement), fact->subject->name,
		fact->extra ? arena_printf(arena, "[%s]", fact->extra->name) : "",
		in_words(graph, statement->subjects, "or"), predicate(graph, statement));
}

static enum cause cause_of(const struct statements *list)
{
	enum cause cause = CAUSE_VERSION_CONFLICT;
	int weight = 0;

	/* An unusable candidate tells most, then a conflict, and something missing least. */
	VEC_EACH(statement, list) {
		const struct fact *fact = statement->first;
		const enum cause own = fact->cause              ? fact->cause
				       : is_shortage(statement) ? CAUSE_NOT_FOUND
								: CAUSE_NONE;
		const int own_weight = !own                     ? 0
				       : own == CAUSE_NOT_FOUND ? 1
				       : fact->kind == FACT_UNUSABLE || own == CAUSE_TOOLKIT_MISSING
					       ? 3
					       : 2;

		if (own_weight > weight) {
			cause = own;
			weight = own_weight;
		}
	}
	return cause;
}

static bool only_chooses_framework(struct graph *graph, const struct statement *statement)
{
	const struct fact *fact = statement->first;

	return fact->kind == FACT_NEEDS && !is_shortage(statement) &&
	       fact->cause != CAUSE_TOOLKIT_MISSING &&
	       (!fact->subject || fact->target == graph->framework);
}

static bool build_has_no_source(const struct statement *statement)
{
	return statement->first->kind == FACT_UNUSABLE &&
	       statement->first->subject->kind == PACKAGE_GPU;
}

/* A proof may pass through builds that the request rules out anyway. */
static bool is_ruled_out_by_request(const struct graph *graph, const struct fact *fact)
{
	VEC_EACH(each, &graph->facts) {
		const struct fact *asked = *each;

		if (!asked->subject && !asked->pythons && asked->target == fact->subject &&
		    !bitset_intersects(fact->subjects, asked->allowed))
			return true;
	}
	return false;
}

static struct torch_builds refused_builds(struct graph *graph)
{
	struct torch_builds builds = {0};

	VEC_EACH(fact, &graph->proof)
		if (fact->kind == FACT_HARDWARE && !is_ruled_out_by_request(graph, fact))
			VEC_PUSH(graph->arena, &builds,
				 *fact->subject->candidates.items[bitset_next(fact->subjects, 0)]
					  .verdict.build);
	return builds;
}

struct hardware_blame proof_blame(struct graph *graph)
{
	const struct statements list = gather(graph);
	struct hardware_blame blame = {.refused = refused_builds(graph), .hardware_alone = true};
	bool other_cause = false, refuses_cuda = false;

	VEC_EACH(statement, &list) {
		if (build_has_no_source(statement))
			blame.hardware_alone = false;
		else if (!only_chooses_framework(graph, statement))
			other_cause = true;
	}
	VEC_EACH(build, &blame.refused)
		refuses_cuda |= build->cuda != NULL;
	/* Beside missing sources, it is not worth saying that a CPU build cannot use the GPU. */
	if (other_cause || !blame.refused.count || (!blame.hardware_alone && !refuses_cuda))
		return (struct hardware_blame){.mentions_hardware = refuses_cuda};
	return blame;
}

static const char *nearest_name(struct graph *graph, const char *typed)
{
	const size_t tolerance = strlen(typed) > 5 ? 2 : 1;
	struct strings known = {0};
	const char *best = NULL;

	VEC_EACH(row, &graph->matrix->gpu_packages)
		VEC_PUSH(graph->arena, &known, row->name);
	VEC_EACH(recipe, &graph->matrix->recipes)
		VEC_PUSH(graph->arena, &known, recipe->name);
	VEC_EACH(row, &graph->matrix->conda_names)
		if (row->distribution)
			VEC_PUSH(graph->arena, &known, row->distribution);
	VEC_EACH(name, &known)
		if (!text_equal(*name, typed) && text_distance(*name, typed) <= tolerance &&
		    (!best || text_distance(*name, typed) < text_distance(best, typed)))
			best = *name;
	return best;
}

static int explain_unknown_name(struct graph *graph, const char *name, struct error *err)
{
	const char *nearest = nearest_name(graph, name);

	error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND, "no source has a package named '%s'", name);
	if (nearest)
		return error_advice(err, "Did you mean '%s'?", nearest);
	return error_advice(err, "Check the spelling, or add its index with --extra-index-url.");
}

/* The headline, with what the hardware has to say below it. */
static void explain_hardware(struct graph *graph, const struct statements *list,
			     const struct hardware_blame *blame, struct error *err)
{
	const char *subject = NULL;

	VEC_EACH(statement, list)
		if (!statement->first->subject && statement->first->target == graph->framework)
			subject = statement->first->text;
	refusal_explain(graph->arena, graph->matrix, subject, &blame->refused, graph->host, err);
	if (!blame->hardware_alone)
		error_set(err, STATUS_PROBLEM, err->cause,
			  "no build of %s that fits the request and runs here is within reach%s",
			  framework_name(graph->matrix),
			  err->message + strcspn(err->message, "\n"));
}

static bool needs_supplied_python(const struct graph *graph)
{
	VEC_EACH(fact, &graph->proof)
		if (fact->kind == FACT_NEEDS && fact->subject &&
		    fact->subject->kind == PACKAGE_CONDA && !fact->subject->is_distribution &&
		    fact->target == map_get(&graph->conda_packages, PYTHON))
			return true;
	return false;
}

static void add_advice(struct graph *graph, struct error *err)
{
	if (err->cause == CAUSE_HASH_MISMATCH) {
		err->status = STATUS_SOURCE;
		error_advice(err, "Check the hashes in your file, and the source that serves it.");
	} else if (err->cause == CAUSE_PYTHON_UNSUPPORTED && graph->problem->request->python) {
		error_advice(err, "Without --python, envd picks or supplies a Python that fits.");
	} else if (graph->problem->request->python && needs_supplied_python(graph)) {
		error_advice(err, "That has to be a Python of conda-forge's. Without --python, "
				  "envd supplies one that fits.");
	} else if (err->cause == CAUSE_TOOLKIT_MISSING) {
		error_advice(
			err,
			"Take a torch for CUDA 11 or later, or name a toolkit with --cuda-home.");
	} else if (err->cause != CAUSE_NO_GPU) {
		error_advice(err, "Loosen or drop one of these requirements.");
	}
}

int proof_explain(struct graph *graph, struct error *err)
{
	const struct hardware_blame blame = proof_blame(graph);
	const struct statements list = gather(graph);
	struct buffer lines = {.arena = graph->arena};
	const size_t most = blame.refused.count ? MOST_SENTENCES / 2 : MOST_SENTENCES;
	size_t told = 0;

	VEC_EACH(statement, &list) {
		const struct fact *fact = statement->first;

		if (!fact->subject && fact->target->kind == PACKAGE_FILES &&
		    !fact->target->candidates.count &&
		    !catalog_skipped(graph->catalog, SOURCE_INDEX))
			return explain_unknown_name(graph, fact->target->name, err);
		if (!fact->subject && request_native_spec(fact->text) &&
		    !fact->target->candidates.count &&
		    graph->catalog->settings->conda_channel.url &&
		    !catalog_skipped(graph->catalog, SOURCE_CONDA)) {
			error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND,
				  "conda-forge has no package named '%s'", fact->target->name);
			return error_advice(
				err, "Check the spelling. envd uses no other conda channel.");
		}
		/* The hardware's own headline names the torch that was asked for. */
		if (blame.refused.count && !fact->subject && fact->target == graph->framework)
			continue;
		/* Nor need the one source of `envd build` be named twice. */
		if (!fact->subject && graph->problem->existing &&
		    graph->problem->scope != SCOPE_BUILD && !is_shortage(statement))
			continue;
		if (++told <= most)
			buffer_printf(&lines, "\n%s", sentence(graph, statement));
	}
	if (told > most)
		buffer_printf(&lines, "\n... and %zu more like these.", told - most);
	if (blame.mentions_hardware)
		buffer_printf(&lines,
			      "\nThe other builds of %s that would fit cannot run on this machine.",
			      framework_name(graph->matrix));
	if (blame.refused.count)
		explain_hardware(graph, &list, &blame, err);
	else
		error_set(err, STATUS_PROBLEM, cause_of(&list), NO_SET);
	error_set(err, STATUS_PROBLEM, err->cause, "%s%s", err->message, buffer_text(&lines));
	if (!blame.refused.count)
		add_advice(graph, err);
	return -1;
}

/* How much a sentence tells: 2 about the package, 1 about another, 0 only what was asked for. */
static int weight_of(const char *line, const char *package)
{
	if (text_starts(line, PROJECT_NEEDS) && !strstr(line, ", "))
		return 0;
	return strstr(line, text_equal(package, PYTHON) ? "Python 3" : package) ? 2 : 1;
}

const char *proof_in_brief(struct arena *arena, const struct error *refusal, const char *package)
{
	const struct strings lines = strings_split(arena, refusal->message, "\n");
	const size_t first = text_equal(lines.items[0], NO_SET);
	bool *is_told = NEW_ARRAY(arena, bool, lines.count);
	struct buffer brief = {.arena = arena};
	size_t told = 0;

	for (int weight = 2; weight >= 0; weight--) {
		for (size_t i = first; i < lines.count && told < MOST_LISTED; i++) {
			if (weight_of(lines.items[i], package) != weight)
				continue;
			is_told[i] = true;
			told++;
		}
		/* A sentence about a Python names both the package and the version that it lacks.
		 */
		if (told && text_equal(package, PYTHON))
			break;
	}
	for (size_t i = first; i < lines.count; i++)
		if (is_told[i])
			buffer_printf(&brief, "%s%s%s", brief.length ? " " : "", lines.items[i],
				      text_ends(lines.items[i], ".") ? "" : ".");
	return buffer_text(&brief);
}
