#include "usage_errors.h"

#include "base/file.h"

enum {
	TYPO_DISTANCE = 2,
	SHORTEST_ABBREVIATION = 3,
};

/* Commands and options of pip, uv, conda and apt that people type from habit. */
static const struct habit {
	const char *words, *advice;
} habits[] = {
	{"uninstall rm delete", "Did you mean 'remove'?"},
	{"add create init venv new", "Did you mean 'install'? It makes the environment too."},
	{"update upgrade --update", "Did you mean 'envd install --upgrade'?"},
	{"lock compile", "Did you mean 'envd resolve -o envd.lock'?"},
	{"freeze", "Did you mean 'envd export --format requirements'?"},
	{"ls show tree", "Did you mean 'list' or 'why'?"},
	{"check verify", "Did you mean 'doctor'?"},
	{"info", "Did you mean 'detect' or 'config'?"},
	{"clean prune gc", "Did you mean 'envd cache gc'?"},
	{"undo", "Did you mean 'rollback'?"},
	{"man", "Did you mean 'manual'?"},
	{"version", "Did you mean '--version'?"},
	{"activate shell",
	 "Run '. .venv/bin/activate' (in fish, 'source .venv/bin/activate.fish'), "
	 "or use 'envd run'."},
	{"deactivate", "Run 'deactivate', which activation defines in your shell."},
	{"pip python", "Put 'run' before it, to run it in the environment."},
	{"-n -p --name --env --venv --target", "An environment is a folder, which --prefix names."},
	{"-y --yes", "envd asks no questions, so leave it out."},
	{"--cuda", "envd chooses CUDA for the GPU and the driver. To choose a build yourself, ask "
		   "for one, as in torch==1.11.0+cu113."},
};

static bool is_among(struct arena *arena, const char *word, const char *words)
{
	const struct strings list = strings_split(arena, words, " ");

	return strings_contain(&list, word);
}

/* The nearest in spelling, or else the first that the typed word abbreviates; or NULL. */
static const char *likeliest(const char *typed, const struct strings *known)
{
	const size_t letters = strlen(typed + strspn(typed, "-"));
	size_t limit = letters / 2 < TYPO_DISTANCE ? letters / 2 : TYPO_DISTANCE;
	const char *nearest = NULL;

	VEC_EACH(word, known) {
		const size_t distance = text_distance(typed, *word);

		if (distance < limit + !nearest) {
			nearest = *word;
			limit = distance;
		}
	}
	VEC_EACH(word, known)
		if (!nearest && letters >= SHORTEST_ABBREVIATION && text_starts(*word, typed))
			nearest = *word;
	return nearest;
}

static int advise(struct arena *arena, const struct command *command, const char *typed,
		  const struct strings *known, struct error *err)
{
	const char *nearest = likeliest(text_lower(arena, typed), known);

	for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++)
		if (is_among(arena, typed, habit->words))
			return error_advice(err, "%s", habit->advice);
	if (nearest)
		return error_advice(err, "Did you mean '%s'?", nearest);
	return error_advice(err, "See 'envd %s%s--help'.", command ? command->name : "",
			    command ? " " : "");
}

int refuse_command(struct arena *arena, const char *typed, struct error *err)
{
	struct strings known = {0};

	for (const struct command *const *command = commands; *command; command++)
		VEC_PUSH(arena, &known, (*command)->name);
	VEC_PUSH(arena, &known, "help");
	error_input(err, "there is no command '%s'", typed);
	return advise(arena, NULL, typed, &known, err);
}

int refuse_option(const struct invocation *invocation, const char *argument, struct error *err)
{
	struct arena *arena = invocation->arena;
	const struct command *command = invocation->command;
	const char *typed = arena_strndup(arena, argument, strcspn(argument, "="));
	struct strings known = {0};

	for (const struct option *option = options; option->name; option++)
		if (!command || option_is_shown_for(option, command))
			VEC_PUSH(arena, &known, arena_printf(arena, "--%s", option->name));
	error_input(err, "there is no option '%s'", typed);
	return advise(arena, command, typed, &known, err);
}

