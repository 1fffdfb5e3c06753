#include "project/readers/uv_settings.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/toml.h"
#include "formats/text/units.h"
#include "project/readers/linux_targets.h"

enum {
	MAX_MEMBERS = 1000
};

const cJSON *table_find_name(const cJSON *table, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const cJSON *item;

	cJSON_ArrayForEach(item, table)
		if (text_equal(name_normalise(scratch, item->string), name))
			return item;
	return NULL;
}

static bool is_wanted(struct arena *arena, const struct project_parts *parts, const char *name)
{
	return !name || strings_contain(&parts->wanted, name_normalise(arena, name));
}

int uv_sources_of(struct manifest_reader *reader, const struct uv_settings *settings,
		  const char *name, struct uv_sources *out)
{
	const cJSON *entry = table_find_name(table_in(settings->table, "sources"), name);
	const bool is_list = entry && cJSON_IsArray(entry);
	const struct project_choice *choice = reader->choice;
	uint64_t left = TARGETS_ALL;

	*out = (struct uv_sources){0};
	if (!entry && settings->root)
		return uv_sources_of(reader, settings->root, name, out);
	for (const cJSON *table = NULL; (table = next_variant(entry, table));) {
		uint64_t targets;

		if (needs_spend(reader->out, is_list, 0, reader->err) < 0 ||
		    targets_of_marker(json_string(table, "marker"), &choice->extras.wanted,
				      &targets, reader->err) < 0)
			return -1;
		if ((targets & left) &&
		    is_wanted(reader->arena, &choice->extras, json_string(table, "extra")) &&
		    is_wanted(reader->arena, &choice->groups, json_string(table, "group"))) {
			VEC_PUSH(reader->arena, out,
				 (struct uv_source){table, settings, targets & left});
			left &= ~targets;
		}
	}
	return 0;
}

static const cJSON *find_index(const struct uv_settings *settings, const char *name)
{
	const cJSON *index;

	cJSON_ArrayForEach(index, json_get(settings->table, "index"))
		if (name && text_equal(json_string(index, "name"), name) &&
		    json_string(index, "url"))
			return index;
	return settings->root ? find_index(settings->root, name) : NULL;
}

static void use_index(struct manifest_reader *reader, const cJSON *index, const char *package)
{
	const char *url = json_string(index, "url");

	if (url && text_equal(json_string(index, "format"), "flat"))
		reader_use_links(reader, url, package);
	else if (url)
		reader_use_index(reader, url, package);
}

bool uv_use_index(struct manifest_reader *reader, const struct uv_source *source,
		  const char *package)
{
	const cJSON *index = find_index(source->settings, json_string(source->table, "index"));

	if (index && (source->targets & targets_of_this_machine()))
		use_index(reader, index, package);
	return index;
}

static int add_limits(struct manifest_reader *reader, const cJSON *table, const char *key,
		      enum need_kind kind)
{
	struct requirement requirement;
	struct strings texts;
	const cJSON *item;

	reader->line = toml_line_of(json_get(table, key));
	if (reader_strings(reader, table, key, &texts) < 0)
		return -1;
	cJSON_ArrayForEach(item, json_get(table, key)) {
		reader->line = toml_line_of(item);
		if (needs_spend(reader->out, 1, 0, reader->err) < 0 ||
		    requirement_parse(reader->arena, item->valuestring, PARSE_STRICT, &requirement,
				      reader->err) < 0)
			return -1;
		reader_add(reader, requirement.text, NULL)->kind = kind;
	}
	return 0;
}

static int add_formats(struct manifest_reader *reader, const cJSON *table, const char *key,
		       struct strings *out)
{
	struct strings names;

	if (json_flag(table, key))
		strings_add_once(reader->arena, out, ":all:");
	key = arena_printf(reader->arena, "%s-package", key);
	reader->line = toml_line_of(json_get(table, key));
	if (reader_strings(reader, table, key, &names) < 0)
		return -1;
	VEC_EACH(name, &names)
		strings_add_once(reader->arena, out, name_normalise(reader->arena, *name));
	return 0;
}

/* The settings that change which files are installed, other than indexes and limits. */
static int add_choices(struct manifest_reader *reader, const cJSON *table)
{
	static const char *const unknown[] = {"build-constraint-dependencies",
					      "config-settings",
					      "dependency-metadata",
					      "exclude-dependencies",
					      "exclude-newer-package",
					      "extra-build-dependencies",
					      "extra-build-variables",
					      "no-sources",
					      "resolution"};
	const char *date = json_string_or(table, "exclude-newer", "");
	struct project_needs *out = reader->out;

	out->pre |= text_equal(json_string(table, "prerelease"), "allow");
	out->no_index |= json_flag(table, "no-index");
	if (timestamp_parse(date))
		out->exclude_newer = date;
	else if (json_get(table, "exclude-newer"))
		reader_unmet(reader, "uv's exclude-newer, which is not a date");
	for (size_t i = 0; i < COUNT_OF(unknown); i++)
		if (json_get(table, unknown[i]))
			reader_unmet(reader, "uv's %s", unknown[i]);
	if (add_formats(reader, table, "no-binary", &out->no_binary) < 0)
		return -1;
	return add_formats(reader, table, "no-build", &out->only_binary);
}

