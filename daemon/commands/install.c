/* resolve, install, remove, sync and rollback: install/ does the work, and this shows it. */
#include "install/install.h"
#include "commands/job.h"
#include "install/project_install.h"

static void put_conflict(struct job *job, const struct install_result *result)
{
	cJSON *sets = cJSON_AddArrayToObject(job->result, "sets");

	VEC_EACH(each, &result->conflict) {
		cJSON *item = json_append(sets);

		json_put(item, "machine", each->machine);
		cJSON_AddItemToObject(item, "stack", locked_stack_json(job->arena, &each->set));
	}
}

static int run_and_show(struct job *job,
			int (*work)(struct context *, struct install_result *, struct error *),
			struct error *err)
{
	struct install_result *result = NEW(job->arena, struct install_result);
	const int status = work(job->context, result, err);
	const bool is_dry = job->context->options.dry_run;

	put_nearby_code(job, &result->nearby);
	if (result->conflict.count && status < 0)
		put_conflict(job, result);
	if (work == install_sync)
		outside_changes_to_json(&result->outside, job->result);
	if (result->gpu.was_considered)
		put_gpu_results(job, &result->gpu);
	if (result->prefix) {
		json_put(job->result, "prefix", result->prefix);
		cJSON_AddBoolToObject(job->result, "changed", result->changed);
	}
	if (status < 0)
		return -1;
	if (!result->prefix)
		cJSON_AddBoolToObject(job->result, "stack_only", job->context->options.stack_only);
	put_plan(job, &result->plan.set, result->could_move_pins ? &result->moved : NULL);
	if (work != install_sync)
		put_sets(job, &result->lock);
	if (result->prefix)
		put_changes(job, result->before, &result->plan.set);
	if (is_dry)
		cJSON_AddTrueToObject(job->result, "dry_run");
	if (result->unchanged_project)
		cJSON_AddItemToObject(job->result, "project",
				      cJSON_Duplicate(result->unchanged_project, true));
	if (result->project)
		put_project(job, result->project);
	if (result->project && result->prefix && !is_dry)
		project_memo_save(job->context, result, json_get(job->result, "project"));
	return 0;
}

int command_resolve(struct job *job, struct error *err)
{
	return run_and_show(job, install_resolve, err);
}

int command_install(struct job *job, struct error *err)
{
	return run_and_show(job, install_add, err);
}

int command_remove(struct job *job, struct error *err)
{
	return run_and_show(job, install_remove, err);
}

int command_sync(struct job *job, struct error *err)
{
	return run_and_show(job, install_sync, err);
}

int command_rollback(struct job *job, struct error *err)
{
	return run_and_show(job, install_rollback, err);
}
