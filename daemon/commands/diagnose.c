/* A report may be about any machine, so this one counts only in a project or with --prefix. */
#include "base/file.h"
#include "commands/job.h"
#include "diagnose/diagnosis.h"
#include "formats/web/url.h"
#include "install/lock_files.h"
#include "install/project_request.h"

/* For a project whose .venv is another tool's. */
#define OTHER_PREFIX ".venv-envd"

static int note_host_options(struct job *job, struct bug_report *report, struct error *err)
{
	struct host_options options = job->context->options.hosts;
	const struct detection nothing = {.host.machine = "x86_64", .state = DETECTED_NO_GPU};
	const bool names_gpus = options.gpus.count || options.files.count;
	struct host host;

	report->wants_cpu = options.cpu;
	/* A driver alone goes with the report's GPUs, which are yet to be read. */
	options.cpu = options.cpu || !names_gpus;
	if (host_choose(job->arena, job->context->matrix, &nothing, &options, NULL, &host, err) < 0)
		return -1;
	host.driver = names_gpus ? host.driver : options.driver;
	VEC_EACH(gpu, &host.gpus)
		fact_add_gpu(report, gpu, NULL);
	if (host.driver)
		fact_add(report, "driver", host.driver, TRUST_LISTED, NULL);
	if (host.driver_cuda)
		fact_add(report, "driver-cuda", host.driver_cuda, TRUST_LISTED, NULL);
	if (host.glibc)
		fact_add(report, "glibc", host.glibc, TRUST_LISTED, NULL);
	if (options.files.count)
		fact_add(report, "machine", host.machine, TRUST_LISTED, NULL);
	return 0;
}

/* NULL if its files name no one version, or cannot be read. */
static const char *torch_of_project(struct context *context, const struct project_tree *tree,
				    const struct locked_set *set)
{
	struct context quiet = *context;
	const struct project_package *torch;
	struct project project;

	quiet.reporter = NULL;
	context_open_sources(&quiet, context->detection.host.machine);
	if (project_plan_read(&quiet, tree, set, PROJECT_TO_READ, &project, IGNORE_ERROR) < 0)
		return NULL;
	torch = map_get(&project.by_name, TORCH);
	for (size_t i = 0; torch && i < torch->needs.count; i++) {
		const struct version *pin =
			specifiers_pin(&torch->needs.items[i].requirement.specifiers);

		if (pin)
			return version_public(context->arena, pin);
	}
	return NULL;
}

static const char *prefix_option(struct arena *arena, const struct environment *environment)
{
	if (environment && environment->kind == ENVIRONMENT_ENVD)
		return text_equal(environment->prefix, path_absolute(arena, DEFAULT_PREFIX))
			       ? ""
			       : arena_printf(arena, " --prefix %s",
					      text_shell_word(arena, environment->prefix));
	return path_exists(DEFAULT_PREFIX) && !env_is_prefix(DEFAULT_PREFIX)
		       ? " --prefix " OTHER_PREFIX
		       : "";
}

/* Sets *out to NULL outside a project. Only an environment that was named has to be readable. */
static int read_place(struct job *job, const struct place **out, struct error *err)
{
	struct context *context = job->context;
	const char *named = context->options.prefix;
	/* People who use `envd run` often have conda's base environment active all the while. */
	const char *active = env_is_prefix(DEFAULT_PREFIX) ? NULL : environment_active();
	struct environment *environment = NEW(job->arena, struct environment);
	struct place *place = NEW(job->arena, struct place);
	const struct locked_set *set = NULL;
	struct project_tree tree;

	*out = NULL;
	place->is_project =
		project_tree_list(job->arena, &tree, IGNORE_ERROR) == 0 && project_is_here(&tree);
	if (!place->is_project && !named)
		return 0;
	if (environment_read(job->arena, context->matrix,
			     named    ? named
			     : active ? active
				      : DEFAULT_PREFIX,
			     environment, err) == 0)
		place->environment = environment;
	else if (named)
		return -1;
	if (place->environment)
		read_prefix_lock(job->arena, environment->prefix, ENV_LOCK_CURRENT, &set,
				 IGNORE_ERROR);
	place->host =
		set && !context->detection.host.gpus.count ? set->host : context->detection.host;
	place->has_project_installed = set && set->request.project;
	place->prefix_option = prefix_option(job->arena, place->environment);
	if (place->is_project && !(place->environment && environment->torch))
		place->project_torch = torch_of_project(context, &tree, set);
	*out = place;
	return 0;
}

static void put_possibilities(struct job *job, struct findings *possibilities)
{
	struct job aside = *job;

	aside.result = json_new(job->arena);
	cJSON_AddArrayToObject(aside.result, "causes");
	put_findings(&aside, possibilities);
	cJSON_AddItemToObject(job->result, "possibilities",
			      cJSON_DetachItemFromObject(aside.result, "causes"));
}

static int by_line(const void *a, const void *b)
{
	const struct fact *left = a, *right = b;

	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	return strcmp(left->name, right->name);
}

static void put_facts(struct bug_report *report, cJSON *array)
{
	VEC_SORT(&report->facts, by_line);
	VEC_EACH(fact, &report->facts) {
		cJSON *item = json_append(array);

		json_put(item, "name", fact->name);
		json_put(item, "title", fact_title(fact->name));
		json_put(item, "value", fact->value);
		cJSON_AddItemToObject(item, "line",
				      fact->line ? cJSON_CreateNumber((double)fact->line)
						 : cJSON_CreateNull());
		json_put_or_null(item, "text", fact->quote);
		json_put(item, "origin", fact->origin);
	}
}

int command_diagnose(struct job *job, struct error *err)
{
	struct findings findings;
	struct diagnosis diagnosis;
	struct bug_report *report;
	const struct place *place;

	if (context_open(job->context, err) < 0 || read_place(job, &place, err) < 0)
		return -1;
	report = bug_report_new(job->arena, job->context->matrix,
				json_string_or(job->options, "report", ""));
	if (note_host_options(job, report, err) < 0)
		return -1;
	diagnose(report, place, job->reporter, &diagnosis);
	findings = diagnosis_causes(&diagnosis, &job->context->settings);
	put_findings(job, &findings);
	findings = diagnosis_possibilities(&diagnosis, &job->context->settings);
	put_possibilities(job, &findings);
	put_facts(report, cJSON_AddArrayToObject(job->result, "facts"));
	json_put(job->result, "verdict", diagnosis.verdict);
	json_put(job->result, "summary", text_without_credentials(job->arena, diagnosis.summary));
	return 0;
}
