/* From a fault's requirements to an install command that the solver has shown to work. */
#include "compat/choose.h"
#include "diagnose/diagnosis.h"
#include "plan/plan.h"

/* The requirements, after the report's own release of torch unless they bound torch themselves. */
static struct request request_for(const struct bug_report *report, const char *requirements)
{
	const struct strings words = strings_split(report->arena, requirements, " ");
	const char *installed = fact_value(report, TORCH), *torch = TORCH;
	struct request request = {0};

	VEC_EACH(build, &report->matrix->torch_builds)
		if (installed && version_may_be(installed, build->version))
			torch = arena_printf(report->arena, TORCH "==%s", build->version);
	VEC_PUSH(report->arena, &request.requirements, torch);
	VEC_EACH(word, &words) {
		if (!text_equal(request_entry_name(report->arena, report->matrix, *word), TORCH))
			VEC_PUSH(report->arena, &request.requirements, *word);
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
static void solve_fix(const struct diagnosis *diagnosis, const struct settings *settings,
		      struct fault *fault)
{
	struct arena *arena = diagnosis->report->arena;
	const struct matrix *matrix = diagnosis->report->matrix;
	const struct request request = request_for(diagnosis->report, fault->requirements);
	struct detection described = {.host = diagnosis->host, .state = DETECTED_GPU};
	const struct host_options options = {.cpu = !diagnosis->host.gpus.count};
	struct finding *finding = &fault->finding;
	struct error refusal = {0};
	struct host host;
	struct plan plan;
	const struct problem problem = {
		.scope = SCOPE_STACK,
		.catalog = catalog_new(arena, settings, matrix, diagnosis->host.machine, NULL),
		.host = &host,
		.request = &request};
	const char *lead;

	if (host_choose(arena, matrix, &described, &options, NULL, &host, &refusal) < 0)
		return;
	if (plan_make(&problem, &plan, &refusal) == 0) {
		finding->fix = command_for(arena, &request, &plan.set);
		lead = plan.set.stack.cuda
			       ? arena_printf(arena, "A set that works there (CUDA %s):",
					      plan.set.stack.cuda)
			       : "A set that agrees:";
	} else if (*refusal.fix && !strpbrk(request.requirements.items[0], "<>")) {
		/* The solver's suggestion would ignore a bound on torch. */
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
	const char *requirements = fault->requirements;

	return requirements && (diagnosis->host.gpus.count || !fault->needs_gpu) &&
	       (fact_find(diagnosis->report, TORCH) ||
		text_equal(request_entry_name(diagnosis->report->arena, diagnosis->report->matrix,
					      requirements),
			   TORCH));
}

struct findings diagnosis_causes(struct diagnosis *diagnosis, const struct settings *settings)
{
	struct findings causes = {0};

	VEC_EACH(fault, &diagnosis->faults) {
		if (!fault->finding.weight)
			continue;
		if (can_solve(diagnosis, fault))
			solve_fix(diagnosis, settings, fault);
		VEC_PUSH(diagnosis->report->arena, &causes, fault->finding);
	}
	return causes;
}
