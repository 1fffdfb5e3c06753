/*
 * Why Python could not find a name, by the rows that `install` chooses versions with: used_names,
 * bridges, dependency_bounds and import_names. The answer is an error with a signature of its own,
 * so that it is weighed like any other.
 */
#include "base/file.h"
#include "db/bridges.h"
#include "diagnose/diagnosis.h"
#include "formats/python/specifier.h"
#include "lock/lock.h"

/* On the scale of the signatures' weights. */
enum {
	WEIGHT_GUESS = 45,
	WEIGHT_NOT_INSTALLED = 47,
	WEIGHT_NOT_IN_BUILD = 62,
	WEIGHT_KNOWN_NAME = 80,
};

struct explanation {
	const char *cause, *meaning, *advice;
	int weight;
	bool is_guess;
	struct remedy remedy;
};

/* What is missing, and who wanted it. */
struct lookup {
	const struct diagnosis *diagnosis;
	const struct bug_report *report;
	const char *name;   /* as used_names has it; NULL for a keyword with no row */
	const char *owner;  /* the package that should have it; NULL if unknown */
	const char *caller; /* the library that asked for it; NULL for other code */
};

const char *calling_package(const struct bug_report *report, size_t line, const char *other_than)
{
	const char *caller = NULL;

	VEC_EACH(frame, &report->frames) {
		const char *package = frame->module ? module_package(report, frame->module) : NULL;

		if (frame->line < line && (!package || !text_equal(package, other_than)))
			caller = package;
	}
	return caller;
}

static bool is_in_traceback(const struct bug_report *report, const char *package)
{
	VEC_EACH(frame, &report->frames) {
		const struct import_name *row =
			frame->module ? names_import(&report->matrix->names, frame->module) : NULL;

		if (row && strings_contain(&row->distributions, package))
			return true;
	}
	return false;
}

static const char *known_version(const struct bug_report *report, const char *package)
{
	const char *version = fact_value(report, package);

	return version ? version_without_label(report->arena, version) : NULL;
}

/* Whether the name is gone, or yet to come. A row that the installed version satisfies is neither.
 */
static const char *range_by_row(const struct bug_report *report, const struct used_name *row)
{
	const char *version = known_version(report, row->package);

	if (row->gone && (!version || version_text_compare(version, row->gone) >= 0))
		return row->first ? arena_printf(report->arena, ">=%s,<%s", row->first, row->gone)
				  : arena_printf(report->arena, "<%s", row->gone);
	if (row->first && (!version || version_text_compare(version, row->first) < 0))
		return arena_printf(report->arena, ">=%s", row->first);
	return NULL;
}

/*
 * The name's own row. A row above it does not count, since the error shows that its module is
 * there. For a missing submodule, the earliest removal of a name in it is a bound that is sure to
 * do.
 */
static const struct used_name *row_for(const struct lookup *lookup)
{
	const struct bug_report *report = lookup->report;
	const bool is_submodule = !report->missing.attribute && strchr(lookup->name, '.');
	const char *below = arena_printf(report->arena, "%s.", lookup->name);
	const struct used_name *own = NULL, *inner = NULL;

	VEC_EACH(row, &report->matrix->names.used) {
		if (text_equal(row->name, lookup->name) &&
		    (!own || text_equal(row->package, lookup->owner)))
			own = row;
		if (is_submodule && row->gone && text_starts(row->name, below) &&
		    (!inner || version_text_compare(row->gone, inner->gone) < 0))
			inner = row;
	}
	return own ? own : inner;
}

static const struct bridge *bridge_for(const struct lookup *lookup)
{
	const struct bridges bridges = bridges_read(lookup->report->arena, lookup->report->matrix);

	VEC_EACH(bridge, &bridges) {
		const char *version = known_version(lookup->report, bridge->package);

		if (bridge_serves(bridge, lookup->name) &&
		    (!version || range_holds(bridge->versions, version)))
			return bridge;
	}
	return NULL;
}

/* Which code is to blame decides the cause: Python, the project's source, or another library. */
static const char *cause_for(const struct lookup *lookup, const char *package, bool is_gone)
{
	if (text_equal(package, PYTHON))
		return "python-unsupported";
	if (is_gone && text_equal(package, TORCH) && !lookup->caller)
		return "extension-source";
	return "dependency-too-new";
}

