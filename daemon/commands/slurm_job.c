/* slurm-job: does on a compute node what an envd on the login node has asked for. */
#include "base/process.h"
#include "cluster/node_jobs.h"
#include "commands/job.h"
#include "install/node_work.h"

static int perform(struct context *context, const char *folder, const cJSON *task, cJSON *answer,
		   struct error *err)
{
	const char *name = json_string_or(task, "task", "");

	if (text_equal(name, TASK_DETECT)) {
		detection_to_json(context->arena, &context->detection, answer);
		return 0;
	}
	if (context_open(context, err) < 0)
		return -1;
	if (text_equal(name, TASK_BUILD))
		return node_build_perform(context, task, answer, err);
	if (text_equal(name, TASK_TEST))
		return node_test_perform(context, folder, task, answer, err);
	return error_input(err, "there is no task '%s'", name);
}

int command_slurm_job(struct job *job, struct error *err)
{
	const char *folder = job->operands.count ? job->operands.items[0] : ".";
	cJSON *task, *answer = json_new(job->arena);
	struct error failure = {0};
	int status;

	if (node_job_read_task(job->arena, folder, &task, err) < 0)
		return -1;
	json_put(answer, "node", variable_value("SLURMD_NODENAME"));
	status = perform(job->context, folder, task, answer, &failure);
	cJSON_AddItemReferenceToObject(answer, "warnings", json_get(job->result, "warnings"));
	if (node_job_write_answer(job->arena, folder, answer, status < 0 ? &failure : NULL, err) <
	    0)
		return -1;
	*err = failure;
	return status;
}
