/* The run on the GPU, which install and doctor share. */
#include "base/file.h"
#include "check/gpu_run.h"
#include "db/recipe.h"
#include "install/prefix_compilers.h"
#include "install/verify.h"

static struct capabilities gpus_present(const struct context *context, const struct host *host)
{
	const struct capabilities wanted = host_capabilities(context->arena, host);
	struct capabilities present = {0};

	VEC_EACH(gpu, &context->detection.host.gpus)
		if (context->detection.state == DETECTED_GPU &&
		    capabilities_contain(&wanted, gpu->capability))
			capabilities_add(context->arena, &present, gpu->capability);
	return present;
}

void add_gpu_check(const struct context *context, const char *name, const char *version,
		   struct gpu_run *trial)
{
	const cJSON *recipe = matrix_find_recipe(context->matrix, name);

	if (json_string(recipe, "check") && recipe_covers(recipe, version))
		VEC_PUSH(context->arena, &trial->checks,
			 (struct named_check){name, json_string(recipe, "check")});
}

/* Compiling a large package's PTX takes far longer than the run's limit, so that has no check. */
void add_separate_check(const struct context *context, const char *name,
			const struct wheel_verdict *verdict, enum asker asker,
			struct gpu_run *trial)
{
	const struct gpu_wheel *row = verdict->row;

	if (!row || !wheel_row_blocks(row, asker) || verdict->cause || verdict->ptx)
		return;
	VEC_EACH(check, &context->matrix->gpu_checks) {
		if (path_matches(check->pattern, name) ||
		    text_equal(check->pattern, row->pattern)) {
			VEC_PUSH(context->arena, &trial->separate_checks,
				 (struct named_check){name, check->text});
			return;
		}
	}
}

int try_on_gpus(const struct context *context, const struct host *host, struct gpu_run trial,
		struct gpu_results *out, struct findings *findings, struct error *err)
{
	trial.sandbox = context->settings.sandbox;
	*out = (struct gpu_results){.was_considered = true};
	trial.gpus = gpus_present(context, host);
	if (!trial.gpus.count || context->options.no_run) {
		out->not_run =
			trial.gpus.count ? "--no-run was given" : "this machine has no such GPU";
		return 0;
	}
	return gpu_run_perform(context->arena, &trial, context->reporter, &out->steps, findings,
			       err);
}

void add_locked_checks(const struct context *context, const struct locked_set *set,
		       const struct host *host, struct gpu_run *trial)
{
	const char *prefix =
		path_parent(context->arena, path_parent(context->arena, trial->python));

	trial->cuda_home =
		context->catalog ? compilers_cuda_home(context->catalog, set, prefix) : NULL;
	VEC_EACH(package, &set->packages) {
		const struct wheel_verdict verdict =
			locked_judge(context->arena, context->matrix, package, host);

		if (package->kind == LOCKED_PYTHON && verdict.row &&
		    (trial->cuda_home || !verdict.row->compiles_at_import))
			add_separate_check(context, package->name, &verdict,
					   request_asker(context->arena, context->matrix,
							 &set->request, package->name),
					   trial);
	}
}

static struct gpu_run run_of_set(const struct context *context, const struct locked_set *set,
				 const char *prefix)
{
	struct gpu_run trial = {.python = path_join(context->arena, prefix, "bin/python"),
				.has_torch = set->stack.cuda != NULL};

	VEC_EACH(package, &set->packages)
		if (package->kind == LOCKED_PYTHON)
			add_gpu_check(context, package->name, package->version, &trial);
	add_locked_checks(context, set, &set->host, &trial);
	return trial;
}

bool has_gpu_tests(const struct context *context, const struct locked_set *set)
{
	return set->host.gpus.count &&
	       (set->stack.cuda ||
		run_of_set(context, set, context_prefix(context)).separate_checks.count);
}

int verify_on_gpu(const struct context *context, const struct locked_set *set, const char *prefix,
		  struct gpu_results *out, struct error *err)
{
	struct findings findings = {0};

	if (!has_gpu_tests(context, set))
		return 0;
	if (try_on_gpus(context, &set->host, run_of_set(context, set, prefix), out, &findings,
			err) < 0)
		return -1;
	if (out->not_run)
		report_note(context->reporter, "nothing ran on a GPU: %s", out->not_run);
	VEC_EACH(step, &out->steps)
		if (text_equal(step->outcome, "passed"))
			report_note(context->reporter, "ran on the %s: %s passed", step->gpu,
				    step->name);
	if (!findings.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_GPU_RUN_FAILED, "%s\n%s", findings.items->message,
		  findings.items->evidence.items[0]);
	return error_advice(err,
			    "The environment is as it was before. To install all the same, pass "
			    "--no-run; 'envd doctor' can then look for the cause.");
}
