/* What pip and uv are set to use. */
#include "base/file.h"
#include "base/process.h"
#include "config/entries.h"
#include "formats/text/ini.h"
#include "formats/text/toml.h"

static const char blanks[] = " \t\r\n";

static const struct pip_option {
	const char *name, *key, *separators;
} pip_options[] = {
	{"no-index", "no-index", ""},
	{"index-url", "index-url", ""},
	{"extra-index-url", "extra-index-url", blanks},
	{"find-links", "find-links", blanks},
	{"cert", "ca-bundle", ""},
	{"proxy", "proxy", ""},
	{"trusted-host", "trusted-host", blanks},
};

struct pip_file {
	const char *path;
	struct ini ini;
};

struct pip_files VEC(struct pip_file);

/* Machines that share settings may lack a find-links folder, so those count as built in. */
static void add(struct setting_entries *entries, const char *key, struct strings values,
		const char *origin, const char *folder)
{
	setting_entries_add(entries,
			    (struct setting_entry){.key = key,
						   .values = values,
						   .origin = origin,
						   .folder = folder,
						   .built_in = text_equal(key, "find-links")});
}

static void read_pip_file(struct setting_entries *entries, const char *path,
			  struct pip_files *files)
{
	struct pip_file file = {.path = path};
	struct slice text;
	struct error why;

	if (!config_file_read(entries->arena, path, &text))
		return;
	if (ini_parse(entries->arena, text, "=:", &file.ini, &why) < 0)
		setting_entries_skip_file(entries, path, &why);
	else
		VEC_PUSH(entries->arena, files, file);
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
static struct pip_files read_pip_files(struct setting_entries *entries)
{
	struct arena *arena = entries->arena;
	const char *named = variable_value("PIP_CONFIG_FILE");
	const struct strings shared = values_of(arena, variable_value("XDG_CONFIG_DIRS"), ":");
	struct pip_files files = {0};

	if (text_equal(named, "/dev/null"))
		return files;
	read_pip_file(entries, named, &files);
	read_pip_file(entries, path_below(arena, variable_value("VIRTUAL_ENV"), "pip.conf"),
		      &files);
	if (!named || !path_exists(named)) {
		read_pip_file(entries, user_config_path(arena, "pip/pip.conf"), &files);
		read_pip_file(entries, home_path(arena, ".pip/pip.conf"), &files);
	}
	read_pip_file(entries, system_path(arena, "/etc/pip.conf"), &files);
	for (size_t i = shared.count; i--;)
		read_pip_file(entries, path_join(arena, shared.items[i], "pip/pip.conf"), &files);
	if (!shared.count)
		read_pip_file(entries, system_path(arena, "/etc/xdg/pip/pip.conf"), &files);
	return files;
}

static void add_pip_option(struct setting_entries *entries, const struct pip_files *files,
			   const struct pip_option *option)
{
	static const char *const sections[] = {"install", "global"};
	struct arena *arena = entries->arena;
	const char *variable = variable_for(arena, "PIP", option->name);

	add(entries, option->key, values_of(arena, getenv(variable), option->separators), variable,
	    NULL);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		VEC_EACH(file, files)
			add(entries, option->key,
			    without_comments(arena, ini_get(&file->ini, sections[i], option->name),
					     option->separators),
			    file->path, NULL);
}

void setting_entries_from_pip(struct setting_entries *entries)
{
	const struct pip_files files = read_pip_files(entries);

	for (size_t i = 0; i < COUNT_OF(pip_options); i++)
		add_pip_option(entries, &files, &pip_options[i]);
}

void setting_entries_named_from_pip(struct setting_entries *entries, const struct strings *names)
{
	const struct pip_files files = read_pip_files(entries);

	VEC_EACH(name, names)
		add_pip_option(entries, &files, &(struct pip_option){*name, *name, blanks});
}

static void add_uv_variable(struct setting_entries *entries, const char *key, const char *variable,
			    const char *separators)
{
	struct strings values = values_of(entries->arena, getenv(variable), separators);

	/* An index may be given as NAME=URL. */
	VEC_EACH(value, &values) {
		const size_t name = strcspn(*value, "=:/");

		if ((*value)[name] == '=')
			*value += name + 1;
	}
	add(entries, key, values, variable, NULL);
}

static void add_uv_table(struct setting_entries *entries, const cJSON *table, const char *path)
{
	struct arena *arena = entries->arena;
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
	add(entries, "no-index", values_of(arena, json_flag(table, "no-index") ? "true" : NULL, ""),
	    path, folder);
	add(entries, "index-url", values_of(arena, main_index, ""), path, folder);
	add(entries, "extra-index-url", extra, path, folder);
	add(entries, "find-links", links, path, folder);
	add(entries, "trusted-host", json_strings(arena, table, "allow-insecure-host"), path,
	    folder);
}

struct uv_table {
	const char *path;
	const cJSON *table;
};

struct uv_tables VEC(struct uv_table);

static void read_uv_file(struct setting_entries *entries, const char *path, struct uv_tables *out)
{
	struct slice text;
	struct error why;
	cJSON *root;

	if (!config_file_read(entries->arena, path, &text))
		return;
	path = path_absolute(entries->arena, path);
	if (toml_parse_settings(entries->arena, text, &root, &why) < 0) {
		setting_entries_skip_file(entries, path, &why);
		return;
	}
	VEC_PUSH(entries->arena, out, (struct uv_table){path, json_get(root, "pip")});
	VEC_PUSH(entries->arena, out, (struct uv_table){path, root});
}

/* Strongest first. */
static struct uv_tables read_uv_files(struct setting_entries *entries)
{
	struct uv_tables tables = {0};

