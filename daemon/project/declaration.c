#include "project/declaration.h"

#include "formats/python/requirement.h"
#include "formats/text/ini.h"
#include "formats/text/scan.h"
#include "formats/text/toml.h"
#include "project/needs.h"

struct declared_list *declaration_extra(struct arena *arena, struct declaration *declaration,
					const char *name)
{
	name = name_normalise(arena, name);
	VEC_EACH(extra, &declaration->extras)
		if (text_equal(extra->name, name))
			return &extra->requirements;
	VEC_PUSH(arena, &declaration->extras, (struct declared_extra){.name = name});
	return &declaration->extras.items[declaration->extras.count - 1].requirements;
}

void declaration_add_script(struct arena *arena, struct declaration *declaration,
			    const char *entry_point)
{
	const char *at = entry_point;
	const struct slice name = slice_trim(scan_until(&at, "="));
	struct slice module;

	scan_text(&at, "=");
	scan_spaces(&at);
	module = scan_while(&at, LETTERS DIGITS "._");
	if (module.length && declaration->scripts.count < NEEDS_MAX_ITEMS)
		VEC_PUSH(arena, &declaration->scripts,
			 (struct console_script){slice_dup(arena, name), slice_dup(arena, module)});
}

struct pyproject {
	struct arena *arena;
	struct declaration *out;
	size_t *line;
	struct error *err;
};

/* An absent list is empty. Files may be one string as well. */
static int read_list(struct pyproject *pyproject, const cJSON *list, bool are_files,
		     struct declared_list *out)
{
	const bool is_list = list && cJSON_IsArray(list);

	for (const cJSON *item = is_list ? list->child : list; item;
	     item = is_list ? item->next : NULL) {
		if (!cJSON_IsString(item) || (!is_list && !are_files)) {
			*pyproject->line = toml_line_of(item);
			return error_input(pyproject->err, "'%s' must be a list of strings",
					   list->string);
		}
		VEC_PUSH(pyproject->arena, out,
			 (struct declared){item->valuestring, toml_line_of(item), are_files});
	}
	return 0;
}

static int read_extras(struct pyproject *pyproject, const cJSON *table, bool are_files)
{
	const cJSON *extra;

	if (cJSON_IsObject(table))
		cJSON_ArrayForEach(extra, table)
			if (read_list(pyproject, are_files ? json_get(extra, "file") : extra,
				      are_files,
				      declaration_extra(pyproject->arena, pyproject->out,
							extra->string)) < 0)
				return -1;
	return 0;
}

static void read_scripts(struct pyproject *pyproject, const cJSON *table)
{
	const cJSON *script;

	cJSON_ArrayForEach(script, table)
		if (cJSON_IsString(script))
			declaration_add_script(pyproject->arena, pyproject->out,
					       arena_printf(pyproject->arena, "%s=%s",
							    script->string, script->valuestring));
}