/* The requirement, and the library that needs it at the version which the report gives. */
static const char *with_caller(const struct lookup *lookup, const char *requirement)
{
	const struct bug_report *report = lookup->report;
	const char *version = lookup->caller ? known_version(report, lookup->caller) : NULL;

	if (!version || lookup->diagnosis->place || text_equal(lookup->caller, TORCH) ||
	    version[strspn(version, "0123456789.")])
		return requirement;
	return arena_printf(report->arena, "%s %s==%s", requirement, lookup->caller, version);
}

/* A bound cannot move a package that torch pins, so the library that uses it has to. */
static struct remedy remedy_by_bound(const struct lookup *lookup, const char *package,
				     const char *range)
{
	struct arena *arena = lookup->report->arena;

	if (matrix_wheel_role(lookup->report->matrix, package) != ROLE_PART_OF_TORCH)
		return (struct remedy){
			.requirements =
				with_caller(lookup, arena_printf(arena, "%s%s", package, range))};
	if (!lookup->caller || text_equal(lookup->caller, TORCH))
		return (struct remedy){.takes_project = true};
	return (struct remedy){.options = arena_printf(arena, "--upgrade %s", lookup->caller)};
}

static const char *name_in_words(const struct lookup *lookup)
{
	const struct missing_name *missing = &lookup->report->missing;

	return missing->keyword ? arena_printf(lookup->report->arena, "the argument %s of %s",
					       missing->keyword, missing->module)
				: lookup->name + (*lookup->name == '.');
}

static const char *meaning_of_row(const struct lookup *lookup, const struct used_name *row,
				  bool is_gone)
{
	struct arena *arena = lookup->report->arena;
	const char *caller = lookup->caller ? lookup->caller : "the code";

	if (!text_equal(row->name, lookup->name))
		return arena_printf(arena, "%s imports %s, which %s has before %s", caller,
				    lookup->name, row->package, row->gone);
	return arena_printf(arena, "%s uses %s, which %s %s %s", caller, name_in_words(lookup),
			    row->package, is_gone ? row->gone : row->first,
			    is_gone ? "removed" : "added");
}

static bool explain_by_used_name(const struct lookup *lookup, struct explanation *out)
{
	const struct bug_report *report = lookup->report;
	const struct used_name *row = row_for(lookup);
	const char *range = row ? range_by_row(report, row) : NULL;
	const struct bridge *bridge;
	bool is_gone;

	if (!range)
		return false;
	is_gone = strchr(range, '<');
	*out = (struct explanation){.cause = cause_for(lookup, row->package, is_gone),
				    .meaning = meaning_of_row(lookup, row, is_gone),
				    .advice = row->advice,
				    .weight = WEIGHT_KNOWN_NAME,
				    .remedy = remedy_by_bound(lookup, row->package, range)};
	bridge = is_gone ? bridge_for(lookup) : NULL;
	out->remedy.bridge = bridge ? bridge->name : NULL;
	if (report->is_setup_failure && !text_equal(row->package, PYTHON) &&
	    !text_equal(row->package, TORCH)) {
		out->advice = "A bound in the environment does not reach an isolated build. envd "
			      "builds a source with the tools of its own day.";
		out->remedy = (struct remedy){.rebuilds = true};
	}
	return true;
}

static bool explain_by_bridge(const struct lookup *lookup, struct explanation *out)
{
	const struct bridge *bridge = row_for(lookup) ? NULL : bridge_for(lookup);

	if (!bridge)
		return false;
	*out = (struct explanation){
		.cause = cause_for(lookup, bridge->package, true),
		.meaning = arena_printf(lookup->report->arena,
					"%s uses %s, which later versions of %s have removed",
					lookup->caller ? lookup->caller : "the code", lookup->name,
					bridge->package),
		.weight = WEIGHT_KNOWN_NAME,
		.remedy.bridge = bridge->name};
	return true;
}

static bool names_word(struct arena *arena, const char *sentence, const char *word)
{
	const struct strings words = strings_split(arena, sentence, " ,.'");

	return word && strings_contain(&words, word);
}