int uv_add_general(struct manifest_reader *reader, const struct uv_settings *settings)
{
	const cJSON *table = settings->table, *item;

	cJSON_ArrayForEach(item, json_get(table, "index")) {
		reader->line = toml_line_of(item);
		if (!json_flag(item, "explicit"))
			use_index(reader, item, NULL);
	}
	cJSON_ArrayForEach(item, json_get(table, "extra-index-url")) {
		reader->line = toml_line_of(item);
		if (cJSON_IsString(item))
			reader_use_index(reader, item->valuestring, NULL);
	}
	cJSON_ArrayForEach(item, json_get(table, "find-links"))
		if (cJSON_IsString(item))
			strings_add_once(
				reader->arena, &reader->out->find_links,
				strstr(item->valuestring, "://")
					? item->valuestring
					: path_absolute(reader->arena,
							reader_path(reader, item->valuestring)));
	reader->line = toml_line_of(json_get(table, "index-url"));
	if (json_string(table, "index-url"))
		reader_use_index(reader, json_string_or(table, "index-url", ""), NULL);
	if (add_choices(reader, table) < 0 ||
	    add_limits(reader, table, "constraint-dependencies", NEED_CONSTRAINT) < 0)
		return -1;
	return add_limits(reader, table, "override-dependencies", NEED_OVERRIDE);
}

/* Scores a source of torch, where 0 is unusable. With a GPU the newest CUDA scores highest. */
static long suitability(const struct manifest_reader *reader, const struct uv_settings *settings,
			const cJSON *source)
{
	const cJSON *index = find_index(settings, json_string(source, "index"));
	const char *variant = torch_index_variant(reader->arena, json_string_or(index, "url", ""));
	uint64_t targets;

	if (!variant ||
	    targets_of_marker(json_string(source, "marker"), NULL, &targets, IGNORE_ERROR) < 0 ||
	    !(targets & targets_of_this_machine()))
		return 0;
	if (text_equal(variant, "cpu"))
		return reader->discovery->has_gpu ? 0 : LONG_MAX;
	return text_starts(variant, "cu") ? strtol(variant + strlen("cu"), NULL, 10) : 0;
}

void uv_choose_torch_build(struct manifest_reader *reader, const struct uv_settings *settings)
{
	const cJSON *sources = table_find_name(table_in(settings->table, "sources"), "torch"),
		    *source;
	struct project_parts *best_parts = NULL;
	const char *best_name = NULL;
	long best = 0;

	cJSON_ArrayForEach(source, sources) {
		const char *extra = json_string(source, "extra");
		const char *name = extra ? extra : json_string(source, "group");
		struct project_parts *parts =
			extra ? &reader->choice->extras : &reader->choice->groups;
		const long score = suitability(reader, settings, source);

		if (name && is_wanted(reader->arena, parts, name))
			return;
		if (name && score > best) {
			best = score;
			best_name = name_normalise(reader->arena, name);
			best_parts = parts;
		}
	}
	if (!best_parts)
		return;
	VEC_PUSH(reader->arena, &best_parts->wanted, best_name);
	VEC_PUSH(reader->arena, &reader->discovery->notes,
		 arena_printf(reader->arena,
			      "taking torch as %s has it for %s; --%s names another build",
			      reader->path, best_name,
			      best_parts == &reader->choice->extras ? "extra" : "group"));
}

/* The folders that a pattern such as "libs/x*" names, from the workspace's own. */
static struct strings expand(struct arena *arena, const char *root, const char *pattern)
{
	const struct strings parts = strings_split(arena, pattern, "/");
	struct strings found = {0};

	VEC_PUSH(arena, &found, "");
	VEC_EACH(part, &parts) {
		const struct strings parents = found;

		if (text_equal(*part, "."))
			continue;
		found = (struct strings){0};
		VEC_EACH(parent, &parents) {
			struct strings names = {0};

			if (strpbrk(*part, "*?["))
				names = folder_names(arena, path_join(arena, root, *parent));
			else
				VEC_PUSH(arena, &found, path_join(arena, *parent, *part));
			VEC_EACH(name, &names)
				if (found.count < MAX_MEMBERS &&
				    fnmatch(*part, *name, FNM_PERIOD) == 0)
					VEC_PUSH(arena, &found, path_join(arena, *parent, *name));
		}
	}
	return found;
}

struct strings uv_workspace_members(struct arena *arena, const struct uv_settings *settings)
{
	const cJSON *workspace = json_get(settings->table, "workspace");
	const struct strings patterns = json_strings(arena, workspace, "members");
	const struct strings excluded = json_strings(arena, workspace, "exclude");
	struct strings files = {0};

	VEC_EACH(pattern, &patterns) {
		const struct strings folders =
			expand(arena, path_parent(arena, settings->path), *pattern);

		VEC_EACH(folder, &folders) {
			const char *file = path_beside(arena, settings->path,
						       path_join(arena, *folder, "pyproject.toml"));
			bool is_member = **folder && files.count < MAX_MEMBERS && path_exists(file);

			VEC_EACH(other, &excluded)
				is_member =
					is_member && fnmatch(*other, *folder, FNM_PATHNAME) != 0;
			if (is_member)
				strings_add_once(arena, &files, file);
		}
	}
	return files;
}
