/* envd's command line: reads the arguments, has the work done, and prints the result. */
#include <errno.h>
#include <signal.h>

#include "base/file.h"
#include "base/memory.h"
#include "compat/detect.h"
#include "defaults.h"
#include "options.h"

struct out_of_memory_texts {
	const char *result, *message;
};

/* Nothing is cleaned up: the next command on the prefix undoes the change, as after a kill. */
static void print_and_exit(void *context)
{
	const struct out_of_memory_texts *texts = context;

	fd_write_all(STDOUT_FILENO, texts->result, strlen(texts->result));
	fd_write_all(STDERR_FILENO, texts->message, strlen(texts->message));
	_exit(STATUS_LOCAL);
}

/* The texts are made now, since that will not be possible when they are needed. */
static void out_of_memory_prepare(struct arena *arena, bool as_json)
{
	struct out_of_memory_texts *texts = NEW(arena, struct out_of_memory_texts);
	struct error err;

	memory_error(&err);
	texts->message = arena_printf(arena, "error: %s\n%s\n", err.message, err.advice);
	texts->result = as_json ? arena_printf(arena, "%s\n",
					       json_compact(arena, service_result(arena, &err)))
				: "";
	memory_on_exhaustion(print_and_exit, texts);
}

static void on_interrupt(int number)
{
	(void)number;
	service_cancel();
}

/* In a batch job a daemon would be killed with the job anyway, or else escape its accounting. */
static bool works_in_process(const struct invocation *invocation)
{
	return invocation->command->skips_daemon || json_flag(invocation->options, "no-daemon") ||
	       getenv("SLURM_JOB_ID") || getenv("PBS_JOBID");
}

int invocation_submit(struct invocation *invocation, struct outcome *out, struct error *err)
{
	/* A second Ctrl-C ends the client without waiting for the job to clean up. */
	const struct sigaction cancel = {.sa_handler = on_interrupt,
					 .sa_flags = SA_RESTART | SA_RESETHAND};
	struct arena *arena = invocation->arena;
	cJSON *request = json_new(arena);

	json_put(request, "command", invocation->command->name);
	json_put_strings(request, "operands", &invocation->operands);
	cJSON_AddItemReferenceToObject(request, "options", invocation->options);
	if (invocation->command->option_groups & OPTIONS_HOST) {
		struct detection detection;

		detect_host(arena, &detection);
		detection_to_json(arena, &detection, cJSON_AddObjectToObject(request, "detection"));
	}
	sigaction(SIGINT, &cancel, NULL);
	sigaction(SIGTERM, &cancel, NULL);
	return service_run(arena, request, works_in_process(invocation), invocation->reporter, out,
			   err);
}

static int perform(struct invocation *invocation, struct outcome *out, struct error *err)
{
	const struct command *command = invocation->command;
	struct arena *arena = invocation->arena;
	struct display *display = display_new(arena, json_flag(invocation->options, "quiet"));
	const struct reporter reporter = {display_event, display};
	int result;

	invocation->reporter = arena_memdup(arena, &reporter, sizeof(reporter));
	*out = (struct outcome){STATUS_OK, service_result(arena, NULL)};
	if (command->prepare && command->prepare(invocation, err) < 0)
		return -1;
	result = command->run ? command->run(invocation, out, err)
			      : invocation_submit(invocation, out, err);
	display_clear(display);
	return result;
}

static enum status present(const struct invocation *invocation, struct outcome outcome)
{
	const struct command *command = invocation->command;

	if (json_flag(invocation->options, "json"))
		print_json(invocation->arena, outcome.result);
	else if (command && command->show)
		command->show(invocation->arena, outcome.result);
	if (command && command->lists_causes && outcome.status == STATUS_PROBLEM) {
		if (!json_flag(invocation->options, "json"))
			print_findings(invocation->arena, outcome.result);
	} else {
		print_causes(invocation->arena, outcome.result);
	}
	if (!ferror(stdout) || errno == EPIPE || outcome.status != STATUS_OK)
		return outcome.status;
	perror("error: cannot write the result");
	return STATUS_LOCAL;
}

static void show_version(const struct invocation *invocation)
{
	cJSON *result = service_result(invocation->arena, NULL);

	json_put(result, "version", ENVD_VERSION);
	if (json_flag(invocation->options, "json"))
		print_json(invocation->arena, result);
	else
		printf("envd %s\n", ENVD_VERSION);
}

int main(int count, char **arguments)
{
	memory_prepare();
	AUTO_ARENA struct arena *arena = arena_new();
	struct invocation invocation = {.arena = arena, .options = json_new(arena)};
	struct outcome outcome;
	struct error err = {0};

	signal(SIGPIPE, SIG_IGN);
	if (parse_arguments(arguments + (count > 0), &invocation, &err) == 0) {
		if (json_flag(invocation.options, "version")) {
			show_version(&invocation);
			return STATUS_OK;
		}
		if (json_flag(invocation.options, "help")) {
			help_print(arena, invocation.command);
			return STATUS_OK;
		}
		out_of_memory_prepare(arena, json_flag(invocation.options, "json"));
		if (perform(&invocation, &outcome, &err) == 0)
			return (int)present(&invocation, outcome);
	}
	return (int)present(&invocation, (struct outcome){err.status, service_result(arena, &err)});
}
