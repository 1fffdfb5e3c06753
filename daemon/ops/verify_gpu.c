#include "ops/verify_gpu.h"

#include "base/file.h"
#include "db/recipe.h"
#include "doctor/gpu_trial.h"
#include "ops/verify.h"

void skip_gpus(struct job *job, const char *reason)
{
	cJSON_AddArrayToObject(job->result, "runs");
	json_put(job->result, "not_run", reason);
}

static int gpus_present(struct job *job, const struct host *host, struct capabilities *out,
			struct error *err)
{
	const struct capabilities wanted = host_capabilities(job->arena, host);
	struct detection detection;

	if (detection_from_json(job->arena, job->detection, &detection, err) < 0 ||
	    host_complete(job->arena, job->matrix, &detection.host, err) < 0)
		return -1;
	VEC_EACH(gpu, &detection.host.gpus)
		if (detection.state == DETECTED_GPU &&
		    capabilities_contain(&wanted, gpu->capability))
			capabilities_add(job->arena, out, gpu->capability);
	return 0;
}

static int add_check(struct job *job, const struct release *package, struct gpu_trial *trial,
		     struct error *err)
{
	const cJSON *recipe;

	if (matrix_recipe(job->arena, job->matrix, package->name, &recipe, err) < 0)
		return -1;
	if (json_string(recipe, "check") && recipe_covers(recipe, package->version))
		VEC_PUSH(job->arena, &trial->checks,
			 (struct gpu_check){package->name, json_string(recipe, "check")});
	return 0;
}

int try_on_gpus(struct job *job, const struct host *host, const char *python,
		const struct releases *packages, struct findings *findings, struct error *err)
{
	struct gpu_trial trial = {.python = python, .sandbox = job->settings.sandbox};

	if (gpus_present(job, host, &trial.gpus, err) < 0)
		return -1;
	if (!trial.gpus.count || json_flag(job->options, "no-run")) {
		skip_gpus(job,
			  trial.gpus.count ? "--no-run was given" : "this machine has no such GPU");
		return 0;
	}
	VEC_EACH(package, packages)
		if (add_check(job, package, &trial, err) < 0)
			return -1;
	return gpu_trial_run(job->arena, &trial, job->reporter,
			     cJSON_AddArrayToObject(job->result, "runs"), findings, err);
}

static void tell_what_ran(struct job *job)
{
	const cJSON *runs = json_get(job->result, "runs"), *run;
	const char *reason = json_string(job->result, "not_run");

	if (reason)
		report_note(job->reporter, "nothing ran on a GPU: %s", reason);
	cJSON_ArrayForEach(run, runs)
		if (text_equal(json_string(run, "outcome"), "passed"))
			report_note(job->reporter, "ran on the %s: %s passed",
				    json_string_or(run, "gpu", ""),
				    json_string_or(run, "step", ""));
}

int verify_on_gpu(struct job *job, const struct lock *lock, const char *prefix, struct error *err)
{
	struct findings findings = {0};
	struct releases packages = {0};

	if (!lock->stack.cuda || !lock->host.gpus.count)
		return 0;
	VEC_EACH(package, &lock->packages)
		if (package->kind == LOCKED_PYTHON)
			VEC_PUSH(job->arena, &packages,
				 (struct release){package->name, package->version});
	if (try_on_gpus(job, &lock->host, path_join(job->arena, prefix, "bin/python"), &packages,
			&findings, err) < 0)
		return -1;
	tell_what_ran(job);
	if (!findings.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_GPU_RUN_FAILED, "%s\n%s", findings.items->message,
		  findings.items->evidence.items[0]);
	return error_advice(err,
			    "The environment is as it was before. To install all the same, pass "
			    "--no-run; 'envd doctor' can then look for the cause.");
}
