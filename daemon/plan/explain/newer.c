/* Why a locked package has no newer version: the same problem, asking for one. */
#include "formats/text/units.h"
#include "plan/plan.h"
#include "plan/solve.h"

static bool has_newer(const struct package *package, const char *version)
{
	VEC_EACH(candidate, &package->candidates)
		if (!version_is_prerelease(&candidate->version) &&
		    version_text_compare(candidate->version.text, version) > 0 &&
		    !(text_starts(candidate->version.text, version) && candidate->version.local))
			return true;
	return false;
}

/*
 * The explanation, without its headline and without the sentence about the requirement that was
 * added to ask the question.
 */
static const char *obstacles(struct graph *graph, const char *question)
{
	const char *asked = arena_printf(graph->arena, "You asked for %s.", question);
	struct buffer text = {.arena = graph->arena};
	struct strings lines;
	struct error refusal;

	proof_explain(graph, &refusal);
	lines = strings_split(graph->arena, refusal.message, "\n");
	buffer_puts(&text, "No newer version fits:");
	for (size_t i = 1; i < lines.count; i++)
		if (!text_equal(lines.items[i], asked))
			buffer_printf(&text, "\n%s", lines.items[i]);
	return buffer_text(&text);
}

int plan_why_not_newer(const struct problem *problem, const struct locked_package *package,
		       const char **why, const char **fits, struct error *err)
{
	struct arena *arena = problem->catalog->arena;
	const char *version = version_without_label(arena, package->version);
	const char *question = arena_printf(arena, "%s>%s", package->name, version);
	const char *own_date = request_value(&problem->request->dates, package->name);
	const char *era = own_date ? own_date : problem->request->era;
	struct request request = *problem->request;
	struct problem asking = *problem;
	const struct package *offered;
	const struct candidate *newer;
	struct graph *graph;
	int solved;

	request.requirements = (struct strings){0};
	strings_extend(arena, &request.requirements, &problem->request->requirements);
	VEC_PUSH(arena, &request.requirements, question);
	/* The question is about the newest, whatever the era. */
	request.era = NULL;
	request.dates = (struct strings){0};
	asking.request = &request;
	solved = problem_solve(&asking, &graph, err);
	if (solved < 0)
		return -1;
	offered = graph_distribution(graph, package->name)->package;
	newer = solved ? graph_chosen(graph, offered) : NULL;
	*fits = newer && !version_is_prerelease(&newer->version) ? newer->version.text : NULL;
	if (*fits && timestamp_parse(era))
		*why = arena_printf(
			arena,
			"%s is nearer to the versions of %s, which come first. For the newest:\n"
			"envd install --upgrade %s",
			package->version, era, package->name);
	else if (*fits)
		*why = arena_printf(arena,
				    "%s could be had, but locked choices stay until you upgrade "
				    "them:\nenvd install --upgrade",
				    *fits);
	else if (!solved && has_newer(offered, version))
		*why = obstacles(graph, question);
	else
		*why = problem->catalog->skipped.count ? "No newer release is within reach."
						       : "It is the newest release on offer.";
	return 0;
}
