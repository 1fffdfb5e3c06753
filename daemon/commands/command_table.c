#include "commands/command_table.h"

#include <pthread.h>

#include "base/file.h"
#include "commands/cache_verbs.h"
#include "commands/job.h"
#include "install/prefix_compilers.h"
#include "store/integrity.h"
#include "store/usage.h"

enum {
	RESULT_FORMAT = 1
};

static const struct command_row {
	const char *name;
	int (*run)(struct job *job, struct error *err);
	bool fills_store;
} commands[] = {
	{"build", command_build, true},
	{"bundle", command_bundle, true},
	{"cache", command_cache, false},
	{"config", command_config, false},
	{"detect", command_detect, false},
	{"diagnose", command_diagnose, false},
	{"doctor", command_doctor, false},
	{"export", command_export, true},
	{"inspect", command_inspect, false},
	{"install", command_install, true},
	{"list", command_list, false},
	{"matrix", command_matrix, false},
	{"names", command_names, false},
	{"remove", command_remove, true},
	{"resolve", command_resolve, false},
	{"rollback", command_rollback, true},
	{"slurm-job", command_slurm_job, false},
	{"sync", command_sync, true},
	{"why", command_why, false},
};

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

static cJSON *add_failure(struct arena *arena, cJSON *result, const struct error *err)
{
	cJSON_ReplaceItemInObjectCaseSensitive(result, "ok", cJSON_CreateFalse());
	put_cause(arena, result, cause_name(err->cause), err->message,
		  *err->advice ? err->advice : NULL, *err->fix ? err->fix : NULL);
	return result;
}

cJSON *commands_result(struct arena *arena, const struct error *err)
{
	cJSON *result = json_new(arena);

	cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
	cJSON_AddTrueToObject(result, "ok");
	cJSON_AddArrayToObject(result, "causes");
	cJSON_AddArrayToObject(result, "warnings");
	return err ? add_failure(arena, result, err) : result;
}

static bool is_read_only(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	while (!path_exists(path) && strlen(path) > 1)
		path = path_parent(scratch, path);
	return access(path, W_OK) < 0;
}

/* Gives a fault of this machine's disks its next step, wherever it was met. `home` may be NULL. */
static int advise_on_local_fault(const char *home, struct error *err)
{
	const bool is_in_home = home && strstr(err->message, home);

	if (err->status != STATUS_LOCAL || *err->advice)
		return -1;
	if (err->cause == CAUSE_DISK_FULL && is_in_home)
		return error_advice(err,
				    "Free some space ('envd cache gc --max-size SIZE' shrinks "
				    "the store), or set ENVD_HOME to a folder on another disk.");
	if (err->cause == CAUSE_DISK_FULL)
		return error_advice(err, "Free some space on that disk, or choose another.");
	if (is_in_home && is_read_only(home))
		return error_advice(err, "envd's home is read-only, and lacks what this needs. Set "
					 "ENVD_HOME to a folder that you can write in.");
	return -1;
}

static struct install_options read_options(struct arena *arena, const cJSON *options,
					   struct strings operands)
{
	return (struct install_options){
		.packages = operands,
		.editables = json_strings(arena, options, "editable"),
		.requirement_files = json_strings(arena, options, "requirement"),
		.constraint_files = json_strings(arena, options, "constraint"),
		.extras = json_strings(arena, options, "extra"),
		.groups = json_strings(arena, options, "group"),
		.sources = json_strings(arena, options, "source"),
		.build_variables = json_strings(arena, options, "build-env"),
		.upgrades = json_strings(arena, options, "upgrade"),
		.no_binary = json_strings(arena, options, "no-binary"),
		.only_binary = json_strings(arena, options, "only-binary"),
		.python = json_string(options, "python"),
		.era = json_string(options, "era"),
		.exclude_newer = json_string(options, "exclude-newer"),
		.compilers = json_string(options, "compilers"),
		.bridges = json_strings(arena, options, "bridge"),
		.no_bridges = json_strings(arena, options, "no-bridge"),
		.prefix = json_string(options, "prefix"),
		.lock = json_string(options, "lock"),
		.lock_output = json_string(options, "output"),
		.bundle = json_string(options, "bundle"),
		.pre = json_flag(options, "pre"),
		.prefer_binary = json_flag(options, "prefer-binary"),
		.require_hashes = json_flag(options, "require-hashes"),
		.relax = json_flag(options, "relax"),
		.stack_only = json_flag(options, "stack"),
		.no_run = json_flag(options, "no-run"),
		.refresh = json_flag(options, "refresh"),
		.dry_run = json_flag(options, "dry-run"),
		.partitions = json_strings(arena, options, "partition"),
		.no_cpu = json_flag(options, "no-cpu"),
		.each = json_flag(options, "each"),
		.machine = json_string(options, "machine"),
		.dropped_machines = json_strings(arena, options, "drop-machine"),
		.hosts = {.files = json_strings(arena, options, "host"),
			  .gpus = json_strings(arena, options, "gpu"),
			  .driver = json_string(options, "driver"),
			  .glibc = json_string(options, "glibc"),
			  .cpu = json_flag(options, "cpu")},
	};
}

