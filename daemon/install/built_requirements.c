#include "install/apply.h"

#include "sources/known_metadata.h"

static bool applies(const struct locked_set *set, const struct requirement *requirement,
		    const char *extra)
{
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	const struct marker_environment environment =
		marker_environment(python->version, set->host.machine, extra);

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

bool build_has_requirements(struct catalog *catalog, const struct locked_set *set,
			    const struct locked_build *build, const struct strings *requirements)
{
	VEC_EACH(text, requirements) {
		const struct locked_packages *packages = &build->requires;
		struct requirement needed;

		if (requirement_parse(catalog->arena, *text, PARSE_LENIENT, &needed, IGNORE_ERROR) <
			    0 ||
		    needed.extras.count)
			return false;
		if (strings_contain(&build->uses,
				    locked_reference(catalog->arena, needed.name, LOCKED_PYTHON)))
			packages = &set->packages;
		if (applies(set, &needed, NULL) &&
		    !satisfies(catalog->arena, locked_find(packages, needed.name, LOCKED_PYTHON),
			       &needed))
			return false;
	}
	return true;
}

static bool applies_as_asked(struct catalog *catalog, const struct locked_set *set,
			     const char *name, const struct requirement *needed)
{
	VEC_EACH(text, &set->request.requirements) {
		struct requirement asked;

		if (!text_equal(request_entry_name(catalog->arena, catalog->matrix, *text), name) ||
		    requirement_parse(catalog->arena, *text, PARSE_LENIENT, &asked, IGNORE_ERROR) <
			    0 ||
		    !applies(set, &asked, NULL))
			continue;
		VEC_EACH(extra, &asked.extras)
			if (applies(set, needed, *extra))
				return true;
	}
	return applies(set, needed, NULL);
}

/* Whether the request overrules what this package asks of that name. */
static bool is_excused(const struct request *request, const struct locked_package *package,
		       const char *name)
{
	return strings_contain(&request->own, package->name) ||
	       strings_contain(&request->overrides, name) ||
	       request_value(&request->substitutes, name);
}

int built_wheel_check_requirements(struct catalog *catalog, const struct locked_set *set,
				   const struct fetch_item *item, struct error *err)
{
	const struct locked_package *package = item->package;
	struct strings lacking = {0};
	struct metadata metadata;

	if (metadata_of_entry(catalog->arena, item->entry, &metadata, err) < 0)
		return error_reclassify(err, STATUS_BUILD, CAUSE_BUILD_FAILED);
	if (!package->build->recipe && !package->artifact.is_editable &&
	    version_text_compare(metadata.version, package->version) != 0)
		report_warning(catalog->reporter, "version-differs",
			       "%s built as version %s, where the lock has %s", package->name,
			       metadata.version, package->version);
	VEC_EACH(text, &metadata.requires_dist) {
		const char *name = request_entry_name(catalog->arena, catalog->matrix, *text);
		struct requirement needed;

		if (requirement_parse(catalog->arena, *text, PARSE_LENIENT, &needed, err) == 0 &&
		    !text_equal(name, package->name) && !is_excused(&set->request, package, name) &&
		    applies_as_asked(catalog, set, package->name, &needed) &&
		    !satisfies(catalog->arena,
			       locked_provider(catalog->matrix, &set->packages, name), &needed))
			VEC_PUSH(catalog->arena, &lacking,
				 arena_printf(catalog->arena, "%s%s", needed.written_name,
					      needed.specifiers.text));
	}
	if (!lacking.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_LOCK_INCOMPLETE,
		  "%s %s needs %s, which the lock lacks", package->name, metadata.version,
		  strings_in_words(catalog->arena, &lacking, "and"));
	error_advice(err, "To solve again with what it needs:");
	return error_fix(err, "envd install");
}
