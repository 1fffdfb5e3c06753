/* What puts a prefix to use: the scripts for each shell, and the same settings for `envd run`. */
#include <ctype.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/json.h"
#include "env/fileset.h"

#define SETTINGS_FILE "etc/envd/activation.json"

enum {
	SETTINGS_LIMIT = 1 << 20
};

/*
 * The files of scripts/. They keep the old values under the names that Python's venv uses, so that
 * activating a venv undoes them.
 */
extern const struct embedded_file embedded_env_scripts[];

/* A shell expands its prompt each time that it shows it, so the name keeps no special character. */
static const char *prompt_name(struct arena *arena, const char *prefix)
{
	char *name = slice_dup(arena, slice_of(path_name(prefix)));

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (unsigned char)*c < 0x80 && !strchr("+-.", *c))
			*c = '_';
	return name;
}

static const char *fish_word(struct arena *arena, const char *text)
{
	return arena_printf(
		arena, "'%s'",
		text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "'", "\\'"));
}

/* A shell's words for the spec's part of activation. */
struct dialect {
	const char *(*word)(struct arena *arena, const char *text);
	const char *prepend, *set, *restore;
};

static const struct dialect sh = {
	.word = text_shell_word,
	.prepend = "PATH={value}:$PATH\n",
	.set = "if [ -n \"${{name}+set}\" ]; then _ENVD_OLD_{name}=${name}; fi\n"
	       "export {name}={value}\n",
	.restore = "    if [ -n \"${_ENVD_OLD_{name}+set}\" ]; then {name}=$_ENVD_OLD_{name}; "
		   "else unset {name}; fi\n"
		   "    unset _ENVD_OLD_{name}\n",
};

static const struct dialect fish = {
	.word = fish_word,
	.prepend = "set -gx PATH {value} $PATH\n",
	.set = "set -q {name}; and set -g _envd_old_{name} \"${name}\"\n"
	       "set -gx {name} {value}\n",
	.restore = "    set -e {name}\n"
		   "    set -q _envd_old_{name}; and set -gx {name} $_envd_old_{name}\n"
		   "    set -e _envd_old_{name}\n",
};

static const char *fill(struct arena *arena, const char *form, const char *variable,
			const char *value)
{
	const char *name = arena_strndup(arena, variable, strcspn(variable, "="));

	return text_replace(arena, text_replace(arena, form, "{name}", name), "{value}", value);
}

static const char *setting(struct arena *arena, const struct env_spec *spec,
			   const struct dialect *shell)
{
	struct buffer lines = {.arena = arena};

	for (size_t i = spec->programs.count; i-- > 0;)
		buffer_puts(&lines, fill(arena, shell->prepend, "",
					 shell->word(arena, spec->programs.items[i])));
	VEC_EACH(variable, &spec->variables)
		buffer_puts(&lines, fill(arena, shell->set, *variable,
					 shell->word(arena, strchr(*variable, '=') + 1)));
	return buffer_text(&lines);
}

static const char *restoring(struct arena *arena, const struct env_spec *spec,
			     const struct dialect *shell)
{
	struct buffer lines = {.arena = arena};

	VEC_EACH(variable, &spec->variables)
		buffer_puts(&lines, fill(arena, shell->restore, *variable, ""));
	return buffer_text(&lines);
}

/* The marks stand in each script in this order. A value is never searched for marks. */
static void add_script(const struct target *target, const struct env_spec *spec, const char *name,
		       const struct dialect *shell, struct fileset *venv)
{
	struct arena *arena = target->arena;
	const char *const marks[][2] = {
		{"# @RESTORE@\n", restoring(arena, spec, shell)},
		{"@PREFIX@", shell->word(arena, target->prefix)},
		{"@PROMPT@", prompt_name(arena, target->prefix)},
		{"# @SET@\n", setting(arena, spec, shell)},
	};
	const char *rest = slice_dup(arena, embedded_find(embedded_env_scripts, name));
	struct buffer script = {.arena = arena};

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *mark = strstr(rest, marks[i][0]);

		buffer_printf(&script, "%.*s%s", (int)(mark - rest), rest, marks[i][1]);
		rest = mark + strlen(marks[i][0]);
	}
	buffer_puts(&script, rest);
	fileset_add_text(arena, venv, path_join(arena, "bin", name), buffer_text(&script));
}

void activation_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv)
{
	struct arena *arena = target->arena;
	cJSON *settings = json_new(arena);

	add_script(target, spec, "activate", &sh, venv);
	add_script(target, spec, "activate.fish", &fish, venv);
	if (!spec->programs.count && !spec->variables.count && !spec->package_variables)
		return;
	cJSON_AddNumberToObject(settings, "format", 1);
	json_put_strings(settings, "programs", &spec->programs);
	json_put_strings(settings, "variables", &spec->variables);
	if (spec->package_variables) {
		json_put(settings, "prefix", target->prefix);
		cJSON_AddItemToObject(settings, "packages",
				      cJSON_Duplicate(spec->package_variables, true));
	}
	fileset_add_text(arena, venv, SETTINGS_FILE, json_canonical(arena, settings));
}

const cJSON *env_recorded_variables(struct arena *arena, const char *prefix)
{
	const struct slice text =
		file_read_or_empty(arena, path_join(arena, prefix, SETTINGS_FILE), SETTINGS_LIMIT);
	cJSON *settings;

	if (json_parse(arena, text, &settings, IGNORE_ERROR) < 0 ||
	    !text_equal(json_string(settings, "prefix"), prefix))
		return NULL;
	return json_get(settings, "packages");
}
