/* envd's command line: reads the arguments, has the work done, and prints the result. */
#include <errno.h>
#include <signal.h>

#include "base/memory.h"
#include "compat/detect.h"
#include "defaults.h"
#include "help.h"
#include "options.h"
#include "out_of_memory.h"
#include "output.h"
#include "progress.h"

static void on_interrupt(int number)
{
	(void)number;
	service_cancel();
}

/* A scheduler ends everything with its job, and a daemon would only escape its accounting. */
static bool works_in_process(const struct invocation *invocation)
{
	return invocation->command->skips_daemon || json_flag(invocation->options, "no-daemon") ||
	       getenv("SLURM_JOB_ID") || getenv("PBS_JOBID");
}

static int submit(const struct invocation *invocation, struct outcome *out, struct error *err)
{
	/* A second Ctrl-C ends the client without waiting for the job to clean up. */
	const struct sigaction cancel = {.sa_handler = on_interrupt,
					 .sa_flags = SA_RESTART | SA_RESETHAND};
	struct arena *arena = invocation->arena;
	struct display *display = display_new(arena, json_flag(invocation->options, "quiet"));
	cJSON *request = json_new(arena);
	int result;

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
	result = service_run(arena, request, works_in_process(invocation),
			     &(struct reporter){display_event, display}, out, err);
	display_clear(display);
	return result;
}

static int perform(struct invocation *invocation, struct outcome *out, struct error *err)
{
	cJSON *result;

	if (invocation->command->prepare && invocation->command->prepare(invocation, err) < 0)
		return -1;
	if (invocation->command->conduct)
		return invocation->command->conduct(invocation, out, err);
	if (!invocation->command->run)
		return submit(invocation, out, err);
	result = service_result(invocation->arena, NULL);
	*out = (struct outcome){STATUS_OK, result};
	return invocation->command->run(invocation, result, err);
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
			page_print(help_page(arena, invocation.command));
			return STATUS_OK;
		}
		out_of_memory_prepare(arena, json_flag(invocation.options, "json"));
		if (perform(&invocation, &outcome, &err) == 0)
			return (int)present(&invocation, outcome);
	}
	return (int)present(&invocation, (struct outcome){err.status, service_result(arena, &err)});
}
