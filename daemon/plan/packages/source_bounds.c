/* The versions of torch that a source's own code allows, judging by the APIs that it uses. */
#include "plan/packages/packages.h"
#include "sources/api_scan.h"

/*
 * An editable is built in the user's own folder, which envd never rewrites. A build for an existing
 * environment is planned as one, but works on a copy.
 */
static bool can_port(const struct graph *graph, const struct torch_api *api,
		     const struct source_code *source)
{
	return api->port != PORT_NONE &&
	       !(api->port == PORT_REWRITE && source->artifact.is_editable &&
		 !graph->problem->existing);
}

static void add_bound(struct graph *graph, const struct package *package, size_t index,
		      const char *range, const char *why)
{

	graph_add_fact(graph,
		       (struct fact){.subject = package,
				     .subjects = set_of_one(graph, package, index),
				     .target = graph->framework,
				     .allowed = builds_in_range(graph, graph->framework, range),
				     .text = arena_printf(graph->arena, "%s%s",
							  graph->framework->name, range),
				     .why = why,
				     .cause = CAUSE_EXTENSION_SOURCE});
}

static const char *use_in_words(struct arena *arena, const struct api_use *use)
{
	return arena_printf(arena, "%s:%zu uses %s", use->file, use->line, use->text);
}

void source_bound_framework(struct graph *graph, const struct package *package, size_t index)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct source_code *source = package->candidates.items[index].file.source;
	struct arena *arena = graph->arena;
	const struct api_use *newest = NULL, *oldest = NULL;
	struct torch_apis bounding = {0};
	struct api_uses uses;

	/* A recipe's own range is trusted, and its patches may remove what a scan would find. */
	if (json_get(source->recipe_source, "torch") || json_get(source->recipe_source, "patches"))
		return;
	VEC_EACH(api, &graph->matrix->torch_api)
		if (api->first || (api->gone && !can_port(graph, api, source)))
			VEC_PUSH(scratch, &bounding, *api);
	uses = api_scan(scratch, &bounding, source->project.folder, &source->project.native_files,
			graph->host->gpus.count);
	VEC_EACH(use, &uses) {
		const struct torch_api *api = use->api;

		if (api->first &&
		    (!newest || version_text_compare(api->first, newest->api->first) > 0))
			newest = use;
		if (api->gone && !can_port(graph, api, source) &&
		    (!oldest || version_text_compare(api->gone, oldest->api->gone) < 0))
			oldest = use;
	}
	if (newest)
		add_bound(graph, package, index, arena_printf(arena, ">=%s", newest->api->first),
			  arena_printf(arena, "%s, which an older torch lacks",
				       use_in_words(scratch, newest)));
	if (oldest)
		add_bound(graph, package, index, arena_printf(arena, "<%s", oldest->api->gone),
			  arena_printf(arena, "%s, which a newer torch lacks and envd %s%s%s",
				       use_in_words(scratch, oldest),
				       oldest->api->port == PORT_NONE
					       ? "cannot port"
					       : "does not rewrite in an editable",
				       oldest->api->advice ? "; " : "",
				       oldest->api->advice ? oldest->api->advice : ""));
}
