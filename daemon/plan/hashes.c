#include "plan/hashes.h"

#include "base/file.h"
#include "formats/web/url.h"

static bool is_vouched_for(struct graph *graph, const struct locked_package *package)
{
	const struct distribution *distribution = graph_distribution(graph, package->name);
	const struct artifact *artifact = &package->artifact;
	const char *location = distribution->written_location;

	if (artifact->sha256 && strings_contain(&distribution->hashes, artifact->sha256))
		return true;
	if (!location)
		return false;
	if (artifact->commit)
		return strstr(location, arena_printf(graph->arena, "@%s", artifact->commit));
	/* A folder that the user names is their own, and has no hash that they could give. */
	return url_fragment_value(graph->arena, location, "sha256") ||
	       (text_equal(artifact->source, SOURCE_PATH) && path_is_folder(artifact->path));
}

int hashes_check(struct graph *graph, const struct locked_set *solution, struct error *err)
{
	struct strings unhashed = {0};

	if (!graph->problem->request->require_hashes || graph->problem->scope == SCOPE_STACK)
		return 0;
	VEC_EACH(package, &solution->packages)
		if (package->kind == LOCKED_PYTHON && !is_vouched_for(graph, package))
			VEC_PUSH(graph->arena, &unhashed,
				 arena_printf(graph->arena, "%s==%s", package->name,
					      package->version));
	if (!unhashed.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_HASH_MISSING,
		  "--require-hashes is on, and no hash is given for %s",
		  strings_in_words(graph->arena, &unhashed, "and"));
	return error_advice(err,
			    "Give each a line with --hash=sha256:HASH, as "
			    "'pip-compile --generate-hashes' does, and a git URL its full commit.");
}