int refuse_misplaced(const struct invocation *invocation, const struct option *option,
		     struct error *err)
{
	struct strings takers = {0};

	for (const struct command *const *command = commands; *command; command++)
		if (option_is_shown_for(option, *command))
			VEC_PUSH(invocation->arena, &takers,
				 arena_printf(invocation->arena, "'%s'", (*command)->name));
	error_input(err, "'envd %s' does not take --%s", invocation->command->name, option->name);
	return error_advice(err, "That is an option of %s.",
			    strings_in_words(invocation->arena, &takers, "and"));
}

int refuse_verb(const struct invocation *invocation, size_t index, const struct strings *known,
		struct error *err)
{
	const char *const *operands = invocation->operands.items;
	const char *nearest = likeliest(operands[index], known);

	error_input(err, "'envd %s%s%s' cannot '%s'", invocation->command->name, index ? " " : "",
		    index ? operands[0] : "", operands[index]);
	if (nearest)
		return error_advice(err, "Did you mean '%s'?", nearest);
	return error_advice(err, "It takes %s.", strings_in_words(invocation->arena, known, "or"));
}

/*
 * A package can be named like a file, as ruamel.yaml is, so the file has to exist or be the usual
 * one.
 */
static bool is_project_file(struct arena *arena, const char *word)
{
	const char *suffix = strrchr(word, '.');

	return is_among(arena, suffix, ".txt .in .toml .yml .yaml") &&
	       (text_equal(word, "requirements.txt") ||
		(path_exists(word) && !path_is_folder(word)));
}

static int advise_reading(struct arena *arena, const char *command, const char *file,
			  struct error *err)
{
	error_advice(err, "To ask for what it lists:");
	return error_fix(err, "envd %s -r %s", command, text_shell_word(arena, file));
}

int refuse_operand(const struct invocation *invocation, const char *operand, struct error *err)
{
	const struct command *command = invocation->command;
	const char *option = text_ends(operand, ".lock") ? "lock"
			     : path_is_folder(operand)   ? "prefix"
							 : NULL;

	error_input(err, "'envd %s' does not take '%s'", command->name, operand);
	if (option && command->option_groups & OPTIONS_PLACES)
		return error_advice(err, "Did you mean --%s %s?", option,
				    text_shell_word(invocation->arena, operand));
	if (command == &sync_command && is_project_file(invocation->arena, operand))
		return advise_reading(invocation->arena, "install", operand, err);
	return error_advice(err, "See 'envd %s --help'.", command->name);
}

int check_requirements(const struct invocation *invocation, struct error *err)
{
	const struct strings *words = &invocation->operands;

	VEC_EACH(word, words) {
		if (is_project_file(invocation->arena, *word)) {
			error_input(err, "'%s' is a file of requirements, not a package", *word);
			return advise_reading(invocation->arena, invocation->command->name, *word,
					      err);
		}
		if (text_starts(*word, "python") && strchr("=<>~", (*word)[strlen("python")])) {
			error_input(err,
				    "the interpreter is not asked for as a package, as in '%s'",
				    *word);
			return error_advice(err, "Choose it with --python, as in --python 3.10.");
		}
		if (word > words->items && strchr(*word, '.') &&
		    !(*word)[strspn(*word, "0123456789.")] && !path_exists(*word)) {
			error_input(err, "'%s' is a version, not a package", *word);
			return error_advice(err, "Write it with no spaces, as in NAME==%s.", *word);
		}
	}
	return 0;
}

int check_gpu_is_quoted(struct arena *arena, const char *name, const char *next, struct error *err)
{
	if (!next || *next == '-' ||
	    (!is_among(arena, text_lower(arena, name), "nvidia geforce rtx gtx tesla quadro") &&
	     !is_among(arena, text_lower(arena, next), "ti super ada")))
		return 0;
	error_input(err, "'%s' seems to belong to the name of the GPU", next);
	return error_advice(err, "Put the whole name in quotes, as in --gpu \"RTX 3090 Ti\".");
}
