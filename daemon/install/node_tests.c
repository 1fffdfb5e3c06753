/* Where the run on the GPU takes place: here, or in a Slurm job on each kind of node. */
#include "base/file.h"
#include "cluster/node_jobs.h"
#include "cluster/slurm.h"
#include "env/transaction.h"
#include "install/loop.h"
#include "install/node_work.h"
#include "install/verify.h"

/* A node may first have to install the set, from a slow shared disk. */
#define TEST_TIME "20"

/* A set that was planned for the node's own driver comes before one for its GPU alone. */
static const struct locked_set *set_for(struct arena *arena, const struct lock *sets,
					const struct host *node)
{
	const struct locked_set *exact = lock_find_for(sets, node);

	if (exact || !node->gpus.count)
		return node->gpus.count ? exact : NULL;
	VEC_EACH(set, sets) {
		const struct capabilities planned = host_capabilities(arena, &set->host);

		if (capabilities_contain(&planned, node->gpus.items->capability) &&
		    (!set->host.driver || !node->driver ||
		     version_text_compare(set->host.driver, node->driver) <= 0))
			return set;
	}
	return NULL;
}

static struct node_job *job_of(struct arena *arena, const struct node_kind *kind,
			       const struct locked_set *set, const char *prefix)
{
	struct node_job *job = NEW(arena, struct node_job);
	cJSON *task = json_new(arena);

	json_put(task, "task", TASK_TEST);
	json_put(task, "lock", locked_set_text(arena, set));
	json_put(task, "prefix", prefix);
	*job = (struct node_job){.purpose = arena_printf(arena, "test on a node of %s", kind->name),
				 .partition = kind->partition,
				 .options = kind->options,
				 .usual_time = TEST_TIME,
				 .task = task};
	return job;
}

/* Those of --partition or, without it, those of the partition that compiles. */
static int find_kinds(struct context *context, struct node_kinds *out, struct error *err)
{
	const char *partition = context->settings.slurm.build_on;
	const struct partition_query query = {.partitions = {.items = &partition, .count = 1},
					      .only_gpus = true};

	*out = context->nodes;
	if (out->count)
		return 0;
	if (partitions_learn(context->arena, &context->settings, context->reporter, &query, out,
			     err) < 0)
		return -1;
	VEC_EACH(kind, out)
		host_complete(context->arena, context->matrix, &kind->host);
	return 0;
}

static int adopt_answer(struct context *context, const struct node_job *job,
			struct gpu_results *out, struct error *err)
{
	const cJSON *steps = json_get(job->answer, "steps"), *item;
	const char *node = json_string_or(job->answer, "node", "");

	cJSON_ArrayForEach(item, steps) {
		const struct gpu_step step = {json_string_or(item, "outcome", ""),
					      arena_printf(context->arena, "%s of %s",
							   json_string_or(item, "gpu", ""), node),
					      json_string_or(item, "name", ""),
					      json_string_or(item, "detail", "")};

		VEC_PUSH(context->arena, &out->steps, step);
		if (text_equal(step.outcome, "passed"))
			report_note(context->reporter, "ran on the %s: %s passed", step.gpu,
				    step.name);
	}
	if (!job->has_failed)
		return 0;
	*err = job->error;
	if (job->answer)
		return error_context(err, "on the node %s", node);
	return error_advice(err, "%s --no-run installs without this test.", job->error.advice);
}

static int plan_jobs(struct context *context, const struct gpu_tests *tests, struct node_jobs *out,
		     struct error *err)
{
	struct arena *arena = context->arena;
	struct node_kinds kinds;
	struct lock sets = {0};

	if (tests->installed && has_gpu_tests(context, tests->installed))
		VEC_PUSH(arena, &sets, *tests->installed);
	const size_t in_prefix = sets.count;

	VEC_EACH(set, &tests->stored)
		if (has_gpu_tests(context, set))
			VEC_PUSH(arena, &sets, *set);
	if (!sets.count)
		return 0;
	if (find_kinds(context, &kinds, err) < 0)
		return -1;
	VEC_EACH(kind, &kinds) {
		const struct locked_set *set = set_for(arena, &sets, &kind->host);

		if (set)
			VEC_PUSH(arena, out,
				 job_of(arena, kind, set,
					set < sets.items + in_prefix ? tests->prefix : NULL));
	}
	return 0;
}

int gpu_tests_run(struct context *context, const struct gpu_tests *tests, struct gpu_results *out,
		  struct error *err)
{
	const bool uses_nodes =
		context->settings.slurm.build_on && !slurm_is_in_job() && !context->options.no_run;
	struct node_jobs jobs = {0};

	if (uses_nodes && plan_jobs(context, tests, &jobs, err) < 0)
		return -1;
	if (tests->installed && (!jobs.count || context->detection.host.gpus.count) &&
	    verify_on_gpu(context, tests->installed, tests->prefix, out, err) < 0)
		return -1;
	if (!jobs.count)
		return 0;
	out->was_considered = true;
	out->not_run = NULL;
	if (node_jobs_run(context->arena, &context->settings, context->reporter, &jobs, err) < 0)
		return -1;
	VEC_EACH(job, &jobs)
		if (adopt_answer(context, *job, out, err) < 0)
			return -1;
	return 0;
}

/* This is what a batch job's own `sync --offline` will do, so it tests that too. */
static int install_and_test(struct context *context, const char *prefix,
			    const struct locked_set *set, struct install_result *result,
			    struct error *err)
{
	struct install_task task = {.goal = GOAL_PREFIX, .given = set};

	if (env_begin(context->arena, prefix, context->reporter, &task.transaction, err) < 0)
		return -1;
	return install_loop(context, &task, result, err);
}

int node_test_perform(struct context *context, const char *folder, const cJSON *task, cJSON *answer,
		      struct error *err)
{
	const char *prefix = json_string(task, "prefix");
	cJSON *steps = cJSON_AddArrayToObject(answer, "steps");
	struct install_result result = {0};
	struct lock lock;
	int status;

	if (lock_parse(context->arena, json_string_or(task, "lock", ""), &lock, err) < 0 ||
	    context_choose_host(context, NULL, err) < 0)
		return -1;
	status = prefix ? verify_on_gpu(context, lock.items, prefix, &result.gpu, err)
			: install_and_test(context, path_join(context->arena, folder, "env"),
					   lock.items, &result, err);
	VEC_EACH(step, &result.gpu.steps) {
		cJSON *item = json_append(steps);

		json_put(item, "outcome", step->outcome);
		json_put(item, "gpu", step->gpu);
		json_put(item, "name", step->name);
		json_put(item, "detail", step->detail);
	}
	if (result.gpu.not_run)
		report_warning(context->reporter, "gpu-hidden", "nothing ran on the node's GPU: %s",
			       result.gpu.not_run);
	return status;
}