int job_run_verb(struct job *job, const char *command, const struct job_verb *verbs,
		 struct error *err)
{
	const char *name = job->operands.count ? job->operands.items[0] : verbs->name;
	struct strings rest = {0};

	for (size_t i = 1; i < job->operands.count; i++)
		VEC_PUSH(job->arena, &rest, job->operands.items[i]);
	job->operands = job->context->options.packages = rest;
	while (verbs->name && !text_equal(verbs->name, name))
		verbs++;
	if (!verbs->name)
		return error_input(err, "'envd %s' cannot '%s'", command, name);
	if (rest.count < verbs->fewest || rest.count > verbs->most)
		return error_input(err, "write it as 'envd %s %s%s'", command, name,
				   verbs->operands);
	json_put(job->result, "action", name);
	return verbs->run(job, err);
}

static int run_command(const struct command_row *command, struct job *job, struct error *err)
{
	/* The doctor judges the variables as they are. */
	if (command->run != command_doctor)
		compilers_hide_active(job->arena);
	if (command->run(job, err) < 0)
		return advise_on_local_fault(job->context->settings.home, err);
	if (command->fills_store && !job->context->options.dry_run) {
		scratch_sweep(job->context->settings.home);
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
	const cJSON *detection = json_get(request, "detection");
	struct job job = {.arena = arena,
			  .reporter = reporter,
			  .options = json_get(request, "options"),
			  .operands = json_strings(arena, request, "operands"),
			  .context = NEW(arena, struct context),
			  .result = result};

	arena_defer(arena, usage_release, NULL);
	arena_defer(arena, integrity_mark_synced, NULL);
	*job.context = (struct context){.arena = arena,
					.reporter = reporter,
					.options = read_options(arena, job.options, job.operands)};
	if (given_settings_parse(arena, job.options, &job.context->given, err) < 0 ||
	    (detection && detection_from_json(arena, detection, &job.context->detection, err) < 0))
		return -1;
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (text_equal(commands[i].name, command))
			return run_command(&commands[i], &job, err);
	return error_input(err, "there is no command '%s'", command);
}

cJSON *commands_run(struct arena *arena, const cJSON *request, const struct reporter *reporter,
		    enum status *status)
{
	cJSON *result = commands_result(arena, NULL);
	struct relay relay = {.mutex = PTHREAD_MUTEX_INITIALIZER,
			      .onward = reporter,
			      .arena = arena,
			      .warnings = json_get(result, "warnings")};
	struct error err = {0};

	*status = STATUS_OK;
	if (run_job(request, &(struct reporter){relay_event, &relay}, result, &err) < 0) {
		*status = err.status;
		return add_failure(arena, result, &err);
	}
	if (cJSON_GetArraySize(json_get(result, "causes"))) {
		*status = STATUS_PROBLEM;
		cJSON_ReplaceItemInObjectCaseSensitive(result, "ok", cJSON_CreateFalse());
	}
	return result;
}

void commands_warm_up(void)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	/* Loads libcrypto, and has it find its algorithms. */
	sha256_of(scratch, slice_of(""));
}
