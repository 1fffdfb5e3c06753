/* resolve, install, remove, sync and rollback: install/install.h does the work, and this shows it.
 */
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

/* `status` is what the work has returned, and is returned in turn. */
static int put_result(struct job *job, const struct install_result *result, int status)
{
	put_nearby_code(job, &result->nearby);
	if (result->conflict.count && status < 0)
		put_conflict(job, result);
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
	if (result->unchanged_project)
		cJSON_AddItemToObject(job->result, "project",
				      cJSON_Duplicate(result->unchanged_project, true));
	if (result->project)
		put_project(job, result->project);
	if (result->project && result->prefix)
		project_memo_save(job->context, result, json_get(job->result, "project"));
	return 0;
}

int command_resolve(struct job *job, struct error *err)
{
	struct install_result result = {0};

	return put_result(job, &result, install_resolve(job->context, &result, err));
}

int command_install(struct job *job, struct error *err)
{
	struct install_result result = {0};

	return put_result(job, &result, install_add(job->context, &result, err));
}

int command_remove(struct job *job, struct error *err)
{
	struct install_result result = {0};

	return put_result(job, &result, install_remove(job->context, &result, err));
}

int command_sync(struct job *job, struct error *err)
{
	struct install_result result = {0};

	return put_result(
		job, &result,
		install_sync(job->context, json_string(job->options, "bundle"), &result, err));
}

int command_rollback(struct job *job, struct error *err)
{
	struct install_result result = {0};

	return put_result(job, &result, install_rollback(job->context, &result, err));
}
