#include "doctor/doctor.h"
#include "base/file.h"
#include "commands/job.h"
#include "compat/rules.h"
#include "env/outside_changes.h"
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

/* A host that no plan would accept is a finding here, and the checks go on with the GPUs seen. */
static void fall_back_on_detection(struct job *job, struct doctor *doctor, const struct error *err)
{
	const struct host_options options = job->context->options.hosts;
	const struct host *here = &job->context->detection.host;
	struct gpus known = {0};

	if (err->cause != CAUSE_NO_GPU) {
		struct finding finding = finding_from_error(job->arena, err);

		finding.weight = WEIGHT_DRIVER;
		VEC_PUSH(job->arena, &doctor->findings, finding);
	}
	VEC_EACH(gpu, &here->gpus)
		if (gpu->capability && !options.files.count && !options.gpus.count)
			VEC_PUSH(job->arena, &known, *gpu);
	job->context->host =
		(struct host){.machine = here->machine, .glibc = here->glibc, .gpus = known};
}

static int choose_host(struct job *job, struct doctor *doctor, const struct locked_set *set,
		       struct error *err)
{
	int result;

	/* The usual warning for no GPU speaks of a plan, so it gives way to the one below. */
	job->context->reporter = set && set->host.gpus.count ? job->reporter : NULL;
	result = context_choose_host(job->context, set, err);
	job->context->reporter = job->reporter;
	if (result < 0 && err->status != STATUS_PROBLEM)
		return -1;
	if (result < 0)
		fall_back_on_detection(job, doctor, err);
	if (!job->context->host.gpus.count && !json_flag(job->options, "cpu") &&
	    !doctor->findings.count)
		report_warning(
			job->reporter, "no-gpu",
			"no GPU was found, so no binary was held against one; name yours with "
			"--gpu NAME or --host FILE");
	return 0;
}

/* A torch whose files cannot be read is a finding, and not a fault of the command line. */
static int read_environment(struct job *job, struct doctor *doctor, struct environment *environment,
			    struct error *err)
{
	const char *place = json_string(job->options, "prefix");

	if (!place)
		place = environment_active() ? environment_active() : context_prefix(job->context);
	if (environment_read(job->arena, job->context->matrix, place, environment, err) == 0)
		return 0;
	if (!environment->version || err->status != STATUS_USAGE)
		return -1;
	struct finding *finding = add_finding(doctor, "binary-damaged", WEIGHT_DAMAGE,
					      "torch's files cannot be read");

	add_evidence(doctor, &finding->evidence, "%s", err->message);
	finding->advice = "A full disk during an install leaves such files. Install it again:";
	finding->fix = fix_restore(doctor, TORCH, NULL);
	return 0;
}

/* Repeats an install's own check, where reading the files has explained nothing. */
static int import_extensions(struct job *job, struct doctor *doctor, const struct locked_set *set,
			     struct error *err)
{
	if (!set || doctor->findings.count || json_flag(job->options, "no-run"))
		return 0;
	return verify_all_imports(job->context, set, doctor->environment->prefix, &doctor->findings,
				  err);
}

/* Only a lock tells who asked for a package. */
static void add_checks(struct job *job, const struct environment *environment,
		       const struct locked_set *set, struct gpu_run *trial)
{
	const struct context *context = job->context;

	VEC_EACH(each, &environment->distributions) {
		const struct wheel_verdict verdict = wheel_judge(
			job->arena, context->matrix, each->name, each->version, &context->host);

		if (environment_distribution(environment, each->name) != each)
			continue;
		add_gpu_check(context, each->name, each->version, trial);
		if (!set)
			add_separate_check(context, each->name, &verdict, ASKED_BY_PACKAGES, trial);
	}
	if (set)
		add_locked_checks(context, set, &context->host, trial);
}

static int run_on_gpus(struct job *job, struct doctor *doctor, const struct locked_set *set,
		       struct error *err)
{
	const struct environment *environment = doctor->environment;
	struct gpu_results results = {0};
	struct gpu_run trial = {.python = environment->python, .has_torch = environment->torch};
	int status;

	add_checks(job, environment, set, &trial);
	if (doctor->torch_cannot_run || (!trial.has_torch && !trial.separate_checks.count)) {
		results.not_run = environment->torch ? "this torch cannot run there"
						     : "there is no torch to run";
		put_gpu_results(job, &results);
		return 0;
	}
	status = try_on_gpus(job->context, &job->context->host, trial, &results, &doctor->findings,
			     err);
	put_gpu_results(job, &results);
	return status;
}