	if (variable_value("UV_CONFIG_FILE")) {
		read_uv_file(entries, variable_value("UV_CONFIG_FILE"), &tables);
	} else if (!variable_value("UV_NO_CONFIG")) {
		read_uv_file(entries, "uv.toml", &tables);
		read_uv_file(entries, user_config_path(entries->arena, "uv/uv.toml"), &tables);
		read_uv_file(entries, system_path(entries->arena, "/etc/uv/uv.toml"), &tables);
	}
	return tables;
}

/* A table, or a list of tables, only shows that the option is set. */
static struct strings uv_words(struct arena *arena, const cJSON *table, const char *name)
{
	const cJSON *value = json_get(table, name);
	const struct strings words = json_strings(arena, table, name);

	if (!value || words.count)
		return words;
	if (cJSON_IsString(value))
		return values_of(arena, value->valuestring, "");
	return values_of(arena, cJSON_IsTrue(value) || value->child ? "true" : "false", "");
}

void setting_entries_named_from_uv(struct setting_entries *entries, const struct strings *names)
{
	struct arena *arena = entries->arena;
	const struct uv_tables tables = read_uv_files(entries);

	VEC_EACH(name, names) {
		const char *variable = variable_for(arena, "UV", *name);

		add(entries, *name, values_of(arena, getenv(variable), blanks), variable, NULL);
		VEC_EACH(each, &tables)
			add(entries, *name, uv_words(arena, each->table, *name), each->path, NULL);
	}
}

void setting_entries_from_uv(struct setting_entries *entries)
{
	const struct uv_tables tables = read_uv_files(entries);

	add_uv_variable(entries, "index-url", "UV_DEFAULT_INDEX", "");
	add_uv_variable(entries, "index-url", "UV_INDEX_URL", "");
	add_uv_variable(entries, "extra-index-url", "UV_INDEX", blanks);
	add_uv_variable(entries, "extra-index-url", "UV_EXTRA_INDEX_URL", blanks);
	add_uv_variable(entries, "find-links", "UV_FIND_LINKS", ",");
	add_uv_variable(entries, "trusted-host", "UV_INSECURE_HOST", blanks);
	VEC_EACH(each, &tables)
		add_uv_table(entries, each->table, each->path);
}
