#include "ops/asking.h"
#include "ops/compile.h"
#include "ops/settle.h"
#include "plan/describe.h"

int op_resolve(struct job *job, struct error *err)
{
	const char *output = json_string(job->options, "output");
	const bool stack_only = json_flag(job->options, "stack");
	const struct lock *earlier = NULL;
	struct project_needs asked;
	struct request request;
	struct lock lock;

	if (stack_only && output)
		return error_input(err, "--stack names no files, so it cannot write a lock");
	if (asking_read(job, &asked, err) < 0 || job_open(job, err) < 0 ||
	    job_choose_host(job, NULL, err) < 0 ||
	    asking_to_request(job, &asked, &request, err) < 0 ||
	    (!stack_only &&
	     read_lock_file(job, output ? output : job_lock_path(job), &earlier, err) < 0))
		return -1;
	if (!request.requirements.count && !json_get(job->options, "requirement")) {
		const struct request more = request;

		request = earlier ? earlier->request
				  : (struct request){.requirements =
							     strings_split(job->arena, TORCH, "")};
		request_merge(job->arena, job->matrix, &request, &more);
	}
	if (job_plan(job, stack_only ? SCOPE_STACK : SCOPE_ENVIRONMENT, &request, earlier, &lock,
		     err) < 0)
		return -1;
	if (!stack_only && settle(job, &request, earlier, NULL, output, &lock, err) < 0)
		return -1;
	if (output && (compile_name_builds(job, &lock, err) < 0 ||
		       write_lock_file(job, output, &lock, err) < 0))
		return -1;
	describe_caveats(job->arena, job->matrix, &lock, job->reporter);
	cJSON_AddBoolToObject(job->result, "stack_only", stack_only);
	job_show_plan(job, &lock);
	return 0;
}
