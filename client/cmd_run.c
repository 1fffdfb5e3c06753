#include <signal.h>

#include "base/file.h"
#include "client.h"

enum {
	SETTINGS_LIMIT = 1 << 20
};

/* Only an environment with compilers, native packages or variables has any. */
static int apply_settings(struct arena *arena, const char *prefix, struct error *err)
{
	const char *path = path_join(arena, prefix, "etc/envd/activation.json");
	struct strings programs, variables;
	struct slice text;
	cJSON *settings;

	if (!path_exists(path))
		return 0;
	if (file_read(arena, path, SETTINGS_LIMIT, &text, err) < 0 ||
	    json_parse(arena, text, &settings, err) < 0) {
		error_context(err, "cannot use '%s'", path);
		return error_advice(err, "'envd sync' restores it.");
	}
	programs = json_strings(arena, settings, "programs");
	variables = json_strings(arena, settings, "variables");
	VEC_PUSH(arena, &programs, getenv("PATH"));
	setenv("PATH", strings_join(arena, &programs, ":"), 1);
	VEC_EACH(variable, &variables)
		putenv(arena_strdup(arena, *variable));
	return 0;
}

/* Does what bin/activate does, and becomes the program. It returns only on failure. */
static int run_in_prefix(struct invocation *invocation, struct outcome *out, struct error *err)
{
	struct arena *arena = invocation->arena;
	const char *given = json_string_or(invocation->options, "prefix", ".venv");
	const char *prefix, *search = getenv("PATH");
	char *const *arguments = strings_to_argv(arena, &invocation->operands);

	(void)out;
	if (service_recover(given, invocation->reporter, err) < 0)
		return -1;
	prefix = path_absolute(arena, given);
	if (!path_exists(path_join(arena, prefix, "bin/python"))) {
		error_input(err, "there is no environment at '%s'", given);
		return error_advice(err,
				    "Make one with 'envd install', or name another with --prefix.");
	}
	setenv("PATH", arena_printf(arena, "%s/bin:%s", prefix, search ? search : "/usr/bin:/bin"),
	       1);
	setenv("VIRTUAL_ENV", prefix, 1);
	unsetenv("PYTHONHOME");
	if (apply_settings(arena, prefix, err) < 0)
		return -1;
	signal(SIGPIPE, SIG_DFL);
	execvp(arguments[0], arguments);
	error_errno(err, "cannot run '%s'", arguments[0]);
	if (text_ends(arguments[0], ".py"))
		error_advice(err, "Put 'python' before a script.");
	else
		error_advice(err,
			     "'envd run' takes a program in the environment's bin/, or on PATH.");
	return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
}

const struct command run_command = {
	.name = "run",
	.operands = "PROGRAM [ARGUMENT...]",
	.summary = "Run a program in an environment",
	.fewest_operands = 1,
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_PLACES,
	.ends_options = true,
	.run = run_in_prefix,
};
