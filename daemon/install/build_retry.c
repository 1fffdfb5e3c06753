#include "install/build_retry.h"

#include "base/file.h"
#include "formats/text/units.h"
#include "install/loop.h"
#include "sources/tools_date.h"

#define TODAY "today"

struct failure {
	const char *inputs; /* from inputs_of() */
	const char *date;   /* of its tools, or TODAY */
	struct build_fault fault;
	struct error error;
	bool is_mended; /* it lacked a module or a header, which later builds have */
};

/* Of one source, for one Python. */
struct history {
	struct VEC(struct failure) failures;
	struct strings dates; /* that have been planned with, in vain */
};

static struct learned_key key_of(const struct source_build *source, enum learned_kind kind)
{
	const struct locked_package *package = source->package;
	const struct artifact *artifact = source->planned ? source->planned : &package->artifact;
	const char *subdirectory = source->planned ? NULL : package->build->subdirectory;

	return kind == LEARNED_TOOLS_DATE
		       ? tools_date_key(artifact, subdirectory, source->set->python)
		       : (struct learned_key){.kind = kind, artifact, subdirectory};
}

static struct history *history_of(struct catalog *catalog, const struct source_build *source)
{
	const struct locked_package *package = source->package;
	const char *name = arena_printf(catalog->arena, "%s %s %s", package->name,
					package->artifact.path, source->set->python);

	return map_entry(catalog->arena, &catalog->failed_builds, name, sizeof(struct history));
}

/* Unlike a build's key, this is known before anything has been fetched. */
static const char *inputs_of(struct arena *arena, const struct source_build *source)
{
	const struct locked_build *build = source->package->build;
	struct strings files = {0};

	VEC_EACH(reference, &build->uses)
		VEC_PUSH(arena, &files,
			 locked_dereference(&source->set->packages, *reference)->artifact.path);
	VEC_EACH(package, &build->requires)
		VEC_PUSH(arena, &files, package->artifact.path);
	VEC_EACH(package, &build->libraries)
		VEC_PUSH(arena, &files, package->artifact.path);
	if (build->uses_toolchain)
		VEC_EACH(package, &source->set->toolchain.packages)
			VEC_PUSH(arena, &files, package->artifact.path);
	strings_sort(&files);
	return strings_join(arena, &files, " ");
}

static struct failure *find_failure(const struct history *history, const char *inputs)
{
	VEC_EACH(failure, &history->failures)
		if (text_equal(failure->inputs, inputs))
			return failure;
	return NULL;
}

int build_refuse_repeat(struct catalog *catalog, const struct source_build *source,
			struct error *err)
{
	const struct failure *failure = source->fault
						? find_failure(history_of(catalog, source),
							       inputs_of(catalog->arena, source))
						: NULL;

	if (!failure)
		return 0;
	*source->fault = failure->fault;
	*err = failure->error;
	return -1;
}

static const char *date_of(const struct source_build *source)
{
	return source->package->build->tools_date ? source->package->build->tools_date : TODAY;
}

static struct failure *record_failure(struct arena *arena, struct history *history,
				      const struct source_build *source, const struct error *err)
{
	const char *inputs = inputs_of(arena, source);

	if (!find_failure(history, inputs))
		VEC_PUSH(arena, &history->failures,
			 (struct failure){.inputs = inputs,
					  .date = date_of(source),
					  .fault = *source->fault,
					  .error = *err});
	return find_failure(history, inputs);
}

static int supply_what_it_lacked(struct catalog *catalog, const struct source_build *source)
{
	const struct build_fault *fault = source->fault;

	if (names_import(&catalog->matrix->names, fault->module) &&
	    learned_add_line(catalog, key_of(source, LEARNED_MISSING_MODULES), fault->module))
		return REPLAN_BUILD_LACKED_MODULE;
	if (*fault->header &&
	    learned_add_line(catalog, key_of(source, LEARNED_MISSING_HEADERS), fault->header))
		return REPLAN_BUILD_LACKED_HEADER;
	return REPLAN_NONE;
}

