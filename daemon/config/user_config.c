#include "config/user_config.h"

#include <sys/stat.h>

#include "base/file.h"
#include "config/entries.h"
#include "formats/text/encoding.h"
#include "formats/text/toml.h"

int user_config_read(struct arena *arena, struct user_config *out, struct error *err)
{
	const char *path = user_config_path(arena, "envd/config.toml");
	struct slice bytes = slice_of("");

	if (!path) {
		error_input(err, "there is no home folder to keep envd's settings in");
		return error_advice(err, "Set XDG_CONFIG_HOME.");
	}
	*out = (struct user_config){.arena = arena, .path = path_absolute(arena, path)};
	if (path_exists(out->path) &&
	    file_read(arena, out->path, CONFIG_FILE_LIMIT, &bytes, err) < 0)
		return -1;
	if (text_from_file(arena, bytes, &out->text, err) < 0 ||
	    toml_parse_settings(arena, bytes, &out->settings, err) < 0)
		return error_context(err, "in '%s'", path);
	/* The file is written back as UTF-8, with a byte order mark if it was so before. */
	if (utf8_without_mark(bytes).data != bytes.data)
		out->text = bytes.data;
	return 0;
}

/* The fewest whole lines that are TOML by themselves: a value may run over several. */
static struct slice next_statement(const char *text, const char *key, bool *sets_key)
{
	struct slice statement = {text, 0};

	*sets_key = false;
	while (text[statement.length]) {
		AUTO_ARENA struct arena *scratch = arena_new();
		cJSON *parsed;

		statement.length += strcspn(text + statement.length, "\r\n");
		statement.length += text[statement.length] == '\r';
		statement.length += text[statement.length] == '\n';
		if (toml_parse_settings(scratch, statement, &parsed, IGNORE_ERROR) == 0) {
			*sets_key = json_get(parsed, key);
			break;
		}
	}
	return statement;
}

/* What the user wrote beside an old value stays, with that value, as a comment. */
static void keep_comments(struct buffer *out, struct slice statement)
{
	struct slice line;

	if (memchr(statement.data, '#', statement.length))
		while (slice_next(&statement, '\n', &line))
			buffer_printf(out, "# %.*s\n", (int)line.length, line.data);
}

/* JSON's strings and arrays are TOML's too. */
void user_config_set(struct user_config *config, const char *key, const cJSON *value)
{
	const char *end = strstr(config->text, "\r\n") ? "\r\n" : "\n";
	const char *line = value ? arena_printf(config->arena, "%s = %s%s", key,
						json_compact(config->arena, value), end)
				 : "";
	const char *rest = utf8_without_mark(slice_of(config->text)).data;
	struct buffer out = {.arena = config->arena};

	buffer_add(&out, config->text, (size_t)(rest - config->text));
	while (*rest) {
		bool sets_key;
		const struct slice statement = next_statement(rest, key, &sets_key);

		rest += statement.length;
		if (sets_key) {
			keep_comments(&out, statement);
			buffer_puts(&out, line);
			line = "";
		} else {
			buffer_add(&out, statement.data, statement.length);
			buffer_puts(&out, strchr("\r\n", rest[-1]) ? "" : end);
		}
	}
	buffer_puts(&out, line);
	config->text = buffer_text(&out);
}

void user_config_set_text(struct user_config *config, const char *key, const char *text)
{
	cJSON *holder = json_new(config->arena);

	json_put(holder, key, text);
	if (!text_equal(json_string(config->settings, key), text) || !text)
		user_config_set(config, key, json_get(holder, key));
}

/* The mask is the whole process's, and no other thread runs in a job that changes settings. */
int secret_publish(const char *path, struct slice content, struct error *err)
{
	const mode_t mask = umask(S_IRWXG | S_IRWXO);
	const int result = file_publish(path, content, err);

	umask(mask);
	return result;
}

int user_config_write(const struct user_config *config, struct error *err)
{
	struct stat before;
	const bool existed = stat(config->path, &before) == 0;

	if (secret_publish(config->path, slice_of(config->text), err) < 0)
		return -1;
	if (existed)
		chmod(config->path, before.st_mode & ACCESSPERMS);
	return 0;
}
