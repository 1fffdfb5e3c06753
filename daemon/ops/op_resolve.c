#include "ops/asking.h"
#include "ops/compile.h"
#include "ops/project_lessons.h"
#include "ops/settle.h"
#include "plan/describe.h"

static int read_earlier(struct job *job, const struct lock **out, struct error *err)
{
	*out = NULL;
	if (json_flag(job->options, "stack"))
		return 0;
	return read_lock_file(job, json_string_or(job->options, "output", job_lock_path(job)), out,
			      err);
}

static int plan(struct job *job, const struct request *request, const struct lock *earlier,
		struct lock *lock, struct error *err)
{
	if (json_flag(job->options, "stack"))
		return job_plan(job, SCOPE_STACK, request, earlier, lock, err);
	if (job_plan(job, SCOPE_ENVIRONMENT, request, earlier, lock, err) < 0)
		return -1;
	return settle(job, request, earlier, NULL, json_get(job->options, "output"), lock, err);
}

static int present(struct job *job, struct lock *lock, struct error *err)
{
	const char *output = json_string(job->options, "output");

	if (output && (compile_name_builds(job, lock, err) < 0 ||
		       write_lock_file(job, output, lock, err) < 0))
		return -1;
	describe_caveats(job->arena, job->matrix, lock, job->reporter);
	cJSON_AddBoolToObject(job->result, "stack_only", json_flag(job->options, "stack"));
	job_show_plan(job, lock);
	return 0;
}

/* Returns 1 once it has resolved, or 0 if the project needs nothing. */
static int resolve_project(struct job *job, const struct project_tree *tree, struct error *err)
{
	struct project_plan project = {0};
	const struct lock *earlier;
	struct lessons lessons;
	struct request request;
	struct lock lock;
	int planned;

	if (job_open(job, err) < 0 || job_choose_host(job, NULL, err) < 0 ||
	    read_earlier(job, &earlier, err) < 0 ||
	    project_plan_read(job, tree, earlier,
			      json_flag(job->options, "stack") ? PROJECT_TO_READ
							       : PROJECT_TO_RESOLVE,
			      &project.project, err) < 0)
		return -1;
	if (!project_has_needs(&project.project, earlier))
		return project_check_empty(job, &project.project, err);
	if (project_plan_request(job, earlier, NULL, &project, err) < 0)
		return -1;
	lessons = lessons_start(job, &project, earlier);
	do {
		request = lessons_request(&lessons);
		job->leeway = project.leeway;
		planned = plan(job, &request, earlier, &lock, err);
	} while (planned < 0 && lessons_take_error(&lessons, err));
	if (planned < 0 || present(job, &lock, err) < 0)
		return -1;
	project_report(job, &project, &lock, NULL, &lessons.unbuilt);
	return 1;
}

static int resolve_named(struct job *job, struct error *err)
{
	const struct lock *earlier;
	struct project_needs asked;
	struct request request;
	struct lock lock;

	if (asking_read(job, &asked, err) < 0 || job_open(job, err) < 0 ||
	    job_choose_host(job, NULL, err) < 0 ||
	    asking_to_request(job, &asked, &request, err) < 0 ||
	    read_earlier(job, &earlier, err) < 0)
		return -1;
	if (!request.requirements.count && !json_get(job->options, "requirement")) {
		const struct request more = request;

		request = earlier ? earlier->request
				  : (struct request){.requirements =
							     strings_split(job->arena, TORCH, "")};
		request_merge(job->arena, job->matrix, &request, &more);
	}
	return plan(job, &request, earlier, &lock, err) < 0 ? -1 : present(job, &lock, err);
}

int op_resolve(struct job *job, struct error *err)
{
	struct project_tree tree;
	bool is_project;
	int done = 0;

	if (json_flag(job->options, "stack") && json_get(job->options, "output"))
		return error_input(err, "--stack names no files, so it cannot write a lock");
	if (project_is_meant(job, &tree, &is_project, err) < 0)
		return -1;
	if (is_project)
		done = resolve_project(job, &tree, err);
	return done ? done : resolve_named(job, err);
}
