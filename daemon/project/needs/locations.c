/* Needs that are paths or URLs, in the form that a request keeps. */
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/web/url.h"
#include "project/needs.h"
#include "project/package_info.h"
#include "sources/source_tree.h"
#include "sources/url_variables.h"

const char *location_as_url(struct arena *arena, const char *location)
{
	return url_scheme(arena, location) ? location : url_from_path(arena, location);
}

static int find_name(struct catalog *catalog, const char *location, const char **name,
		     struct error *err)
{
	const char *file, *subdirectory;
	struct artifact artifact;
	struct wheel_name wheel;
	struct package_info project;

	if (location_with_values(catalog->arena, location, &location, err) < 0)
		return -1;
	file = url_file_name(catalog->arena, location);
	if (text_ends(file, ".whl")) {
		if (wheel_name_parse(catalog->arena, file, &wheel, err) < 0)
			return -1;
		*name = wheel.name;
		return 0;
	}
	if (artifact_of_location(catalog, location, &artifact, &subdirectory, err) < 0)
		return -1;
	if (source_read(catalog, &artifact, subdirectory, &project, err) < 0)
		return error_context(err, "cannot install '%s'", artifact.path);
	*name = project.metadata.name;
	if (*name && name_is_valid(*name))
		return 0;
	error_input(err, "'%s' does not say its name without being run", artifact.path);
	return error_advice(err, "Ask for it as 'NAME @ PATH or URL'.");
}

/* "./folder[extra]" becomes "name[extra] @ file:///...". */
static int name_location(struct catalog *catalog, const char *text, const char **out,
			 struct error *err)
{
	const char *extras = text_ends(text, "]") ? strrchr(text, '[') : NULL, *name;
	const char *location = location_as_url(
		catalog->arena,
		extras ? arena_strndup(catalog->arena, text, (size_t)(extras - text)) : text);

	if (find_name(catalog, location, &name, err) < 0)
		return -1;
	*out = arena_printf(catalog->arena, "%s%s @ %s", name, extras ? extras : "", location);
	return 0;
}

bool need_is_unnamed(const struct project_need *need)
{
	return location_is_direct(need->text) || (need->editable && !strchr(need->text, '@'));
}

int need_parse(struct catalog *catalog, const struct project_need *need, struct requirement *out,
	       struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *text = need->text;

	if (need_is_unnamed(need) &&
	    name_location(catalog,
			  location_is_direct(text) ? text : arena_printf(arena, "./%s", text),
			  &text, err) < 0)
		return -1;
	if (requirement_parse(arena, text, PARSE_STRICT, out, err) < 0)
		return -1;
	if (!out->url)
		return 0;
	out->url = location_as_url(arena, out->url);
	out->text = arena_printf(arena, "%.*s@ %s%s%s", (int)strcspn(out->text, "@"), out->text,
				 out->url, out->marker_text ? " ; " : "",
				 out->marker_text ? out->marker_text : "");
	return 0;
}

const char *requirement_rewrite(struct arena *arena, const struct requirement *requirement,
				const char *name, const char *middle)
{
	const char *marker = requirement->marker_text;

	return arena_printf(arena, "%s%s%s%s", name_with_extras(arena, name, &requirement->extras),
			    middle, marker ? " ; " : "", marker ? marker : "");
}
