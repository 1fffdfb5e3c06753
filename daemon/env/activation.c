/* What puts a prefix to use: the scripts for each shell, and the same settings for `envd run`. */
#include <ctype.h>

#include "base/file.h"
#include "base/json.h"
#include "env/fileset.h"

/*
 * Each script is a format with four strings: the lines that restore the spec's variables, the
 * prefix, the prompt, and the lines that set those variables. The old values are kept under the
 * names that Python's venv uses, so that activating a venv undoes this.
 */
#define ACTIVATE_SH                                                                                \
	"# Use with \". bin/activate\" in sh, bash or zsh. \"deactivate\" undoes it.\n"            \
	"if [ \"$(command -v deactivate)\" = deactivate ]; then deactivate; fi\n"                  \
	"\n"                                                                                       \
	"deactivate() {\n"                                                                         \
	"%s"                                                                                       \
	"    PATH=$_OLD_VIRTUAL_PATH\n"                                                            \
	"    if [ -n \"$_OLD_VIRTUAL_PYTHONHOME\" ]; then export "                                 \
	"PYTHONHOME=\"$_OLD_VIRTUAL_PYTHONHOME\"; fi\n"                                            \
	"    if [ -n \"$_OLD_VIRTUAL_PS1\" ]; then PS1=$_OLD_VIRTUAL_PS1; fi\n"                    \
	"    unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PYTHONHOME "      \
	"_OLD_VIRTUAL_PS1\n"                                                                       \
	"    unset -f deactivate\n"                                                                \
	"    hash -r 2>/dev/null || true\n"                                                        \
	"}\n"                                                                                      \
	"\n"                                                                                       \
	"VIRTUAL_ENV=%s\n"                                                                         \
	"VIRTUAL_ENV_PROMPT=%s\n"                                                                  \
	"_OLD_VIRTUAL_PATH=${PATH-}\n"                                                             \
	"_OLD_VIRTUAL_PYTHONHOME=${PYTHONHOME-}\n"                                                 \
	"_OLD_VIRTUAL_PS1=${PS1-}\n"                                                               \
	"PATH=$VIRTUAL_ENV/bin${PATH:+:$PATH}\n"                                                   \
	"%s"                                                                                       \
	"export VIRTUAL_ENV VIRTUAL_ENV_PROMPT PATH\n"                                             \
	"unset PYTHONHOME\n"                                                                       \
	"if [ -n \"${PS1-}\" ] && [ -z \"${VIRTUAL_ENV_DISABLE_PROMPT-}\" ]; then\n"               \
	"    PS1=\"($VIRTUAL_ENV_PROMPT) $PS1\"\n"                                                 \
	"fi\n"                                                                                     \
	"hash -r 2>/dev/null || true\n"

#define ACTIVATE_FISH                                                                              \
	"# Use with \"source bin/activate.fish\". \"deactivate\" undoes it.\n"                     \
	"functions -q deactivate; and deactivate\n"                                                \
	"\n"                                                                                       \
	"function deactivate\n"                                                                    \
	"%s"                                                                                       \
	"    set -gx PATH $_OLD_VIRTUAL_PATH\n"                                                    \
	"    test -n \"$_OLD_VIRTUAL_PYTHONHOME\"; and set -gx PYTHONHOME "                        \
	"$_OLD_VIRTUAL_PYTHONHOME\n"                                                               \
	"    if functions -q _old_fish_prompt\n"                                                   \
	"        functions -e fish_prompt\n"                                                       \
	"        functions -c _old_fish_prompt fish_prompt\n"                                      \
	"    end\n"                                                                                \
	"    for name in VIRTUAL_ENV VIRTUAL_ENV_PROMPT _OLD_VIRTUAL_PATH "                        \
	"_OLD_VIRTUAL_PYTHONHOME\n"                                                                \
	"        set -e $name\n"                                                                   \
	"    end\n"                                                                                \
	"    set -e _OLD_FISH_PROMPT_OVERRIDE\n"                                                   \
	"    functions -e _old_fish_prompt deactivate\n"                                           \
	"end\n"                                                                                    \
	"\n"                                                                                       \
	"set -gx VIRTUAL_ENV %s\n"                                                                 \
	"set -gx VIRTUAL_ENV_PROMPT %s\n"                                                          \
	"set -g _OLD_VIRTUAL_PATH $PATH\n"                                                         \
	"set -g _OLD_VIRTUAL_PYTHONHOME $PYTHONHOME\n"                                             \
	"set -gx PATH $VIRTUAL_ENV/bin $PATH\n"                                                    \
	"%s"                                                                                       \
	"set -e PYTHONHOME\n"                                                                      \
	"if test -z \"$VIRTUAL_ENV_DISABLE_PROMPT\"; and functions -q fish_prompt\n"               \
	"    set -g _OLD_FISH_PROMPT_OVERRIDE $VIRTUAL_ENV\n"                                      \
	"    functions -c fish_prompt _old_fish_prompt\n"                                          \
	"    function fish_prompt\n"                                                               \
	"        set -l lines (_old_fish_prompt)\n"                                                \
	"        echo -n \"($VIRTUAL_ENV_PROMPT) \"\n"                                             \
	"        string join -- \\n $lines\n"                                                      \
	"    end\n"                                                                                \
	"end\n"                                                                                    \
	"true\n"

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

void activation_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv)
{
	struct arena *arena = target->arena;
	const char *prompt = prompt_name(arena, target->prefix);
	cJSON *settings = json_new(arena);

	fileset_add_text(arena, venv, "bin/activate",
			 arena_printf(arena, ACTIVATE_SH, restoring(arena, spec, &sh),
				      sh.word(arena, target->prefix), prompt,
				      setting(arena, spec, &sh)));
	fileset_add_text(arena, venv, "bin/activate.fish",
			 arena_printf(arena, ACTIVATE_FISH, restoring(arena, spec, &fish),
				      fish.word(arena, target->prefix), prompt,
				      setting(arena, spec, &fish)));
	if (!spec->programs.count && !spec->variables.count)
		return;
	cJSON_AddNumberToObject(settings, "format", 1);
	json_put_strings(settings, "programs", &spec->programs);
	json_put_strings(settings, "variables", &spec->variables);
	fileset_add_text(arena, venv, "etc/envd/activation.json", json_canonical(arena, settings));
}
