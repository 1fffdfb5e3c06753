#include "base/file.h"
#include "commands/job.h"
#include "doctor/remedy.h"
#include "env/transaction.h"
#include "install/project_install.h"
#include "install/project_request.h"
#include "install/verify.h"

/* A driver that does not work comes before anything in the environment. */
enum {
	WEIGHT_DRIVER = 100
};

static const char *spell_host_options(const struct job *job)
{
	const struct host_options options = job->context->options.hosts;
	struct buffer words = {.arena = job->arena};

	VEC_EACH(file, &options.files)
		buffer_printf(&words, " --host %s", text_shell_word(job->arena, *file));
	VEC_EACH(gpu, &options.gpus)
		buffer_printf(&words, " --gpu %s", text_shell_word(job->arena, *gpu));
	if (options.driver)
		buffer_printf(&words, " --driver %s", text_shell_word(job->arena, options.driver));
	if (options.glibc)
		buffer_printf(&words, " --glibc %s", text_shell_word(job->arena, options.glibc));
	buffer_puts(&words, options.cpu ? " --cpu" : "");
	return buffer_text(&words);
}

/* What would stop a plan is here a finding, and the exam goes on with the cards that were seen. */
static int fall_back_on_detection(struct job *job, struct exam *exam, struct error *err)
{
	const struct host_options options = job->context->options.hosts;
	struct detection detection;
	struct gpus known = {0};

	if (err->cause != CAUSE_NO_GPU) {
		struct finding finding = finding_from_error(job->arena, err);

		finding.weight = WEIGHT_DRIVER;
		VEC_PUSH(job->arena, &exam->findings, finding);
	}
	if (detection_from_json(job->arena, job->context->detection, &detection, err) < 0 ||
	    host_complete(job->arena, job->context->matrix, &detection.host, err) < 0)
		return -1;
	VEC_EACH(gpu, &detection.host.gpus)
		if (gpu->capability && !options.files.count && !options.gpus.count)
			VEC_PUSH(job->arena, &known, *gpu);
	job->context->host = (struct host){
		.machine = detection.host.machine, .glibc = detection.host.glibc, .gpus = known};
	return 0;
}

/* A prefix of envd's knows the GPUs that it was made for, as on a login node. */
static const struct locked_set *lock_of(struct job *job, const struct environment *environment)
{
	const struct locked_set *set;

	read_prefix_lock(job->arena, environment->prefix, ENV_LOCK_CURRENT, &set, IGNORE_ERROR);
	return set;
}

static int choose_host(struct job *job, struct exam *exam, struct error *err)
{
	const struct locked_set *set = lock_of(job, exam->environment);

	int result;

	/* Its warning for no GPU speaks of a plan. */
	job->context->reporter = set && set->host.gpus.count ? job->reporter : NULL;
	result = context_choose_host(job->context, set, err);
	job->context->reporter = job->reporter;
	if (result < 0 &&
	    (err->status != STATUS_PROBLEM || fall_back_on_detection(job, exam, err) < 0))
		return -1;
	if (!job->context->host.gpus.count && !json_flag(job->options, "cpu") &&
	    !exam->findings.count)
		report_warning(
			job->reporter, "no-gpu",
			"no GPU was found, so no binary was held against one; name yours with "
			"--gpu NAME or --host FILE");
	return 0;
}

/* A torch whose files cannot be read is a finding, and not a fault of the command line. */
static int read_environment(struct job *job, struct exam *exam, struct environment *environment,
			    struct error *err)
{
	const char *place = json_string(job->options, "prefix");

	if (!place)
		place = environment_active() ? environment_active() : context_prefix(job->context);
	if (environment_read(job->arena, job->context->matrix, place, environment, err) == 0)
		return 0;
	if (!environment->version || err->status != STATUS_USAGE)
		return -1;
	struct finding *finding =
		exam_find(exam, "binary-damaged", WEIGHT_DAMAGE, "torch's files cannot be read");

	exam_note(exam, &finding->evidence, "%s", err->message);
	finding->advice = "A full disk during an install leaves such files. Install it again:";
	finding->fix = remedy_restore(exam, TORCH, NULL);
	return 0;
}

/* Repeats an install's own check, where reading the files has explained nothing. */
static int import_extensions(struct job *job, struct exam *exam, struct error *err)
{
	const struct locked_set *set = lock_of(job, exam->environment);

	if (!set || exam->findings.count || json_flag(job->options, "no-run"))
		return 0;
	return verify_all_imports(job->context, set, exam->environment->prefix, &exam->findings,
				  err);
}

static int run_on_gpus(struct job *job, struct exam *exam, struct error *err)
{
	const struct environment *environment = exam->environment;
	struct gpu_results results = {0};
	struct releases packages = {0};
	int status;

	if (!environment->torch || exam->torch_cannot_run) {
		results.not_run = environment->torch ? "this torch cannot run there"
						     : "there is no torch to run";
		put_gpu_results(job, &results);
		return 0;
	}
	VEC_EACH(distribution, &environment->distributions)
		if (environment_distribution(environment, distribution->name) == distribution)
			VEC_PUSH(job->arena, &packages,
				 (struct release){distribution->name, distribution->version});
	status = try_on_gpus(job->context, &job->context->host, environment->python, &packages,
			     &results, &exam->findings, err);
	put_gpu_results(job, &results);
	return status;
}

/* An environment that merely happens to be active has nothing to do with this folder. */
static int check_project(struct job *job, const struct environment *environment, struct error *err)
{
	const struct locked_set *set = lock_of(job, environment);
	const char *prefix = path_absolute(job->arena, environment->prefix);
	struct project_check check;
	struct project_tree tree;
	struct project project;
	struct error unreadable;
	bool is_project;

	if (!job->context->catalog ||
	    (!(set && set->request.project) &&
	     !text_equal(path_parent(job->arena, prefix), path_absolute(job->arena, "."))))
		return 0;
	if (project_is_meant(job->context, &tree, &is_project, &unreadable) < 0 ||
	    (is_project && project_plan_read(job->context, &tree, set, PROJECT_TO_READ, &project,
					     &unreadable) < 0)) {
		report_warning(job->reporter, cause_name(unreadable.cause),
			       "the project here was not checked: %s", unreadable.message);
		return 0;
	}
	if (!is_project || !project.code.entry_points.count)
		return 0;
	if (project_check_run(job->arena, &job->context->settings, job->context->matrix, &project,
			      prefix, &check, err) < 0)
		return -1;
	put_project_check(job, project_report_of_check(job->context, &project, &check));
	return 0;
}

int command_doctor(struct job *job, struct error *err)
{
	struct environment environment;
	struct exam exam = {.arena = job->arena,
			    .settings = &job->context->settings,
			    .reporter = job->reporter,
			    .environment = &environment,
			    .host = &job->context->host,
			    .host_options = spell_host_options(job)};

	if (context_open(job->context, err) < 0)
		return -1;
	exam.matrix = job->context->matrix;
	if (read_environment(job, &exam, &environment, err) < 0 || choose_host(job, &exam, err) < 0)
		return -1;
	if (!text_equal(job->context->host.machine, environment.machine))
		return error_input(err, "the environment is for %s, and the host is %s",
				   environment.machine, job->context->host.machine);
	if (exam_run(&exam, job->result, err) < 0 || import_extensions(job, &exam, err) < 0 ||
	    run_on_gpus(job, &exam, err) < 0)
		return -1;
	findings_to_causes(job->arena, &exam.findings, job->result);
	return check_project(job, &environment, err);
}
