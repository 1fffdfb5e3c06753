#include "check/gpu_run.h"

#include "base/embedded.h"
#include "base/file.h"
#include "build/sandbox/confined.h"
#include "compat/detect.h"

/* What scripts/try_gpu.py puts before the fields of a step. */
#define STEP_MARK "envd-step\t"
/* Files in the working folder must not stand in for installed modules. */
#define LEAVE_WORKING_FOLDER "import sys; sys.path[:] = filter(None, sys.path)\n"

extern const struct embedded_file embedded_check_scripts[];

enum {
	DEFAULT_SECONDS = 300,
	MOST_SECONDS = 24 * 60 * 60,
	SIGNAL_STATUS = 128,
};

struct progress {
	struct arena *arena;
	struct gpu_steps ended;
	struct gpu_step running; /* its outcome is NULL between steps */
	const char *last_line;
};

static const char *take_field(struct arena *arena, struct slice *rest)
{
	struct slice field;

	return slice_next(rest, '\t', &field) ? slice_dup(arena, field) : "";
}

static void on_line(void *context, struct slice line)
{
	struct progress *progress = context;
	struct gpu_step step;

	if (!text_starts(line.data, STEP_MARK)) {
		if (slice_trim(line).length)
			progress->last_line = slice_dup(progress->arena, slice_trim(line));
		return;
	}
	take_field(progress->arena, &line);
	step.outcome = take_field(progress->arena, &line);
	step.gpu = take_field(progress->arena, &line);
	step.name = take_field(progress->arena, &line);
	step.detail = take_field(progress->arena, &line);
	progress->last_line = NULL;
	progress->running = text_equal(step.outcome, "started") ? step : (struct gpu_step){0};
	if (!progress->running.outcome)
		VEC_PUSH(progress->arena, &progress->ended, step);
}

static int time_limit(int *seconds, struct error *err)
{
	const char *text = getenv("ENVD_RUN_SECONDS");
	char *end = NULL;
	const long number = text && *text ? strtol(text, &end, 10) : DEFAULT_SECONDS;

	if ((end && *end) || number < 1 || number > MOST_SECONDS)
		return error_input(err,
				   "ENVD_RUN_SECONDS is '%s', not a number of seconds from 1 to %d",
				   text, MOST_SECONDS);
	*seconds = (int)number;
	return 0;
}

/* A library that gives up prints why, and then aborts or exits. */
static void note_abrupt_end(struct progress *progress, const struct process_result *result,
			    int seconds)
{
	struct arena *arena = progress->arena;
	struct gpu_step step = progress->running;

	if (!step.outcome && progress->ended.count && !result->exit_status && !result->timed_out)
		return;
	if (!step.outcome)
		step = (struct gpu_step){.gpu = "GPU",
					 .name = progress->ended.count ? "leaving Python"
								       : "starting Python"};
	step.outcome = result->timed_out ? "hung" : "crashed";
	if (result->timed_out)
		step.detail = arena_printf(arena, "it did not end within %d s", seconds);
	else if (result->exit_status > SIGNAL_STATUS)
		step.detail = strsignal(result->exit_status - SIGNAL_STATUS);
	else
		step.detail =
			arena_printf(arena, "Python exited with status %d", result->exit_status);
	if (progress->last_line)
		step.detail =
			arena_printf(arena, "%s, after \"%s\"", step.detail, progress->last_line);
	VEC_PUSH(arena, &progress->ended, step);
}

