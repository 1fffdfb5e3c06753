/* Every build of torch in the matrix, judged against one host. */
#include <ctype.h>

#include "commands/job.h"
#include "compat/rules.h"
#include "formats/python/specifier.h"

struct verdicts VEC(struct verdict);

/* Why a build that runs is not the best kind, or NULL. */
static const char *caveat_of(struct arena *arena, const struct verdict *verdict)
{
	const char *cuda = verdict->build->cuda;

	if (verdict->defect)
		return verdict->reason;
	if (verdict->needless_cuda)
		return "there is no GPU for its CUDA to use";
	if (cuda && !verdict->toolkit_knows_gpus)
		return arena_printf(arena,
				    "CUDA %s predates a GPU, which runs code made for an earlier "
				    "one of its family",
				    cuda);
	if (!verdict->driver_covers)
		return arena_printf(
			arena, "the driver predates CUDA %s: cubins run, but PTX does not load",
			cuda);
	return NULL;
}

static bool share_cell(const struct torch_build *a, const struct torch_build *b)
{
	return text_equal(a->version, b->version) && text_equal(a->variant, b->variant);
}

/* Versions ascend, then CUDA, and among the origins of one build the best comes first. */
static int in_grid_order(const void *left, const void *right)
{
	const struct torch_build *a = ((const struct verdict *)left)->build;
	const struct torch_build *b = ((const struct verdict *)right)->build;
	const int order = version_text_compare(a->version, b->version);

	if (share_cell(a, b))
		return torch_build_compare(left, right);
	return order ? order
		     : version_text_compare(a->cuda ? a->cuda : "0", b->cuda ? b->cuda : "0");
}

static void add_verdict(struct arena *arena, const struct verdict *verdict, cJSON *item)
{
	const struct torch_build *build = verdict->build;

	json_put(item, "version", build->version);
	json_put(item, "variant", build->variant);
	json_put_or_null(item, "cuda", build->cuda);
	json_put(item, "origin", build->origin);
	cJSON_AddBoolToObject(item, "runs", !verdict->cause);
	json_put_or_null(item, "cause", cause_name(verdict->cause));
	json_put_or_null(item, "reason", verdict->cause ? verdict->reason : NULL);
	json_put_or_null(item, "caveat", verdict->cause ? NULL : caveat_of(arena, verdict));
	json_put_or_null(item, "confidence", build->confidence);
}

int matrix_show(struct job *job, const char *wanted, struct error *err)
{
	struct arena *arena = job->arena;
	const char *range = wanted && isdigit((unsigned char)*wanted)
				    ? arena_printf(arena, "==%s.*", wanted)
				    : wanted;
	struct verdicts verdicts = {0};
	cJSON *builds;

	if (range &&
	    specifiers_parse(arena, range, PARSE_STRICT, &(struct specifiers){0}, IGNORE_ERROR) < 0)
		return error_input(err, "'%s' is not a version of torch, or a range of them",
				   wanted);
	if (matrix_open(arena, job->context->settings.home, &job->context->matrix, err) < 0 ||
	    context_choose_host(job->context, NULL, err) < 0)
		return -1;
	VEC_EACH(build, &job->context->matrix->torch_builds)
		if (text_equal(build->machine, job->context->host.machine) &&
		    range_holds(range, build->version))
			VEC_PUSH(arena, &verdicts,
				 torch_build_judge(arena, job->context->matrix, build,
						   &job->context->host));
	if (!verdicts.count)
		return error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND,
				 "the matrix has no build of torch%s for %s", range ? range : "",
				 job->context->host.machine);
	VEC_SORT(&verdicts, in_grid_order);
	host_to_json(arena, &job->context->host, cJSON_AddObjectToObject(job->result, "host"));
	json_put_or_null(job->result, "torch", range);
	builds = cJSON_AddArrayToObject(job->result, "builds");
	VEC_EACH(verdict, &verdicts)
		add_verdict(arena, verdict, json_append(builds));
	return 0;
}