int declaration_of_pyproject(struct arena *arena, const cJSON *document, struct declaration *out,
			     size_t *line, struct error *err)
{
	const cJSON *project = json_get(document, "project"), *tool = json_get(document, "tool");
	const cJSON *poetry = json_get(tool, "poetry"),
		    *range = json_get(project, "requires-python");
	const cJSON *from_files = json_get(json_get(tool, "setuptools"), "dynamic");
	const struct strings dynamic = json_strings(arena, project, "dynamic");
	const bool has_dynamic_list = strings_contain(&dynamic, "dependencies");
	const bool has_dynamic_extras = strings_contain(&dynamic, "optional-dependencies");
	const cJSON *files =
		has_dynamic_list ? json_get(json_get(from_files, "dependencies"), "file") : NULL;
	const cJSON *named = json_string(project, "name") ? project : poetry;
	struct pyproject pyproject = {arena, out, line, err};

	*out = (struct declaration){
		.name = json_string(named, "name"),
		.version = json_string(project, "version"),
		.python_range = {.text = json_string(project, "requires-python"),
				 .line = toml_line_of(range)},
		.hides_requirements = has_dynamic_list && !files && !poetry,
		.is_package = json_string(named, "name"),
		.denies_package = cJSON_IsFalse(json_get(json_get(tool, "uv"), "package")) ||
				  cJSON_IsFalse(json_get(poetry, "package-mode")) ||
				  cJSON_IsFalse(json_get(json_get(tool, "pdm"), "distribution")),
	};
	read_scripts(&pyproject, json_get(project, "scripts"));
	read_scripts(&pyproject, json_get(project, "gui-scripts"));
	read_scripts(&pyproject, json_get(poetry, "scripts"));
	if (range && !out->python_range.text) {
		*line = out->python_range.line;
		return error_input(err, "'requires-python' must be a string, such as \">=3.9\"");
	}
	if (read_list(&pyproject, json_get(project, "dependencies"), false, &out->requirements) <
		    0 ||
	    read_list(&pyproject, files, true, &out->requirements) < 0 ||
	    read_extras(&pyproject, json_get(project, "optional-dependencies"), false) < 0 ||
	    (has_dynamic_extras &&
	     read_extras(&pyproject, json_get(from_files, "optional-dependencies"), true) < 0))
		return -1;
	out->is_static = project && !has_dynamic_list && !has_dynamic_extras;
	return 0;
}

/* One to a line, or "file: a.txt, b.txt". setuptools also splits a single line at semicolons. */
static void read_config_list(struct arena *arena, const struct ini_entry *entry,
			     struct declared_list *out)
{
	const char *value = entry ? entry->value : "";
	const bool are_files = scan_text(&value, "file:");
	struct slice rest = slice_of(value), line;

	for (size_t i = 0; entry && i < entry->lines.count && slice_next(&rest, '\n', &line); i++) {
		char *text = slice_dup(arena, line), *comment = strstr(text, " #");
		const bool has_marker = strpbrk(text, "'\"");
		struct strings items;

		if (comment)
			*comment = '\0';
		items = strings_split(arena, text, are_files ? ", " : has_marker ? "" : ";");
		VEC_EACH(item, &items)
			VEC_PUSH(arena, out,
				 (struct declared){slice_dup(arena, slice_trim(slice_of(*item))),
						   entry->lines.items[i], are_files});
	}
}

int declaration_of_setup_config(struct arena *arena, const char *text, struct declaration *out,
				struct error *err)
{
	const struct ini_entry *range;
	struct declared_list scripts = {0};
	const char *version;
	struct ini ini;

	*out = (struct declaration){0};
	if (ini_parse(arena, slice_of(text), "=:", &ini, err) < 0)
		return -1;
	if (ini.count > NEEDS_MAX_ITEMS)
		return error_input(err, "it has too many entries; the limit is %d",
				   NEEDS_MAX_ITEMS);
	out->name = ini_get(&ini, "metadata", "name");
	out->is_package = out->name;
	version = ini_get(&ini, "metadata", "version");
	/* "attr:" and "file:" point elsewhere. */
	out->version = version && is_digit(*version) ? version : NULL;
	range = ini_find(&ini, "options", "python_requires");
	if (range && range->lines.count)
		out->python_range =
			(struct declared){.text = range->value, .line = range->lines.items[0]};
	read_config_list(arena, ini_find(&ini, "options", "install_requires"), &out->requirements);
	VEC_EACH(entry, &ini)
		if (text_equal(entry->section, "options.extras_require"))
			read_config_list(arena, entry, declaration_extra(arena, out, entry->key));
	read_config_list(arena, ini_find(&ini, "options.entry_points", "console_scripts"),
			 &scripts);
	read_config_list(arena, ini_find(&ini, "options.entry_points", "gui_scripts"), &scripts);
	VEC_EACH(script, &scripts)
		declaration_add_script(arena, out, script->text);
	return 0;
}
