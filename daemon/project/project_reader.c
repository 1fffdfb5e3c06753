#include "project/project_reader.h"

#include "base/file.h"
#include "formats/name.h"
#include "formats/url.h"

struct project_need *project_add(struct project_reader *reader, const char *requirement,
				 const char *marker)
{
	struct project_needs *out = reader->out;

	if (marker)
		requirement = arena_printf(reader->arena, "%s ; %s", requirement, marker);
	VEC_PUSH(reader->arena, &out->entries,
		 (struct project_need){.text = requirement,
				       .origin = reader->path,
				       .strength = STRENGTH_MANIFEST});
	return &out->entries.items[out->entries.count - 1];
}

void project_unmet(struct project_reader *reader, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	strings_add_once(reader->arena, &reader->out->unmet,
			 arena_vprintf(reader->arena, format, arguments));
	va_end(arguments);
}

bool project_offer(struct project_reader *reader, struct project_parts *parts, const char *name)
{
	name = name_normalise(reader->arena, name);
	strings_add_once(reader->arena, &parts->offered, name);
	return strings_contain(&parts->wanted, name);
}

int project_strings(struct project_reader *reader, const cJSON *table, const char *key,
		    struct strings *out)
{
	const cJSON *list = json_get(table, key);

	*out = json_strings(reader->arena, table, key);
	if (list && (!cJSON_IsArray(list) || out->count != (size_t)cJSON_GetArraySize(list)))
		return error_input(reader->err, "'%s' must be a list of strings", key);
	return 0;
}

const char *project_path(const struct project_reader *reader, const char *path)
{
	return path_beside(reader->arena, reader->path, path);
}

/* git's "user@host:path" is "ssh://user@host/path". */
static const char *git_location(struct arena *arena, const char *remote, const cJSON *table)
{
	const char *revision = json_string(table, "rev"), *colon = strchr(remote, ':');

	revision = revision ? revision : json_string(table, "tag");
	revision = revision ? revision : json_string(table, "branch");
	if (colon && !url_scheme(arena, remote))
		remote = arena_printf(arena, "ssh://%.*s/%s", (int)(colon - remote), remote,
				      colon + 1);
	return arena_printf(arena, "%s%s%s%s", text_starts(remote, "git+") ? "" : "git+", remote,
			    revision ? "@" : "", revision ? revision : "");
}

const char *project_location(const struct project_reader *reader, const cJSON *table)
{
	const char *subdirectory = json_string(table, "subdirectory");
	const char *url = json_string(table, "url");

	if (json_string(table, "git"))
		url = git_location(reader->arena, json_string_or(table, "git", ""), table);
	else if (json_string(table, "path"))
		url = url_from_path(reader->arena,
				    project_path(reader, json_string_or(table, "path", "")));
	if (url && subdirectory)
		return arena_printf(reader->arena, "%s#subdirectory=%s", url, subdirectory);
	return url;
}

const char *markers_both(struct arena *arena, const char *a, const char *b)
{
	if (a && b)
		return arena_printf(arena, "(%s) and (%s)", a, b);
	return a ? a : b;
}