static void report_step(struct arena *arena, const struct gpu_step *step,
			const struct reporter *reporter, struct findings *findings)
{
	struct finding finding = {.code = "gpu-run-failed"};

	if (text_equal(step->outcome, "passed"))
		return;
	if (text_equal(step->outcome, "busy")) {
		report_warning(
			reporter, "gpu-busy",
			"the %s is busy or full, so %s proves nothing about the environment\n%s\n"
			"See who has it with nvidia-smi, and run 'envd doctor' when it is free.",
			step->gpu, step->name, step->detail);
		return;
	}
	if (text_equal(step->outcome, "hidden")) {
		report_warning(
			reporter, "gpu-hidden",
			"CUDA sees no %s, so nothing ran on one; CUDA_VISIBLE_DEVICES may hide it",
			step->gpu);
		return;
	}
	if (text_equal(step->outcome, "confined")) {
		report_warning(reporter, "gpu-hidden",
			       "nothing ran on a GPU, since its driver starts only outside the "
			       "sandbox\n%s\n'envd doctor --sandbox off' runs torch without one.",
			       step->detail);
		return;
	}
	finding.message = arena_printf(arena, "in the test on the %s, %s %s", step->gpu, step->name,
				       step->outcome);
	VEC_PUSH(arena, &finding.evidence, step->detail);
	if (text_equal(step->outcome, "hung"))
		finding.advice = "A first start on a slow disk can take longer: ENVD_RUN_SECONDS "
				 "sets the limit.";
	VEC_PUSH(arena, findings, finding);
}

/* `mode` is one of those of scripts/try_gpu.py. Returns 1, or 0 if no sandbox works here, or -1. */
static int run_script(struct arena *arena, const struct gpu_run *run, const char *mode,
		      const struct named_checks *checks, struct gpu_steps *steps, struct error *err)
{
	const struct strings gpus = capabilities_texts(arena, &run->gpus);
	const char *command[] = {
		run->python,
		"-B",
		"-c",
		arena_printf(arena, LEAVE_WORKING_FOLDER "%s",
			     embedded_find(embedded_check_scripts, "try_gpu.py").data),
		mode,
		strings_join(arena, &gpus, ",")};
	const struct confinement confinement = {
		.prefix = path_parent(arena, path_parent(arena, run->python)),
		.wish = run->sandbox,
		.has_gpus = true,
		.is_as_users = true,
		.cuda_home = run->cuda_home};
	struct progress progress = {.arena = arena};
	struct process python = {.on_line = on_line, .context = &progress};
	struct process_result result;

	for (size_t i = 0; i < COUNT_OF(command); i++)
		VEC_PUSH(arena, &python.arguments, command[i]);
	VEC_EACH(check, checks) {
		VEC_PUSH(arena, &python.arguments, check->name);
		VEC_PUSH(arena, &python.arguments, check->text);
	}
	if (time_limit(&python.timeout_seconds, err) < 0)
		return -1;
	if (confined_run(arena, &confinement, &python, &result, err) < 0)
		return err->cause == CAUSE_NO_SANDBOX ? 0 : -1;
	note_abrupt_end(&progress, &result, python.timeout_seconds);
	VEC_EACH(step, &progress.ended) {
		/* If the driver starts for envd and not for the script, the sandbox is at fault. */
		if (text_equal(step->outcome, "no-driver"))
			step->outcome = run->sandbox != SANDBOX_OFF && detect_cuda_starts(arena)
						? "confined"
						: "failed";
		VEC_PUSH(arena, steps, *step);
	}
	return 1;
}

static bool have_all_passed(const struct gpu_steps *steps)
{
	VEC_EACH(step, steps)
		if (!text_equal(step->outcome, "passed"))
			return false;
	return true;
}

int gpu_run_perform(struct arena *arena, const struct gpu_run *run, const struct reporter *reporter,
		    struct gpu_steps *steps, struct findings *findings, struct error *err)
{
	struct gpu_steps own = {0};
	int ran = run->has_torch ? run_script(arena, run, "torch", &run->checks, &own, err) : 1;

	VEC_EACH(check, &run->separate_checks)
		if (ran > 0 && have_all_passed(&own))
			ran = run_script(arena, run, "alone",
					 &(struct named_checks){.items = check, .count = 1}, &own,
					 err);
	if (!ran)
		report_warning(reporter, "no-sandbox",
			       "nothing ran on a GPU, since no sandbox works here; --sandbox off "
			       "runs the checks without one");
	VEC_EACH(step, &own) {
		VEC_PUSH(arena, steps, *step);
		report_step(arena, step, reporter, findings);
	}
	return ran < 0 ? -1 : 0;
}
