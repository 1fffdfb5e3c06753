#include "build/port.h"

#include "base/file.h"
#include "base/hash.h"
#include "sources/api_scan.h"
#include "sources/folder.h"

/* The rows that this torch needs ported. One with no bounds holds for every torch. */
static struct torch_apis ported_apis(struct arena *arena, const struct matrix *matrix,
				     const char *torch_version)
{
	struct torch_apis apis = {0};

	if (!torch_version)
		return apis;
	VEC_EACH(api, &matrix->torch_api)
		if (api->port != PORT_NONE &&
		    (api_is_gone(api, torch_version) || (!api->gone && !api->first)))
			VEC_PUSH(arena, &apis, *api);
	return apis;
}

static bool is_define(const struct torch_api *api)
{
	return api->port == PORT_FLAGS && api->kind == API_IDENTIFIER && api->rewrite;
}

/* 17 for a row whose flag becomes -std=c++17, and 0 for any other row. */
static int standard_of(const struct torch_api *api)
{
	const char *const flag = "-std=c++";

	return api->port == PORT_FLAGS && api->rewrite && text_starts(api->rewrite, flag)
		       ? (int)strtol(api->rewrite + strlen(flag), NULL, 10)
		       : 0;
}

struct port_flags port_flags(struct arena *arena, const struct matrix *matrix,
			     const char *torch_version)
{
	const struct torch_apis apis = ported_apis(arena, matrix, torch_version);
	struct port_flags flags = {0};

	VEC_EACH(api, &apis) {
		flags.needs_headers |= api->port == PORT_HEADERS;
		if (is_define(api))
			VEC_PUSH(arena, &flags.defines,
				 arena_printf(arena, "%s=%s", api->symbol, api->rewrite));
		if (standard_of(api) > flags.standard)
			flags.standard = standard_of(api);
	}
	return flags;
}

const char *port_rows_digest(struct arena *arena, const struct matrix *matrix,
			     const char *torch_version)
{
	const struct torch_apis apis = ported_apis(arena, matrix, torch_version);
	struct port_flags flags = port_flags(arena, matrix, torch_version);
	struct buffer effects = {.arena = arena};

	strings_sort(&flags.defines);
	buffer_printf(&effects, "%d %d %s\n", flags.needs_headers, flags.standard,
		      strings_join(arena, &flags.defines, " "));
	VEC_EACH(api, &apis)
		if (api->port == PORT_REWRITE && api->rewrite)
			buffer_printf(&effects, "%d\n%s\n%s\n", api->kind,
				      api->pattern ? api->pattern : api->symbol, api->rewrite);
	return sha256_of(arena, buffer_slice(&effects));
}

/* Says what the headers and the wrappers are about to do for this source. */
static void report_uses(struct arena *arena, const struct build_spec *spec,
			const struct api_uses *uses)
{
	const int standard = port_flags(arena, spec->matrix, spec->torch_version).standard;
	struct strings supplied = {0};

	VEC_EACH(use, uses) {
		const struct torch_api *api = use->api;
		const char *used =
			arena_printf(arena, "%s (%s:%zu)", use->text, use->file, use->line);

		if (api->port == PORT_HEADERS)
			VEC_PUSH(arena, &supplied, use->text);
		else if (is_define(api))
			report_note(spec->reporter, "%s: using %s in place of %s", spec->name,
				    api->rewrite, used);
		else if (standard_of(api))
			report_note(spec->reporter, "%s: using -std=c++%d in place of %s",
				    spec->name, standard, used);
		else if (api->port == PORT_FLAGS && spec->targets.count)
			report_note(spec->reporter, "%s: using the plan's GPUs in place of %s",
				    spec->name, used);
	}
	if (supplied.count)
		report_note(spec->reporter, "%s: envd's headers supply what torch %s lacks: %s",
			    spec->name, spec->torch_version,
			    strings_in_words(arena, &supplied, "and"));
}

int port_source(struct arena *arena, const struct build_spec *spec, const char *project,
		struct error *err)
{
	const struct torch_apis apis = ported_apis(arena, spec->matrix, spec->torch_version);
	struct strings files = {0};
	struct api_uses uses;

	if (!spec->editable && port_patch(arena, spec, project, err) < 0)
		return -1;
	if (!apis.count)
		return 0;
	/* An editable's project lies among the user's data and environments. */
	if ((spec->editable ? folder_list_source : tree_list)(arena, project, &files, err) < 0)
		return -1;
	uses = api_scan(arena, &apis, project, &files, spec->toolkit);
	report_uses(arena, spec, &uses);
	VEC_EACH(api, &apis)
		if (!spec->editable && api->port == PORT_REWRITE && api->rewrite &&
		    port_rewrite(spec, project, &files, api, err) < 0)
			return -1;
	return 0;
}