/* A row explains the error if its reason names what is missing, or if both versions break it. */
static bool bound_explains(const struct lookup *lookup, const struct dependency_bound *row)
{
	const struct bug_report *report = lookup->report;
	const struct missing_name *missing = &report->missing;
	const char *own = known_version(report, row->package);
	const char *other = known_version(report, row->dependency);
	const bool is_owner = text_equal(row->dependency, lookup->owner);

	if (!*row->specifier || (own && !range_holds(row->versions, own)) ||
	    (other && version_in(other, row->specifier)) || !is_in_traceback(report, row->package))
		return false;
	return (own && other && is_owner) ||
	       ((is_owner || !lookup->owner) &&
		names_word(report->arena, row->reason,
			   missing->keyword ? missing->keyword : missing->attribute));
}

static bool explain_by_bound(const struct lookup *lookup, struct explanation *out)
{
	VEC_EACH(row, &lookup->report->matrix->names.bounds) {
		if (!bound_explains(lookup, row))
			continue;
		*out = (struct explanation){
			.cause = text_equal(row->dependency, PYTHON) ? "python-unsupported"
								     : "dependency-too-new",
			.meaning = row->reason,
			.weight = WEIGHT_KNOWN_NAME,
			.remedy = remedy_by_bound(lookup, row->dependency, row->specifier)};
		return true;
	}
	return false;
}

/* Names that people type are not mended, so the command has to name what the import means. */
static const char *requirement_for(const struct bug_report *report, const char *package)
{
	const struct package_name *row = names_package(&report->matrix->names, package);

	if (!row)
		return package;
	return row->kind == NAME_GIT ? arena_printf(report->arena, "git+%s", row->git) : NULL;
}

static bool has_module(struct arena *arena, const struct environment *environment,
		       const char *module)
{
	const char *path = text_replace(arena, module, ".", "/");

	VEC_EACH(folder, &environment->import_path)
		if (path_exists(path_join(arena, *folder, path)) ||
		    folder_find(arena, *folder, arena_printf(arena, "%s.*", module)).count)
			return true;
	return false;
}

/* The environment lists the package, and yet Python did not find its module. */
static struct explanation explanation_in_place(const struct lookup *lookup,
					       const struct environment *environment)
{
	struct arena *arena = lookup->report->arena;
	const char *module = lookup->report->missing.module;

	if (!has_module(arena, environment, module))
		return (struct explanation){
			.cause = "files-changed",
			.meaning = arena_printf(arena, "%s is installed, but its module %s is gone",
						lookup->owner, module),
			.weight = WEIGHT_NOT_INSTALLED,
			.remedy.restores = lookup->owner};
	return (struct explanation){
		.cause = "not-found",
		.meaning = arena_printf(
			arena,
			"the program ran under another Python, since this environment has %s",
			module),
		.advice = "Start the program with 'envd run', or activate the environment.",
		.weight = WEIGHT_GUESS,
		.is_guess = true};
}

static bool explain_by_absence(const struct lookup *lookup, struct explanation *out)
{
	const struct bug_report *report = lookup->report;
	const struct place *place = lookup->diagnosis->place;
	const char *module = report->missing.module;

	/* A dotted name with a row of its own, such as google.protobuf, is a whole package. */
	if (!lookup->owner || report->missing.attribute ||
	    !text_equal(names_import(&report->matrix->names, module)->module, module))
		return false;
	if (report->is_setup_failure)
		*out = (struct explanation){
			.cause = "build-failed",
			.meaning = arena_printf(
				report->arena,
				"the setup script imports %s, which its build does "
				"not have\nA build is isolated, and sees only what its "
				"source declares.",
				module),
			.advice = "envd gives a build what its script imports.",
			.weight = WEIGHT_NOT_IN_BUILD,
			.remedy.rebuilds = true};
	else if (place && place->environment &&
		 environment_distribution(place->environment, lookup->owner))
		*out = explanation_in_place(lookup, place->environment);
	else if (!fact_find(report, lookup->owner))
		*out = (struct explanation){
			.cause = "not-found",
			.meaning = arena_printf(report->arena,
						"the module %s is not installed; it comes from %s",
						module, lookup->owner),
			.weight = WEIGHT_NOT_INSTALLED,
			.remedy.requirements = requirement_for(report, lookup->owner)};
	return out->cause;
}

