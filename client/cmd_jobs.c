#include <time.h>

#include "client.h"
#include "formats/text/units.h"
#include "service/service.h"

enum {
	COMMAND_WIDTH = 40
};

static int follow(struct invocation *invocation, int64_t id, struct outcome *out, struct error *err)
{
	const char *name;

	if (jobs_follow(invocation->arena, invocation->options, id, invocation->reporter, &name,
			out, err) < 0)
		return -1;
	if (command_find(name))
		invocation->command = command_find(name);
	return 0;
}

static int read_id(const char *text, int64_t *out, struct error *err)
{
	char *end;

	*out = strtoll(text, &end, 10);
	if (*out > 0 && !*end)
		return 0;
	error_input(err, "'%s' is not the number of a job", text);
	return error_advice(err, "'envd jobs' lists them.");
}

static int run_jobs(struct invocation *invocation, struct outcome *out, struct error *err)
{
	const struct strings *operands = &invocation->operands;
	const char *verb = operands->count ? operands->items[0] : "list";
	int64_t id = LATEST_JOB;

	if (operands->count > 1 && read_id(operands->items[1], &id, err) < 0)
		return -1;
	if (text_equal(verb, "list") && id == LATEST_JOB)
		return jobs_list(invocation->arena, invocation->options, out->result, err);
	if (text_equal(verb, "follow"))
		return follow(invocation, id, out, err);
	if (text_equal(verb, "cancel") && id != LATEST_JOB)
		return jobs_cancel(invocation->arena, invocation->options, id, out->result, err);
	error_input(err, "'envd jobs' takes list, follow [ID] or cancel ID, not '%s'",
		    strings_join(invocation->arena, operands, " "));
	return error_advice(err, "'envd jobs' lists the ids.");
}

static const char *age_text(struct arena *arena, long long seconds)
{
	if (seconds < 120)
		return arena_printf(arena, "%lld s", seconds < 0 ? 0 : seconds);
	if (seconds < 120LL * 60)
		return arena_printf(arena, "%lld min", seconds / 60);
	return arena_printf(arena, "%lld h", seconds / 60 / 60);
}

static const char *progress_text(struct arena *arena, const cJSON *progress)
{
	const long long done = json_integer(progress, "done"),
			total = json_integer(progress, "total");
	const char *said = json_string_or(progress, "text", "");
	const char *label = arena_strndup(arena, said, strcspn(said, "\n"));

	if (!total)
		return label;
	if (text_equal(json_string(progress, "unit"), "bytes"))
		return arena_printf(arena, "%s, %s of %s", label, size_text(arena, done),
				    size_text(arena, total));
	return arena_printf(arena, "%s, %lld/%lld", label, done, total);
}

static const char *command_text(struct arena *arena, const cJSON *job)
{
	const struct strings arguments = json_strings(arena, job, "arguments");
	const char *text = json_string_or(job, "command", "");

	VEC_EACH(word, &arguments) {
		if (word > arguments.items && strlen(text) + strlen(*word) > COMMAND_WIDTH)
			return arena_printf(arena, "%s ...", text);
		text = arena_printf(arena, "%s %s", text, text_shell_word(arena, *word));
	}
	return text;
}

static const char *lead_text(struct arena *arena, const char *id, const char *state,
			     const char *age)
{
	return arena_printf(arena, "%4s  %-9s  %7s", id, state, age);
}

static void show_jobs(struct arena *arena, const cJSON *result)
{
	const cJSON *jobs = json_get(result, "jobs"), *job;
	struct table table = {.arena = arena};

	table_add(&table, lead_text(arena, "ID", "STATE", "AGE"), "COMMAND", "FOLDER");
	cJSON_ArrayForEach(job, jobs) {
		const char *id = arena_printf(arena, "%lld", (long long)json_integer(job, "id"));
		const char *age = age_text(arena, time(NULL) - json_integer(job, "started"));
		const char *place = json_string_or(job, "folder", "");
		const cJSON *progress = json_get(job, "progress");

		/* A job that has given its result is past any progress. */
		if (cJSON_IsObject(progress) && cJSON_IsNull(json_get(job, "status")))
			place = arena_printf(arena, "%s  (%s)", place,
					     progress_text(arena, progress));
		table_add(&table, lead_text(arena, id, json_string_or(job, "state", ""), age),
			  command_text(arena, job), place);
	}
	if (cJSON_GetArraySize(jobs))
		table_print(&table);
	else if (jobs)
		puts("There are no jobs.");
}

static const struct verb verbs[] = {
	{"list", "", "the jobs that are running, and the last 50 (the default)"},
	{"follow", "[ID]", "show what a job says, and end as it does; without ID, the newest"},
	{"cancel", "ID", "stop a job, and wait until it has cleaned up"},
	{0},
};

const struct command jobs_command = {
	.name = "jobs",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "List, follow or cancel the daemon's jobs",
	.most_operands = 2,
	.run = run_jobs,
	.show = show_jobs,
};
