/* Corrects the needs that no installer could use as they are written. */
#include "base/file.h"
#include "formats/web/url.h"
#include "project/needs.h"

/*
 * The folders in which conda's packages are built. Any other missing path stays an error, since it
 * may be a private package whose name means something else on the index.
 */
#define CONDA_BUILD_FOLDER                                                                         \
	"@(*_[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*/work?(/*)|"                       \
	"/tmp/build/*/work?(/*)|*/@(conda-bld|croot|feedstock_root)/*)"

static bool was_built_by_conda(struct arena *arena, const char *url)
{
	const char *path = url ? url_to_path(arena, url) : NULL;

	return path && path_matches(CONDA_BUILD_FOLDER, path) && !path_exists(path);
}

struct corrector {
	struct arena *arena;
	const struct matrix *matrix;
	const struct reporter *reporter;
	struct missing_needs *refused;
	struct strings from_conda_builds, system_packages, foreign;
};

static const struct package_name *row_for(const struct corrector *corrector,
					  const struct requirement *requirement)
{
	const struct package_name *row =
		names_package(&corrector->matrix->names, requirement->name);
	const struct version *pin = specifiers_pin(&requirement->specifiers);

	if (!row || requirement->url || (pin && !range_holds(row->versions, pin->text)))
		return NULL;
	return row;
}

static void rewrite(struct corrector *corrector, struct project_need *need,
		    const struct requirement *requirement, const char *name, const char *middle)
{
	need->text = requirement_rewrite(corrector->arena, requirement, name, middle);
	need->hashes = (struct strings){0};
	if (need->strength >= STRENGTH_MANIFEST && !need->is_optional)
		report_warning(
			corrector->reporter, "name-mended",
			"%s: taking %s, since the index's '%s' is not what projects mean by it",
			need->origin, need->text, requirement->name);
}

/* False if the need is to be dropped. */
static bool apply_row(struct corrector *corrector, struct project_need *need,
		      const struct requirement *requirement, const struct package_name *row)
{
	const bool is_asked = need->kind == NEED_PACKAGE && !need->is_optional &&
			      need->strength >= STRENGTH_MANIFEST;

	if (row->kind == NAME_MISTAKEN) {
		rewrite(corrector, need, requirement, row->means,
			row->keeps_version ? requirement->specifiers.text : "");
		return true;
	}
	if (row->kind == NAME_GIT && need->kind == NEED_PACKAGE) {
		rewrite(corrector, need, requirement, requirement->name,
			arena_printf(corrector->arena, " @ git+%s", row->git));
		return true;
	}
	if (row->kind == NAME_NAMESAKE && is_asked)
		VEC_PUSH(
			corrector->arena, corrector->refused,
			(struct missing_need){
				requirement->name, need->origin,
				arena_printf(corrector->arena,
					     "The index's '%s' is not what projects mean by it. %s",
					     requirement->name,
					     row->advice ? row->advice
							 : "Ask for it as 'NAME @ PATH or URL'.")});
	/* A package for another system may stay if it has a marker that says so. */
	else if (is_asked && requirement->marker)
		return true;
	else if (is_asked)
		strings_add_once(corrector->arena, &corrector->foreign, requirement->name);
	return false;
}

static bool correct(struct corrector *corrector, struct project_need *need)
{
	struct arena *arena = corrector->arena;
	const struct package_name *row;
	struct requirement requirement;

	if (!need->origin || need->kind > NEED_OVERRIDE ||
	    requirement_parse(arena, need->text, PARSE_STRICT, &requirement, IGNORE_ERROR) < 0)
		return true;
	if (!requirement.url &&
	    matrix_wheel_role(corrector->matrix, requirement.name) == ROLE_IGNORED) {
		strings_add_once(arena, &corrector->system_packages, requirement.text);
		return false;
	}
	if (was_built_by_conda(arena, requirement.url)) {
		need->text = requirement_rewrite(arena, &requirement, requirement.written_name, "");
		requirement.url = NULL;
		strings_add_once(arena, &corrector->from_conda_builds, requirement.name);
	}
	row = row_for(corrector, &requirement);
	return !row || apply_row(corrector, need, &requirement, row);
}

static void warn_of(const struct corrector *corrector, const struct strings *names,
		    const char *code, const char *before, const char *after)
{
	if (names->count)
		report_warning(corrector->reporter, code, "%s %s%s", before,
			       strings_in_words(corrector->arena, names, "and"), after);
}

void needs_correct(struct arena *arena, const struct matrix *matrix,
		   const struct reporter *reporter, struct project_needs *needs,
		   struct missing_needs *refused)
{
	struct corrector corrector = {arena, matrix, .reporter = reporter, .refused = refused};
	size_t kept = 0;

	VEC_EACH(need, &needs->entries)
		if (correct(&corrector, need))
			needs->entries.items[kept++] = *need;
	needs->entries.count = kept;
	warn_of(&corrector, &corrector.system_packages, "frozen-system-package",
		"leaving out what pip freeze took from the operating system:", "");
	warn_of(&corrector, &corrector.from_conda_builds, "frozen-build-path",
		"taking any version of", ": pip freeze gave only the folder that conda built in");
	warn_of(&corrector, &corrector.foreign, "not-for-here",
		"leaving out what belongs to Windows, macOS, conda or Python itself:", "");
}
