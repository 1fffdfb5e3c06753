#include "ops/ops.h"

#include <pthread.h>

#include "formats/url.h"
#include "ops/cache_verbs.h"
#include "ops/compilers.h"
#include "ops/job.h"
#include "ops/local_fault.h"
#include "sources/variables.h"
#include "store/durability.h"
#include "store/scratch.h"
#include "store/usage.h"

enum {
	RESULT_FORMAT = 1
};

static const struct operation {
	const char *name;
	int (*run)(struct job *job, struct error *err);
	bool fills_store;
} operations[] = {
	{"build", op_build, true},      {"bundle", op_bundle, true},
	{"cache", op_cache, false},     {"config", op_config, false},
	{"detect", op_detect, false},   {"diagnose", op_diagnose, false},
	{"doctor", op_doctor, false},   {"export", op_export, false},
	{"inspect", op_inspect, false}, {"install", op_install, true},
	{"list", op_list, false},       {"matrix", op_matrix, false},
	{"names", op_names, false},     {"remove", op_remove, true},
	{"resolve", op_resolve, false}, {"rollback", op_rollback, true},
	{"sync", op_sync, true},        {"why", op_why, false},
};

static const char *without_secrets(struct arena *arena, const char *message)
{
	return text_without_credentials(arena, message_without_values(arena, message));
}

/* Passes events on one at a time, says nothing twice, and keeps the warnings for the result. */
struct relay {
	pthread_mutex_t mutex;
	const struct reporter *onward;
	struct arena *arena;
	struct strings said;
	cJSON *warnings;
};

static void relay_event(void *context, const struct event *given)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct relay *relay = context;
	struct event event = *given;

	event.text = without_secrets(scratch, given->text);
	pthread_mutex_lock(&relay->mutex);
	if (event.kind == EVENT_PROGRESS || !strings_contain(&relay->said, event.text)) {
		if (event.kind != EVENT_PROGRESS)
			VEC_PUSH(relay->arena, &relay->said,
				 arena_strdup(relay->arena, event.text));
		if (event.kind == EVENT_WARNING) {
			cJSON *warning = json_append(relay->warnings);

			json_put(warning, "code", event.code);
			json_put(warning, "message", event.text);
		}
		relay->onward->sink(relay->onward->context, &event);
	}
	pthread_mutex_unlock(&relay->mutex);
}

static cJSON *new_result(struct arena *arena)
{
	cJSON *result = json_new(arena);

	cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
	cJSON_AddTrueToObject(result, "ok");
	cJSON_AddArrayToObject(result, "causes");
	cJSON_AddArrayToObject(result, "warnings");
	return result;
}

/* Parsers quote what they refuse, and that may be a URL with a password. */
static cJSON *add_cause(struct arena *arena, cJSON *result, const struct error *err)
{
	cJSON *cause = json_append(json_get(result, "causes"));

	cJSON_ReplaceItemInObjectCaseSensitive(result, "ok", cJSON_CreateFalse());
	json_put(cause, "code", cause_name(err->cause));
	json_put(cause, "message", without_secrets(arena, err->message));
	json_put_or_null(cause, "advice",
			 *err->advice ? without_secrets(arena, err->advice) : NULL);
	json_put_or_null(cause, "fix", *err->fix ? without_secrets(arena, err->fix) : NULL);
	return result;
}

cJSON *ops_result(struct arena *arena, const struct error *err)
{
	return err ? add_cause(arena, new_result(arena), err) : new_result(arena);
}

static int run_operation(const struct operation *operation, struct job *job, struct error *err)
{
	/* The doctor judges the variables as they are. */
	if (operation->run != op_doctor)
		compilers_hide_active(job->arena);
	if (operation->run(job, err) < 0)
		return advise_on_local_fault(job->settings.home, err);
	if (operation->fills_store) {
		scratch_sweep(job->settings.home);
		cache_apply_cap(job);
	}
	return 0;
}

static int run_job(const cJSON *request, const struct reporter *reporter, cJSON *result,
		   struct error *err)
{
	/*
	 * Freeing it releases the job's locks and removes its scratch files, before anyone is told.
	 */
	AUTO_ARENA struct arena *arena = arena_new();
	const char *command = json_string_or(request, "command", "");
	struct job job = {.arena = arena,
			  .reporter = reporter,
			  .options = json_new(arena),
			  .operands = json_strings(arena, request, "operands"),
			  .detection = json_get(request, "detection"),
			  .result = result};
	const cJSON *options = json_get(request, "options"), *option;

	arena_defer(arena, usage_release, NULL);
	arena_defer(arena, durability_finish, NULL);
	cJSON_ArrayForEach(option, options)
		cJSON_AddItemToObject(job.options, option->string, cJSON_Duplicate(option, true));
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (text_equal(operations[i].name, command))
			return run_operation(&operations[i], &job, err);
	return error_input(err, "there is no command '%s'", command);
}

cJSON *ops_run(struct arena *arena, const cJSON *request, const struct reporter *reporter,
	       enum status *status)
{
	cJSON *result = new_result(arena);
	struct relay relay = {.mutex = PTHREAD_MUTEX_INITIALIZER,
			      .onward = reporter,
			      .arena = arena,
			      .warnings = json_get(result, "warnings")};
	struct error err = {0};

	*status = STATUS_OK;
	if (run_job(request, &(struct reporter){relay_event, &relay}, result, &err) < 0) {
		*status = err.status;
		return add_cause(arena, result, &err);
	}
	if (cJSON_GetArraySize(json_get(result, "causes"))) {
		*status = STATUS_PROBLEM;
		cJSON_ReplaceItemInObjectCaseSensitive(result, "ok", cJSON_CreateFalse());
	}
	return result;
}