/* With no row there is no bound, but the releases of one date mostly agree with each other. */
static struct remedy remedy_by_date(const struct lookup *lookup)
{
	const struct bug_report *report = lookup->report;
	const char *torch = known_version(report, TORCH);
	const char *date = torch ? names_release_date(&report->matrix->names, TORCH, torch) : NULL;

	if (lookup->caller && date && text_equal(lookup->owner, TORCH))
		return (struct remedy){.options =
					       arena_printf(report->arena, "--upgrade %s --era %s",
							    lookup->caller, date)};
	return (struct remedy){.takes_project = true};
}

static bool explain_by_guess(const struct lookup *lookup, struct explanation *out)
{
	const struct missing_name *missing = &lookup->report->missing;

	if (!lookup->owner || (!missing->attribute && !strchr(missing->module, '.')))
		return false;
	*out = (struct explanation){
		.cause = "dependency-too-new",
		.meaning = arena_printf(
			lookup->report->arena,
			"%s was written for another release of %s, since this one lacks %s",
			lookup->caller ? lookup->caller : "the code", lookup->owner,
			name_in_words(lookup)),
		.advice = "The versions of one date mostly agree with each other.",
		.weight = WEIGHT_GUESS,
		.is_guess = true,
		.remedy = remedy_by_date(lookup)};
	return true;
}

/* A later error that lies elsewhere shows that the program went on without the name. */
static bool was_survived(const struct bug_report *report, const struct seen_errors *errors)
{
	VEC_EACH(seen, errors)
		if (text_equal(seen->signature->cause, ELSEWHERE) &&
		    seen->line > report->missing.line)
			return true;
	return strcasestr(report->missing.quote, "warning");
}

static struct lookup lookup_of(const struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const struct missing_name *missing = &report->missing;
	struct lookup lookup = {.diagnosis = diagnosis, .report = report, .name = missing->module};

	if (missing->attribute)
		lookup.name =
			arena_printf(report->arena, "%s.%s", missing->module ? missing->module : "",
				     missing->attribute);
	else if (missing->keyword && missing->module)
		lookup.name = arena_printf(report->arena, "%s" KEYWORD_MARK "%s", missing->module,
					   missing->keyword);
	lookup.owner = missing->module ? module_package(report, missing->module) : NULL;
	lookup.caller = calling_package(report, missing->line, lookup.owner);
	return lookup;
}

static void add_error(const struct bug_report *report, const struct explanation *explanation,
		      struct seen_errors *errors)
{
	struct signature *signature = NEW(report->arena, struct signature);

	*signature = (struct signature){.cause = explanation->cause,
					.weight = explanation->weight,
					.meaning = explanation->meaning,
					.advice = explanation->advice,
					.is_guess = explanation->is_guess};
	VEC_PUSH(report->arena, errors,
		 (struct seen_error){.signature = signature,
				     .evidence = arena_printf(report->arena, "line %zu: %s",
							      report->missing.line,
							      report->missing.quote),
				     .line = report->missing.line,
				     .remedy = explanation->remedy});
	seen_errors_sort(errors);
}

void diagnosis_explain_missing_name(const struct diagnosis *diagnosis, struct seen_errors *errors)
{
	const struct bug_report *report = diagnosis->report;
	const struct lookup lookup = lookup_of(diagnosis);
	struct explanation explanation = {0};

	/* Where a companion misses something of torch's, the rules on their pairing say more. */
	if (!report->missing.line || was_survived(report, errors) ||
	    (lookup.caller && text_equal(lookup.owner, TORCH) &&
	     matrix_is_companion(report->matrix, lookup.caller)))
		return;
	if ((lookup.name && explain_by_used_name(&lookup, &explanation)) ||
	    explain_by_bound(&lookup, &explanation) ||
	    (lookup.name && explain_by_bridge(&lookup, &explanation)) ||
	    explain_by_absence(&lookup, &explanation)) {
		add_error(report, &explanation, errors);
		return;
	}
	VEC_EACH(seen, errors)
		if (seen->line == report->missing.line && !seen->remedy.requirements &&
		    !seen->remedy.rebuilds &&
		    text_equal(seen->signature->cause, "dependency-too-new"))
			seen->remedy = remedy_by_date(&lookup);
	/* It is the lightest, so a signature for the same line comes before it. */
	if (explain_by_guess(&lookup, &explanation))
		add_error(report, &explanation, errors);
}
