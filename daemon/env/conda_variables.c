/*
 * What a conda package sets on activation. Its scripts are only read: a line counts if it exports a
 * fixed text, under no condition.
 */
#include "base/file.h"
#include "env/env.h"
#include "formats/text/scan.h"

/* The prefix stands as this until the end, so that its own characters are never taken for syntax.
 */
#define PREFIX_MARK "\001"

static const char *with_prefix_marked(struct arena *arena, const char *text)
{
	text = text_replace(arena, text, "${CONDA_PREFIX}", PREFIX_MARK);
	text = text_replace(arena, text, "$CONDA_PREFIX/", PREFIX_MARK "/");
	text = text_replace(arena, text, "$CONDA_PREFIX\"", PREFIX_MARK "\"");
	return text_ends(text, "$CONDA_PREFIX")
		       ? arena_printf(arena, "%.*s" PREFIX_MARK,
				      (int)(strlen(text) - strlen("$CONDA_PREFIX")), text)
		       : text;
}

/* NULL if a shell would have to work the value out. */
static const char *fixed_value(struct arena *arena, const char *written)
{
	const char *at = with_prefix_marked(arena, written);
	struct buffer value = {.arena = arena};
	char quote = 0;

	for (; *at && (quote || !is_space(*at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && is_one_of(*at, "'\""))
			quote = *at;
		else if (is_one_of(*at, quote == '\'' ? PREFIX_MARK
					: quote       ? "$`\\"
						      : "$`\\;&|<>()~"))
			return NULL;
		else
			buffer_add(&value, at, 1);
	}
	scan_spaces(&at);
	return !quote && (!*at || *at == '#') ? buffer_text(&value) : NULL;
}

/* How many blocks the line opens, less those that it closes. */
static int depth_change(struct arena *arena, const char *line)
{
	const struct strings commands = strings_split(arena, line, ";");
	int change = 0;

	VEC_EACH(command, &commands) {
		const struct strings words = strings_split(arena, *command, SPACES);

		if (!words.count)
			continue;
		change += path_matches("@(if|case|for|while|until)", words.items[0]) ||
			  text_equal(words.items[words.count - 1], "{") ||
			  text_ends(words.items[words.count - 1], "(){");
		change -= path_matches("@(fi|esac|done|})", words.items[0]);
	}
	return change;
}

static void read_script(struct arena *arena, const char *text, struct strings *out)
{
	const struct strings lines = strings_split(arena, text, "\r\n");
	int depth = 0;

	VEC_EACH(line, &lines) {
		const char *at = *line, *name, *value;

		if (at[strspn(at, SPACES)] == '#')
			continue;
		depth += depth_change(arena, at);
		if (depth || !scan_text(&at, "export "))
			continue;
		name = slice_dup(arena, scan_while(&at, LETTERS DIGITS "_"));
		value = scan_text(&at, "=") ? fixed_value(arena, at) : NULL;
		if (value)
			strings_set_variable(arena, out, arena_printf(arena, "%s=%s", name, value));
	}
}

static void read_json(struct arena *arena, struct slice text, struct strings *out)
{
	const cJSON *item;
	cJSON *object;

	if (json_parse(arena, text, &object, IGNORE_ERROR) < 0 || !cJSON_IsObject(object))
		return;
	cJSON_ArrayForEach(item, object)
		if (cJSON_IsString(item) && !strchr(item->string, '='))
			strings_set_variable(
				arena, out,
				arena_printf(arena, "%s=%s", item->string, item->valuestring));
}

/* Where the package was built, which its files name in place of the prefix; or NULL. */
static const char *placeholder_of(struct arena *arena, const struct store_entry *entry,
				  const char *path)
{
	const cJSON *row;
	struct slice text;
	cJSON *listing;

	if (store_entry_find(entry, "info/paths.json") &&
	    store_entry_read(arena, entry, "info/paths.json", &text, IGNORE_ERROR) == 0 &&
	    json_parse(arena, text, &listing, IGNORE_ERROR) == 0)
		cJSON_ArrayForEach(row, json_get(listing, "paths"))
			if (text_equal(json_string(row, "_path"), path) &&
			    *json_string_or(row, "prefix_placeholder", ""))
				return json_string(row, "prefix_placeholder");
	return NULL;
}

struct strings env_package_variables(struct arena *arena, const struct store_entry *entry,
				     const char *prefix)
{
	struct strings all = {0};

	VEC_EACH(file, &entry->files) {
		const bool is_script = text_starts(file->path, "etc/conda/activate.d/") &&
				       text_ends(file->path, ".sh");
		const char *placeholder;
		struct strings found = {0};
		struct slice text;

		if ((!is_script && !text_starts(file->path, "etc/conda/env_vars.d/")) ||
		    store_entry_read(arena, entry, file->path, &text, IGNORE_ERROR) < 0)
			continue;
		if (is_script)
			read_script(arena, text.data, &found);
		else
			read_json(arena, text, &found);
		placeholder = found.count ? placeholder_of(arena, entry, file->path) : NULL;
		VEC_EACH(variable, &found) {
			const char *marked = placeholder ? text_replace(arena, *variable,
									placeholder, PREFIX_MARK)
							 : *variable;

			strings_set_variable(arena, &all,
					     text_replace(arena, marked, PREFIX_MARK, prefix));
		}
	}
	return all;
}
