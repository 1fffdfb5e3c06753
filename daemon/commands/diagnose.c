/* A pasted report is about some other machine, so nothing is taken from this one. */
#include "commands/job.h"
#include "diagnose/diagnosis.h"
#include "formats/web/url.h"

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
	}
}

int command_diagnose(struct job *job, struct error *err)
{
	struct findings findings;
	struct diagnosis diagnosis;
	struct bug_report *report;

	if (context_open(job->context, err) < 0)
		return -1;
	report = bug_report_new(job->arena, job->context->matrix,
				json_string_or(job->options, "report", ""));
	if (note_host_options(job, report, err) < 0)
		return -1;
	diagnose(report, job->reporter, &diagnosis);
	findings = diagnosis_causes(&diagnosis, &job->context->settings);
	put_findings(job, &findings);
	put_facts(report, cJSON_AddArrayToObject(job->result, "facts"));
	json_put(job->result, "verdict", diagnosis.verdict);
	json_put(job->result, "summary", text_without_credentials(job->arena, diagnosis.summary));
	return 0;
}