/* An environment that merely happens to be active has nothing to do with this folder. */
static int check_project(struct job *job, const struct environment *environment,
			 const struct locked_set *set, struct error *err)
{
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

static void put_torch(const struct doctor *doctor, cJSON *object)
{
	const struct installed_torch *torch = doctor->environment->torch;
	const struct strings archs = capabilities_texts(doctor->arena, &torch->build.cubins);

	json_put(object, "version", torch->build.version);
	json_put(object, "origin", torch->build.origin);
	json_put(object, "variant", torch->build.variant);
	json_put_or_null(object, "cuda", torch->build.cuda);
	json_put_or_null(object, "cudnn", doctor->cudnn);
	json_put_strings(object, "archs", &archs);
	json_put(object, "folder", torch->folder);
}

static void put_libraries(const struct doctor *doctor, cJSON *rows)
{
	/* The first is Python itself. */
	for (size_t i = 1; i < doctor->libraries_shown; i++) {
		const struct library *library = doctor->loader->libraries.items[i];
		cJSON *row = json_append(rows);

		json_put(row, "name", path_name(library->name));
		json_put(row, "path", path_absolute(doctor->arena, library->path));
		json_put(row, "found_by", found_by_name(library->found_by));
		cJSON_AddBoolToObject(row, "on_first_use", !library->needed_for);
	}
}

static void put_binaries(const struct doctor *doctor, cJSON *rows)
{
	static const char *const supports[] = {
		[SUPPORT_NONE] = "none", [SUPPORT_PTX] = "ptx", [SUPPORT_CUBIN] = "cubin"};
	static const char *const roles[] = {[BINARY_TORCH] = "torch",
					    [BINARY_EXTENSION] = "extension",
					    [BINARY_LIBRARY] = "library"};

	VEC_EACH(each, &doctor->binaries) {
		cJSON *row = json_append(rows), *gpus = cJSON_AddObjectToObject(row, "gpus");

		json_put(row, "path", each->file->label);
		json_put(row, "file", each->file->binary.path);
		json_put(row, "package", each->package->name);
		json_put(row, "role", roles[each->file->role]);
		put_gpu_code(doctor->arena, row, &each->code);
		VEC_EACH(gpu, &doctor->host->gpus)
			json_put(
				gpus, capability_text(doctor->arena, gpu->capability),
				supports[doctor_gpu_support(doctor, &each->code, gpu->capability)]);
	}
}

static void put_environment(const struct doctor *doctor, cJSON *result)
{
	const struct environment *environment = doctor->environment;
	cJSON *object = cJSON_AddObjectToObject(result, "environment"), *versions;

	json_put(object, "prefix", environment->prefix);
	json_put(object, "kind", environment_kind_name(environment->kind));
	json_put(object, "python", environment->version);
	host_to_json(doctor->arena, doctor->host, cJSON_AddObjectToObject(result, "host"));
	versions = cJSON_AddObjectToObject(result, "versions");
	json_put_or_null(versions, "driver_cuda",
			 driver_highest_cuda(doctor->matrix, doctor->host));
	cJSON_AddNumberToObject(result, "binaries_read", (double)doctor->scan.count);
	if (doctor->loader)
		put_libraries(doctor, cJSON_AddArrayToObject(result, "libraries"));
	if (environment->torch) {
		json_put_or_null(versions, "nvcc", doctor->nvcc);
		json_put_or_null(versions, "gcc", doctor->gcc);
		put_torch(doctor, cJSON_AddObjectToObject(result, "torch"));
	} else {
		cJSON_AddNullToObject(result, "torch");
	}
	put_binaries(doctor, cJSON_AddArrayToObject(result, "binaries"));
}

static void put_outside_changes(struct job *job, const struct environment *environment)
{
	const struct outside_changes changes =
		outside_changes_find(job->arena, environment->prefix);

	outside_changes_warn(job->arena, &changes, OUTSIDE_CHANGES_ADVICE, job->reporter);
	outside_changes_to_json(&changes, job->result);
}

/* The client runs these, each as a job of its own. The findings are sorted by now. */
static void put_applicable_fixes(struct job *job, const struct doctor *doctor)
{
	struct strings fixes = {0};

	VEC_EACH(finding, &doctor->findings)
		if (fix_is_applicable(doctor, finding->fix))
			strings_add_once(job->arena, &fixes, finding->fix);
	json_put_strings(job->result, "applicable", &fixes);
}

/* Not beside the original, which may lie among conda's environments or in a folder of root's. */
static const char *unused_prefix(struct arena *arena, const struct environment *environment)
{
	const char *stem = arena_printf(arena, "%s-envd", path_name(environment->prefix)),
		   *name = stem;

	for (int i = 2; path_exists(name) || path_exists(arena_printf(arena, "%s.lock", name)); i++)
		name = arena_printf(arena, "%s%d", stem, i);
	return name;
}

static int put_copy(struct job *job, const struct doctor *doctor, struct error *err)
{
	struct arena *arena = job->arena;
	const struct environment *environment = doctor->environment;
	const char *named = json_string(job->options, "copy");
	const char *prefix =
		path_absolute(arena, named ? named : unused_prefix(arena, environment));
	const char *lock = arena_printf(arena, "%s.lock", prefix);
	const struct environment_copy copy = doctor_plan_copy(doctor);
	cJSON *object;

	if (path_exists(prefix) || path_exists(lock) ||
	    path_is_within(prefix, environment->prefix)) {
		error_input(err, "the copy cannot be made at '%s', since %s", prefix,
			    path_exists(prefix) ? "that exists"
			    : path_exists(lock) ? "its lock file exists"
						: "that is inside the original");
		return error_advice(err, "Name a new folder with --copy.");
	}
	object = cJSON_AddObjectToObject(job->result, "copy");
	json_put(object, "prefix", prefix);
	json_put(object, "lock", lock);
	json_put(object, "command",
		 arena_printf(arena, "envd doctor --fix --prefix %s --copy %s%s",
			      text_shell_word(arena, environment->prefix),
			      text_shell_word(arena, prefix), doctor->host_options));
	json_put_strings(object, "arguments", &copy.arguments);
	json_put_strings(object, "left_out", &copy.left_out);
	return 0;
}

/* A driver or a variable of the shell would trouble a copy just the same. */
static bool copy_would_help(const struct doctor *doctor)
{
	VEC_EACH(finding, &doctor->findings)
		if (finding->fix &&
		    !path_matches("@(driver-broken|library-shadowed)", finding->code))
			return true;
	return false;
}

static int put_what_to_fix(struct job *job, const struct doctor *doctor, struct error *err)
{
	const enum environment_kind kind = doctor->environment->kind;
	const bool can_be_copied = kind == ENVIRONMENT_VENV || kind == ENVIRONMENT_CONDA;

	if (json_get(job->options, "copy") && !can_be_copied)
		return error_input(
			err, "--copy is for a venv or a conda environment, and '%s' is neither",
			doctor->environment->prefix);
	put_applicable_fixes(job, doctor);
	return can_be_copied && (json_get(job->options, "copy") || copy_would_help(doctor))
		       ? put_copy(job, doctor, err)
		       : 0;
}

int command_doctor(struct job *job, struct error *err)
{
	struct environment environment;
	struct doctor doctor = {.arena = job->arena,
				.settings = &job->context->settings,
				.reporter = job->reporter,
				.environment = &environment,
				.host = &job->context->host,
				.host_options = spell_host_options(job)};
	const struct locked_set *set;
	int status;

	if (context_open(job->context, err) < 0)
		return -1;
	doctor.matrix = job->context->matrix;
	if (read_environment(job, &doctor, &environment, err) < 0)
		return -1;
	/* A prefix of envd's knows the GPUs that it was made for, which helps on a login node. */
	read_prefix_lock(job->arena, environment.prefix, ENV_LOCK_CURRENT, &set, IGNORE_ERROR);
	if (choose_host(job, &doctor, set, err) < 0)
		return -1;
	if (!text_equal(job->context->host.machine, environment.machine))
		return error_input(err, "the environment is for %s, and the host is %s",
				   environment.machine, job->context->host.machine);
	status = doctor_run(&doctor, err);
	put_environment(&doctor, job->result);
	if (set)
		put_bridges(job, set, job->result);
	if (environment.kind == ENVIRONMENT_ENVD)
		put_outside_changes(job, &environment);
	if (status < 0 || import_extensions(job, &doctor, set, err) < 0 ||
	    run_on_gpus(job, &doctor, set, err) < 0)
		return -1;
	findings_sort(&doctor.findings);
	if (json_flag(job->options, "fix") && put_what_to_fix(job, &doctor, err) < 0)
		return -1;
	put_findings(job, &doctor.findings);
	return check_project(job, &environment, set, err);
}
