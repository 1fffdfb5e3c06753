#include "ops/frozen.h"

#include <fnmatch.h>

#include "base/file.h"
#include "formats/url.h"

/*
 * Where conda's packages are built. Any other missing path stays an error: it may be a private
 * package, and the index's package of that name a stranger's.
 */
static const char *const build_folders[] = {
	"*_[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]*/work?(/*)",
	"/tmp/build/*/work?(/*)",
	"*/@(conda-bld|croot|feedstock_root)/*",
};

static bool was_built_by_conda(struct arena *arena, const char *url)
{
	const char *path = url ? url_to_path(arena, url) : NULL;

	for (size_t i = 0; path && i < COUNT_OF(build_folders); i++)
		if (fnmatch(build_folders[i], path, FNM_EXTMATCH) == 0)
			return !path_exists(path);
	return false;
}

static const char *without_location(struct arena *arena, const struct requirement *requirement)
{
	return arena_printf(arena, "%.*s%s%s", (int)strcspn(requirement->text, "@"),
			    requirement->text, requirement->marker_text ? "; " : "",
			    requirement->marker_text ? requirement->marker_text : "");
}

void frozen_mend(struct job *job, struct project_needs *asked)
{
	const struct project_needs frozen = *asked;
	struct strings unplaced = {0}, dropped = {0};
	struct arena *arena = job->arena;

	asked->entries.items = NULL;
	asked->entries.count = asked->entries.capacity = 0;
	VEC_EACH(original, &frozen.entries) {
		struct project_need entry = *original;
		struct requirement requirement;
		struct error malformed;
		const bool is_named = entry.origin && entry.kind <= NEED_CONSTRAINT &&
				      requirement_parse(arena, entry.text, PARSE_STRICT,
							&requirement, &malformed) == 0;

		if (is_named && !requirement.url &&
		    matrix_wheel_role(job->matrix, requirement.name) == ROLE_IGNORED) {
			strings_add_once(arena, &dropped, requirement.text);
			continue;
		}
		if (is_named && was_built_by_conda(arena, requirement.url)) {
			entry.text = without_location(arena, &requirement);
			strings_add_once(arena, &unplaced, requirement.name);
		}
		VEC_PUSH(arena, &asked->entries, entry);
	}
	if (dropped.count)
		report_warning(job->reporter, "frozen-system-package",
			       "leaving out what pip freeze took from the operating system: %s",
			       strings_in_words(arena, &dropped, "and"));
	if (unplaced.count)
		report_warning(job->reporter, "frozen-build-path",
			       "taking any version of %s: pip freeze gave only the folder that "
			       "conda built in",
			       strings_in_words(arena, &unplaced, "and"));
}
