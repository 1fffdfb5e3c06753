/* What pip and uv are set to use. */
#include "base/file.h"
#include "base/process.h"
#include "formats/ini.h"
#include "formats/toml.h"
#include "ops/choices.h"

static const char blanks[] = " \t\r\n";

static const struct pip_option {
	const char *name, *variable, *key, *separators;
} pip_options[] = {
	{"no-index", "PIP_NO_INDEX", "no-index", ""},
	{"index-url", "PIP_INDEX_URL", "index-url", ""},
	{"extra-index-url", "PIP_EXTRA_INDEX_URL", "extra-index-url", blanks},
	{"find-links", "PIP_FIND_LINKS", "find-links", blanks},
	{"cert", "PIP_CERT", "ca-bundle", ""},
	{"proxy", "PIP_PROXY", "proxy", ""},
};

struct pip_file {
	const char *path;
	struct ini ini;
};

struct pip_files VEC(struct pip_file);

/* Machines name folders of wheels that only some of them have, so those may be missing. */
static void add(struct choices *choices, const char *key, struct strings values, const char *origin,
		const char *folder)
{
	choices_add(choices, (struct choice){key, values, origin, folder,
					     text_equal(key, "find-links"), NULL});
}

static void read_pip_file(struct choices *choices, const char *path, struct pip_files *files)
{
	struct pip_file file = {.path = path};
	struct slice text;
	struct error why;

	if (!read_if_there(choices->arena, path, &text))
		return;
	if (ini_parse(choices->arena, text, "=:", &file.ini, &why) < 0)
		choices_pass_over(choices, path, &why);
	else
		VEC_PUSH(choices->arena, files, file);
}

/* pip takes a comment after an address for more addresses, and passes over those. */
static struct strings without_comments(struct arena *arena, const char *text,
				       const char *separators)
{
	const struct strings lines = values_of(arena, text, *separators ? "\n" : "");
	struct strings values = {0};

	VEC_EACH(line, &lines) {
		const struct strings words = values_of(arena, *line, separators);

		for (size_t i = 0; i < words.count && !strchr("#;", *words.items[i]); i++)
			VEC_PUSH(arena, &values, words.items[i]);
	}
	return values;
}

/* Strongest first, which is the reverse of the order in which pip loads them. */
static struct pip_files read_pip_files(struct choices *choices)
{
	struct arena *arena = choices->arena;
	const char *named = variable_value("PIP_CONFIG_FILE");
	const struct strings shared = values_of(arena, variable_value("XDG_CONFIG_DIRS"), ":");
	struct pip_files files = {0};

	if (text_equal(named, "/dev/null"))
		return files;
	read_pip_file(choices, named, &files);
	read_pip_file(choices, path_below(arena, variable_value("VIRTUAL_ENV"), "pip.conf"),
		      &files);
	if (!named || !path_exists(named)) {
		read_pip_file(choices, user_config_path(arena, "pip/pip.conf"), &files);
		read_pip_file(choices, home_path(arena, ".pip/pip.conf"), &files);
	}
	read_pip_file(choices, system_path(arena, "/etc/pip.conf"), &files);
	for (size_t i = shared.count; i--;)
		read_pip_file(choices, path_join(arena, shared.items[i], "pip/pip.conf"), &files);
	if (!shared.count)
		read_pip_file(choices, system_path(arena, "/etc/xdg/pip/pip.conf"), &files);
	return files;
}

void choices_from_pip(struct choices *choices)
{
	static const char *const sections[] = {"install", "global"};
	struct arena *arena = choices->arena;
	const struct pip_files files = read_pip_files(choices);

	for (const struct pip_option *option = pip_options;
	     option < pip_options + COUNT_OF(pip_options); option++) {
		add(choices, option->key,
		    values_of(arena, getenv(option->variable), option->separators),
		    option->variable, NULL);
		for (size_t i = 0; i < COUNT_OF(sections); i++)
			VEC_EACH(file, &files)
				add(choices, option->key,
				    without_comments(arena,
						     ini_get(&file->ini, sections[i], option->name),
						     option->separators),
				    file->path, NULL);
	}
}

static void add_uv_variable(struct choices *choices, const char *key, const char *variable,
			    const char *separators)
{
	struct strings values = values_of(choices->arena, getenv(variable), separators);

	/* An index may be given as NAME=URL. */
	VEC_EACH(value, &values) {
		const size_t name = strcspn(*value, "=:/");

		if ((*value)[name] == '=')
			*value += name + 1;
	}
	add(choices, key, values, variable, NULL);
}

static void add_uv_table(struct choices *choices, const cJSON *table, const char *path)
{
	struct arena *arena = choices->arena;
	const char *folder = path_parent(arena, path), *main_index = NULL;
	struct strings extra = {0}, links = json_strings(arena, table, "find-links");
	const struct strings plain_extra = json_strings(arena, table, "extra-index-url");
	const cJSON *indexes = json_get(table, "index"), *index;

	cJSON_ArrayForEach(index, indexes) {
		const char *url = json_string(index, "url");

		/* An explicit index serves only the packages that a project pins to it. */
		if (!url || json_flag(index, "explicit"))
			continue;
		if (text_equal(json_string(index, "format"), "flat"))
			VEC_PUSH(arena, &links, url);
		else if (!json_flag(index, "default"))
			VEC_PUSH(arena, &extra, url);
		else if (!main_index)
			main_index = url;
	}
	strings_extend(arena, &extra, &plain_extra);
	main_index = main_index ? main_index : json_string(table, "index-url");
	add(choices, "no-index", values_of(arena, json_flag(table, "no-index") ? "true" : NULL, ""),
	    path, folder);
	add(choices, "index-url", values_of(arena, main_index, ""), path, folder);
	add(choices, "extra-index-url", extra, path, folder);
	add(choices, "find-links", links, path, folder);
}

static void add_uv_file(struct choices *choices, const char *path)
{
	struct slice text;
	struct error why;
	cJSON *root;

	if (!read_if_there(choices->arena, path, &text))
		return;
	if (toml_parse(choices->arena, text, &root, &why) < 0) {
		choices_pass_over(choices, path, &why);
		return;
	}
	add_uv_table(choices, json_get(root, "pip"), path);
	add_uv_table(choices, root, path);
}

void choices_from_uv(struct choices *choices)
{
	add_uv_variable(choices, "index-url", "UV_DEFAULT_INDEX", "");
	add_uv_variable(choices, "index-url", "UV_INDEX_URL", "");
	add_uv_variable(choices, "extra-index-url", "UV_INDEX", blanks);
	add_uv_variable(choices, "extra-index-url", "UV_EXTRA_INDEX_URL", blanks);
	add_uv_variable(choices, "find-links", "UV_FIND_LINKS", ",");
	if (variable_value("UV_CONFIG_FILE")) {
		add_uv_file(choices, variable_value("UV_CONFIG_FILE"));
	} else if (!variable_value("UV_NO_CONFIG")) {
		add_uv_file(choices, user_config_path(choices->arena, "uv/uv.toml"));
		add_uv_file(choices, system_path(choices->arena, "/etc/uv/uv.toml"));
	}
}
