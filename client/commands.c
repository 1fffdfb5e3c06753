/* The one table of commands. Dispatch, --help, the manual and completion all read it. */
#include "client.h"

const struct command *const commands[] = {
	&detect_command,
	&resolve_command,
	&install_command,
	&sync_command,
	&remove_command,
	&rollback_command,
	&list_command,
	&why_command,
	&export_command,
	&run_command,
	&build_command,
	&inspect_command,
	&doctor_command,
	&diagnose_command,
	&matrix_command,
	&cache_command,
	&bundle_command,
	&serve_command,
	&config_command,
	&jobs_command,
	&daemon_command,
	&completion_command,
	&manual_command,
	&slurm_job_command,
	NULL,
};

const struct command *command_find(const char *name)
{
	const struct command *const *command = commands;

	while (*command && !text_equal((*command)->name, name))
		command++;
	return *command;
}

struct strings verb_words(struct arena *arena, const struct command *command, const char *first)
{
	struct strings found = {0};

	for (const struct verb *verb = command->verbs; verb && verb->name; verb++) {
		const struct strings words = strings_split(arena, verb->name, " ");

		if (!first)
			strings_add_once(arena, &found, words.items[0]);
		else if (words.count > 1 && text_equal(words.items[0], first))
			VEC_PUSH(arena, &found, words.items[1]);
	}
	return found;
}
