#include "client.h"

static int control_daemon(struct invocation *invocation, struct outcome *out, struct error *err)
{
	const char *verb = invocation->operands.count ? invocation->operands.items[0] : "status";
	const bool stop = text_equal(verb, "stop");
	int pid = 0;

	if (text_equal(verb, "run")) {
		if (service_run_daemon(invocation->arena, invocation->options, err) < 0)
			return -1;
	} else if (service_control(invocation->arena, invocation->options, stop, &pid, err) < 0) {
		return -1;
	}
	cJSON_AddBoolToObject(out->result, "running", pid && !stop);
	cJSON_AddItemToObject(out->result, "pid",
			      pid ? cJSON_CreateNumber(pid) : cJSON_CreateNull());
	return 0;
}

static void show_daemon(struct arena *arena, const cJSON *result)
{
	const long long pid = json_integer(result, "pid");

	(void)arena;
	if (pid)
		printf("The daemon (process %lld) %s.\n", pid,
		       json_flag(result, "running") ? "is running" : "has stopped");
	else if (json_flag(result, "ok"))
		printf("No daemon is running.\n");
}

static const struct verb verbs[] = {
	{"status", "", "say whether it is running (the default)"},
	{"stop", "", "have it leave; running jobs go on"},
	{"run", "", "be the daemon, in the foreground or for systemd"},
	{0},
};

const struct command daemon_command = {
	.name = "daemon",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "Look at the daemon, stop it, or run it in the foreground",
	.most_operands = 1,
	.run = control_daemon,
	.show = show_daemon,
};
