#include "ops/needs.h"

#include "sources/known_metadata.h"

static bool applies(const struct lock *lock, const struct requirement *requirement,
		    const char *extra)
{
	const struct locked_package *python = locked_find(&lock->packages, PYTHON, LOCKED_NATIVE);
	const struct marker_environment environment =
		marker_environment(python->version, lock->host.machine, extra);

	return marker_evaluate(requirement->marker, &environment);
}

static bool satisfies(struct arena *arena, const struct locked_package *package,
		      const struct requirement *requirement)
{
	struct version version;

	/* A conda package's version lacks the "+cu113" that a requirement may name. */
	return package && (version_parse(arena, package->version, &version, IGNORE_ERROR) < 0 ||
			   specifiers_match(&requirement->specifiers, &version) ||
			   (text_equal(package->artifact.source, SOURCE_CONDA) &&
			    specifiers_local(&requirement->specifiers)));
}

bool needs_met_in_build(struct job *job, const struct lock *lock, const struct locked_build *build,
			const struct strings *requirements)
{
	VEC_EACH(text, requirements) {
		const struct locked_packages *packages = &build->requires;
		struct requirement needed;

		if (requirement_parse(job->arena, *text, PARSE_LENIENT, &needed, IGNORE_ERROR) <
			    0 ||
		    needed.extras.count)
			return false;
		if (strings_contain(&build->uses,
				    locked_reference(job->arena, needed.name, LOCKED_PYTHON)))
			packages = &lock->packages;
		if (applies(lock, &needed, NULL) &&
		    !satisfies(job->arena, locked_find(packages, needed.name, LOCKED_PYTHON),
			       &needed))
			return false;
	}
	return true;
}

static bool applies_as_asked(struct job *job, const struct lock *lock, const char *name,
			     const struct requirement *needed)
{
	VEC_EACH(text, &lock->request.requirements) {
		struct requirement asked;

		if (!text_equal(request_entry_name(job->arena, job->matrix, *text), name) ||
		    requirement_parse(job->arena, *text, PARSE_LENIENT, &asked, IGNORE_ERROR) < 0 ||
		    !applies(lock, &asked, NULL))
			continue;
		VEC_EACH(extra, &asked.extras)
			if (applies(lock, needed, *extra))
				return true;
	}
	return applies(lock, needed, NULL);
}

/* Whether the request has its own answer to what this package asks of that name. */
static bool is_excused(const struct request *request, const struct locked_package *package,
		       const char *name)
{
	return strings_contain(&request->own, package->name) ||
	       strings_contain(&request->overrides, name) ||
	       request_value(&request->substitutes, name);
}

int needs_check_wheel(struct job *job, const struct lock *lock, const struct stocked *item,
		      struct error *err)
{
	const struct locked_package *package = item->package;
	struct strings lacking = {0};
	struct metadata metadata;

	if (metadata_of_entry(job->arena, item->entry, &metadata, err) < 0)
		return error_reclassify(err, STATUS_BUILD, CAUSE_BUILD_FAILED);
	if (!package->build->recipe && !package->artifact.is_editable &&
	    version_text_compare(metadata.version, package->version) != 0)
		report_warning(job->reporter, "version-differs",
			       "%s built as version %s, where the lock has %s", package->name,
			       metadata.version, package->version);
	VEC_EACH(text, &metadata.requires_dist) {
		const char *name = request_entry_name(job->arena, job->matrix, *text);
		struct requirement needed;

		if (requirement_parse(job->arena, *text, PARSE_LENIENT, &needed, err) == 0 &&
		    !text_equal(name, package->name) &&
		    !is_excused(&lock->request, package, name) &&
		    applies_as_asked(job, lock, package->name, &needed) &&
		    !satisfies(job->arena, locked_find(&lock->packages, name, LOCKED_PYTHON),
			       &needed))
			VEC_PUSH(job->arena, &lacking,
				 arena_printf(job->arena, "%s%s", needed.written_name,
					      needed.specifiers.text));
	}
	if (!lacking.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_LOCK_INCOMPLETE,
		  "%s %s needs %s, which the lock lacks", package->name, metadata.version,
		  strings_in_words(job->arena, &lacking, "and"));
	error_advice(err, "To solve again with what it needs:");
	return error_fix(err, "envd install");
}