/*
 * A folder has no date but its project's. The matrix keeps tools that cannot run on this Python
 * from being chosen, as far as it knows them; the Python's own date is for those that it does not
 * know.
 */
static struct strings dates_to_try(struct catalog *catalog, const struct source_build *source)
{
	const struct artifact *artifact = key_of(source, LEARNED_TOOLS_DATE).artifact;
	const bool is_folder =
		text_equal(artifact->source, SOURCE_PATH) && path_is_folder(artifact->path);
	const char *own = is_folder ? source->set->request.era
				    : source_date(catalog, source->package->name, artifact);
	const char *pythons =
		names_release_date(&catalog->matrix->names, PYTHON, source->set->python);
	struct strings dates = {0};

	VEC_PUSH(catalog->arena, &dates, TODAY);
	if (!timestamp_parse(own))
		return dates;
	VEC_PUSH(catalog->arena, &dates, timestamp_date(catalog->arena, timestamp_parse(own)));
	if (timestamp_parse(pythons) > timestamp_parse(own))
		VEC_PUSH(catalog->arena, &dates, pythons);
	return dates;
}

static bool try_other_tools(struct catalog *catalog, const struct source_build *source,
			    struct history *history)
{
	const struct strings dates = dates_to_try(catalog, source);

	strings_add_once(catalog->arena, &history->dates, date_of(source));
	VEC_EACH(date, &dates) {
		if (strings_contain(&history->dates, *date))
			continue;
		VEC_PUSH(catalog->arena, &history->dates, *date);
		tools_date_try(catalog, key_of(source, LEARNED_TOOLS_DATE),
			       text_equal(*date, TODAY) ? NULL : *date);
		report_note(
			catalog->reporter,
			"%s does not build with the tools of %s; planning again with those of %s",
			source->package->name, date_of(source), *date);
		return true;
	}
	return false;
}

/* The failure that came furthest tells most; of equals, the first. */
static int give_up(struct arena *arena, const struct history *history, struct error *err)
{
	const struct failure *best = NULL;
	struct strings others = {0};

	VEC_EACH(failure, &history->failures)
		if (!failure->is_mended &&
		    (!best || failure->fault.progress > best->fault.progress))
			best = failure;
	if (!best)
		return -1;
	VEC_EACH(failure, &history->failures)
		if (!failure->is_mended && !text_equal(failure->date, best->date))
			strings_add_once(arena, &others, failure->date);
	*err = best->error;
	if (!others.count)
		return -1;
	error_set(err, best->error.status, best->error.cause,
		  "%s\nThat was with the build tools of %s. It also failed with those of %s.",
		  best->error.message, best->date, strings_in_words(arena, &others, "and"));
	return error_advice(err, "%s", best->error.advice);
}

int build_retry(struct catalog *catalog, const struct source_build *source, struct error *err)
{
	struct history *history = history_of(catalog, source);
	struct failure *failure;
	int reason;

	if (!source->fault->progress)
		return -1;
	failure = record_failure(catalog->arena, history, source, err);
	reason = supply_what_it_lacked(catalog, source);
	failure->is_mended = reason != REPLAN_NONE;
	if (reason != REPLAN_NONE)
		return reason;
	/* Offline, a failure to fetch other tools would only hide the real one. */
	if (source->fault->depends_on_tools && !catalog->settings->offline &&
	    try_other_tools(catalog, source, history))
		return REPLAN_OTHER_BUILD_TOOLS;
	return give_up(catalog->arena, history, err);
}

int build_advise_retry(const struct source_build *source, struct error *err)
{
	const struct error failure = *err;

	if (!*source->fault->header && !source->fault->depends_on_tools)
		return -1;
	error_set(err, failure.status, failure.cause,
		  "%s\nA lock is built as it is. 'envd install' may change it, and would try %s.",
		  failure.message,
		  *source->fault->header ? "conda-forge's headers" : "other build tools");
	return error_advice(err, "%s", failure.advice);
}

void build_note_success(struct catalog *catalog, const struct source_build *source)
{
	tools_date_confirm(catalog, key_of(source, LEARNED_TOOLS_DATE),
			   source->package->build->tools_date);
}
