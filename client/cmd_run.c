#include <signal.h>

#include "base/file.h"
#include "base/process.h"
#include "client.h"

enum {
	SETTINGS_LIMIT = 1 << 20
};

extern const char embedded_texts_hash[];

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

/* The folder in envd's home that has texts/run/, or NULL if it cannot be written. */
static const char *hint_scripts(struct arena *arena, const char *home)
{
	/* The one that Python starts comes last, so that it never lacks the other. */
	static const struct {
		const char *text, *module;
	} scripts[] = {{"run/hint.py", "_envd_run_hint.py"},
		       {"run/start_hint.py", "sitecustomize.py"}};
	const char *folder = arena_printf(arena, "%s/run-hint/%s", home, embedded_texts_hash);

	for (size_t i = 0; i < COUNT_OF(scripts); i++) {
		const char *path = path_join(arena, folder, scripts[i].module);

		if (!path_exists(path) &&
		    (folder_make(folder, IGNORE_ERROR) < 0 ||
		     file_publish(path, embedded_find(embedded_texts, scripts[i].text),
				  IGNORE_ERROR) < 0))
			return NULL;
	}
	return folder;
}

/*
 * Has Python itself ask `envd diagnose` about an uncaught exception. To read the program's output,
 * envd would have to stand between it and the terminal, which changes pagers, signals and job
 * control.
 */
static void arrange_hint(const struct invocation *invocation, const char *prefix)
{
	struct arena *arena = invocation->arena;
	const char *earlier = variable_value("PYTHONPATH"), *home, *folder;

	if (!isatty(STDERR_FILENO) || json_flag(invocation->options, "quiet") ||
	    service_home(arena, invocation->options, &home, IGNORE_ERROR) < 0 || strchr(home, ':'))
		return;
	folder = hint_scripts(arena, home);
	if (!folder)
		return;
	const char *words[] = {path_absolute(arena, "/proc/self/exe"),
			       "diagnose",
			       "--json",
			       "--no-daemon",
			       "--home",
			       home,
			       "--prefix",
			       prefix};
	cJSON *holder = json_new(arena);

	json_put_strings(holder, "words",
			 &(struct strings){.items = words, .count = COUNT_OF(words)});
	setenv("ENVD_RUN_HINT", json_compact(arena, json_get(holder, "words")), 1);
	setenv("PYTHONPATH", earlier ? arena_printf(arena, "%s:%s", folder, earlier) : folder, 1);
}

/*
 * Scripts are often run from their own folder. Above it only the user's own environment counts,
 * since anyone may make one in a folder such as /tmp.
 */
static const char *nearest_prefix(struct arena *arena)
{
	if (path_exists(".venv"))
		return ".venv";
	for (const char *folder = path_absolute(arena, "."); !text_equal(folder, "/");) {
		const char *prefix;
		struct stat status;

		folder = path_parent(arena, folder);
		prefix = path_join(arena, folder, ".venv");
		if (lstat(prefix, &status) == 0)
			return status.st_uid == geteuid() ? prefix : ".venv";
	}
	return ".venv";
}

/* Does what bin/activate does, and becomes the program. It returns only on failure. */
static int run_in_prefix(struct invocation *invocation, struct outcome *out, struct error *err)
{
	struct arena *arena = invocation->arena;
	const char *given = json_string_or(invocation->options, "prefix", nearest_prefix(arena));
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
	arrange_hint(invocation, prefix);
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
