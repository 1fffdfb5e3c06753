/* A pasted report is about some other machine, so nothing is taken from this one. */
#include "commands/job.h"
#include "diagnose/diagnosis.h"
#include "formats/web/url.h"
#include "plan/plan.h"

static int note_host_options(struct job *job, struct report *report, struct error *err)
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
		report_note_gpu(report, gpu, NULL);
	if (host.driver)
		report_note_fact(report, "driver", host.driver, TRUST_LISTED, NULL);
	if (host.driver_cuda)
		report_note_fact(report, "driver-cuda", host.driver_cuda, TRUST_LISTED, NULL);
	if (host.glibc)
		report_note_fact(report, "glibc", host.glibc, TRUST_LISTED, NULL);
	if (options.files.count)
		report_note_fact(report, "machine", host.machine, TRUST_LISTED, NULL);
	return 0;
}

/* The remedy, with the report's own release of torch unless the remedy bounds it. */
static struct request request_for(struct job *job, const struct report *report, const char *remedy)
{
	const struct strings words = strings_split(job->arena, remedy, " ");
	const char *installed = report_value(report, TORCH), *torch = TORCH;
	struct request request = {0};

	VEC_EACH(build, &job->context->matrix->torch_builds)
		if (installed && version_may_be(installed, build->version))
			torch = arena_printf(job->arena, TORCH "==%s", build->version);
	VEC_PUSH(job->arena, &request.requirements, torch);
	VEC_EACH(word, &words) {
		if (!text_equal(request_entry_name(job->arena, job->context->matrix, *word), TORCH))
			VEC_PUSH(job->arena, &request.requirements, *word);
		else if (!text_equal(*word, TORCH))
			request.requirements.items[0] = *word;
	}
	return request;
}

static const char *command_for(struct arena *arena, const struct request *request,
			       const struct locked_set *set)
{
	struct buffer command = {.arena = arena};

	buffer_printf(&command, "envd install " TORCH "==%s", set->stack.torch);
	for (size_t i = 1; i < request->requirements.count; i++)
		buffer_printf(&command, " %s",
			      text_shell_word(arena, request->requirements.items[i]));
	return buffer_text(&command);
}

/* Gives the finding a fix only if the solver has a set for the report's machine. */
static void solve_remedy(struct job *job, const struct diagnosis *diagnosis, struct fault *fault)
{
	struct arena *arena = job->arena;
	const struct request request = request_for(job, diagnosis->report, fault->remedy);
	struct detection described = {.host = diagnosis->host, .state = DETECTED_GPU};
	const struct host_options options = {.cpu = !diagnosis->host.gpus.count};
	struct finding *finding = &fault->finding;
	struct error refusal = {0};
	struct host host;
	struct plan plan;
	const struct problem problem = {.scope = SCOPE_STACK,
					.catalog = catalog_new(arena, &job->context->settings,
							       job->context->matrix,
							       diagnosis->host.machine, NULL),
					.matrix = job->context->matrix,
					.host = &host,
					.request = &request};
	const char *lead;

	if (host_choose(arena, job->context->matrix, &described, &options, NULL, &host, &refusal) <
	    0)
		return;
	if (plan_make(&problem, &plan, &refusal) == 0) {
		finding->fix = command_for(arena, &request, &plan.set);
		lead = plan.set.stack.cuda
			       ? arena_printf(arena, "A set that works there (CUDA %s):",
					      plan.set.stack.cuda)
			       : "A set that agrees:";
	} else if (*refusal.fix && !strpbrk(request.requirements.items[0], "<>")) {
		/* The nearest torch for the hardware would leave a remedy's own bound behind. */
		finding->fix = arena_strdup(arena, refusal.fix);
		lead = arena_strdup(arena, refusal.advice);
	} else {
		return;
	}
	finding->advice =
		finding->advice ? arena_printf(arena, "%s\n%s", finding->advice, lead) : lead;
}

/* A set for an unknown GPU, or one that keeps an unknown torch, would be a guess. */
static bool can_solve(const struct diagnosis *diagnosis, const struct fault *fault)
{
	const char *remedy = fault->remedy;

	return remedy && (diagnosis->host.gpus.count || !fault->needs_gpu) &&
	       (report_fact(diagnosis->report, TORCH) ||
		text_equal(request_entry_name(diagnosis->report->arena, diagnosis->report->matrix,
					      remedy),
			   TORCH));
}

static int by_line(const void *a, const void *b)
{
	const struct report_fact *left = a, *right = b;

	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	return strcmp(left->name, right->name);
}

static void show_facts(struct report *report, cJSON *array)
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
	}
}

int command_diagnose(struct job *job, struct error *err)
{
	struct findings findings = {0};
	struct diagnosis diagnosis;
	struct report *report;

	if (context_open(job->context, err) < 0)
		return -1;
	report = report_new(job->arena, job->context->matrix,
			    json_string_or(job->options, "report", ""));
	if (note_host_options(job, report, err) < 0 ||
	    report_diagnose(report, job->reporter, &diagnosis, err) < 0)
		return -1;
	VEC_EACH(fault, &diagnosis.faults) {
		if (!fault->finding.weight)
			continue;
		if (can_solve(&diagnosis, fault))
			solve_remedy(job, &diagnosis, fault);
		VEC_PUSH(job->arena, &findings, fault->finding);
	}
	findings_to_causes(job->arena, &findings, job->result);
	show_facts(report, cJSON_AddArrayToObject(job->result, "facts"));
	json_put(job->result, "verdict", diagnosis.verdict);
	json_put(job->result, "summary", text_without_credentials(job->arena, diagnosis.summary));
	return 0;
}
