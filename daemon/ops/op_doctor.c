#include "base/file.h"
#include "doctor/remedy.h"
#include "env/transaction.h"
#include "ops/project_plan.h"
#include "ops/verify.h"
#include "ops/verify_gpu.h"

/* A driver that does not work comes before anything in the environment. */
enum {
	WEIGHT_DRIVER = 100
};

static const char *spell_host_options(const struct job *job)
{
	const struct host_options options = job_host_options(job);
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

static void add_refusal(struct exam *exam, const struct error *refusal, int weight)
{
	struct arena *arena = exam->arena;
	const struct strings lines = strings_split(arena, refusal->message, "\n");
	struct finding finding = {.code = cause_name(refusal->cause),
				  .message = lines.items[0],
				  .advice = *refusal->advice ? arena_strdup(arena, refusal->advice)
							     : NULL,
				  .weight = weight};

	for (size_t i = 1; i < lines.count; i++)
		VEC_PUSH(arena, &finding.evidence, lines.items[i]);
	VEC_PUSH(arena, &exam->findings, finding);
}

/* What would stop a plan is here a finding, and the exam goes on with the cards that were seen. */
static int fall_back_on_detection(struct job *job, struct exam *exam, struct error *err)
{
	const struct host_options options = job_host_options(job);
	struct detection detection;
	struct gpus known = {0};

	if (err->cause != CAUSE_NO_GPU)
		add_refusal(exam, err, WEIGHT_DRIVER);
	if (detection_from_json(job->arena, job->detection, &detection, err) < 0 ||
	    host_complete(job->arena, job->matrix, &detection.host, err) < 0)
		return -1;
	VEC_EACH(gpu, &detection.host.gpus)
		if (gpu->capability && !options.files.count && !options.gpus.count)
			VEC_PUSH(job->arena, &known, *gpu);
	job->host = (struct host){
		.machine = detection.host.machine, .glibc = detection.host.glibc, .gpus = known};
	return 0;
}

/* A prefix of envd's knows the GPUs that it was made for, as on a login node. */
static const struct lock *lock_of(struct job *job, const struct environment *environment)
{
	struct lock *lock = NEW(job->arena, struct lock);
	const char *text = NULL;

	if (env_read_lock(job->arena, environment->prefix, ENV_LOCK_CURRENT, &text, IGNORE_ERROR) <
		    0 ||
	    !text || lock_parse(job->arena, text, lock, IGNORE_ERROR) < 0)
		return NULL;
	return lock;
}

static int choose_host(struct job *job, struct exam *exam, struct error *err)
{
	const struct lock *lock = lock_of(job, exam->environment);
	const struct reporter *reporter = job->reporter;
	int result;

	/* Its warning for no GPU speaks of a plan. */
	job->reporter = lock && lock->host.gpus.count ? reporter : NULL;
	result = job_choose_host(job, lock, err);
	job->reporter = reporter;
	if (result < 0 &&
	    (err->status != STATUS_PROBLEM || fall_back_on_detection(job, exam, err) < 0))
		return -1;
	if (!job->host.gpus.count && !json_flag(job->options, "cpu") && !exam->findings.count)
		report_warning(
			reporter, "no-gpu",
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
		place = environment_active() ? environment_active() : job_prefix(job);
	if (environment_read(job->arena, job->matrix, place, environment, err) == 0)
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
	const struct lock *lock = lock_of(job, exam->environment);

	if (!lock || exam->findings.count || json_flag(job->options, "no-run"))
		return 0;
	return verify_all_imports(job, lock, exam->environment->prefix, &exam->findings, err);
}

static int run_on_gpus(struct job *job, struct exam *exam, struct error *err)
{
	const struct environment *environment = exam->environment;
	struct releases packages = {0};

	if (!environment->torch || exam->torch_cannot_run) {
		skip_gpus(job, environment->torch ? "this torch cannot run there"
						  : "there is no torch to run");
		return 0;
	}
	VEC_EACH(distribution, &environment->distributions)
		if (environment_distribution(environment, distribution->name) == distribution)
			VEC_PUSH(job->arena, &packages,
				 (struct release){distribution->name, distribution->version});
	return try_on_gpus(job, &job->host, environment->python, &packages, &exam->findings, err);
}

/* An environment that merely happens to be active has nothing to do with this folder. */
static int check_project(struct job *job, const struct environment *environment, struct error *err)
{
	const struct lock *lock = lock_of(job, environment);
	const char *prefix = path_absolute(job->arena, environment->prefix);
	struct project_check check;
	struct project_tree tree;
	struct project project;
	struct error unreadable;
	bool is_project;

	if (!job->catalog ||
	    (!(lock && lock->request.project) &&
	     !text_equal(path_parent(job->arena, prefix), path_absolute(job->arena, "."))))
		return 0;
	if (project_is_meant(job, &tree, &is_project, &unreadable) < 0 ||
	    (is_project &&
	     project_plan_read(job, &tree, lock, PROJECT_TO_READ, &project, &unreadable) < 0)) {
		report_warning(job->reporter, cause_name(unreadable.cause),
			       "the project here was not checked: %s", unreadable.message);
		return 0;
	}
	if (!is_project || !project.code.entry_points.count)
		return 0;
	if (project_check_run(job->arena, &job->settings, job->matrix, &project, prefix, &check,
			      err) < 0)
		return -1;
	project_report_check(job, &project, &check);
	return 0;
}

int op_doctor(struct job *job, struct error *err)
{
	struct environment environment;
	struct exam exam = {.arena = job->arena,
			    .settings = &job->settings,
			    .reporter = job->reporter,
			    .environment = &environment,
			    .host = &job->host,
			    .host_options = spell_host_options(job)};

	if (job_open(job, err) < 0)
		return -1;
	exam.matrix = job->matrix;
	if (read_environment(job, &exam, &environment, err) < 0 || choose_host(job, &exam, err) < 0)
		return -1;
	if (!text_equal(job->host.machine, environment.machine))
		return error_input(err, "the environment is for %s, and the host is %s",
				   environment.machine, job->host.machine);
	if (exam_run(&exam, job->result, err) < 0 || import_extensions(job, &exam, err) < 0 ||
	    run_on_gpus(job, &exam, err) < 0)
		return -1;
	findings_to_causes(job->arena, &exam.findings, job->result);
	return check_project(job, &environment, err);
}
