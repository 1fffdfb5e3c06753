/* After a refusal: a request that works, such as the one that --relax would make. */
#include "plan/plan.h"
#include "plan/solve.h"

enum {
	MOST_QUOTED = 8 /* requirements, in a command that someone is to read */
};

/* NULL where operands cannot say the request, or would be too many to read. */
static const char *command_for(struct arena *arena, const struct request *request)
{
	struct buffer command = {.arena = arena};

	if (request->requirements.count > MOST_QUOTED || request->constraints.count ||
	    request->editables.count || request->project)
		return NULL;
	buffer_puts(&command, "envd install");
	VEC_EACH(text, &request->requirements)
		buffer_printf(&command, " %s", text_shell_word(arena, *text));
	if (request->python)
		buffer_printf(&command, " --python %s", text_shell_word(arena, request->python));
	return buffer_text(&command);
}

static const char *cuda_of(const struct problem *problem)
{
	const struct candidate *torch;
	struct graph *graph;

	if (problem_solve(problem, &graph, IGNORE_ERROR) != 1)
		return "";
	torch = graph_chosen(graph, graph->framework);
	return torch && torch->verdict.build->cuda
		       ? arena_printf(graph->arena, " (CUDA %s)", torch->verdict.build->cuda)
		       : "";
}

static bool suggest_in_scope(struct problem problem, enum scope scope, struct error *err)
{
	struct arena *arena = problem.catalog->arena;
	struct moved_pins moved = {0};
	struct strings moves = {0};
	struct request relaxed;
	const char *command;

	problem.scope = scope;
	problem.relax_policy.moves_all = true;
	if (plan_relax(&problem, &relaxed, &moved, IGNORE_ERROR) < 0)
		return false;
	VEC_EACH(pin, &moved)
		if (pin->to)
			VEC_PUSH(arena, &moves,
				 arena_printf(arena, "%s to %s", pin->from, pin->to));
	if (!moves.count)
		return false;
	problem.request = &relaxed;
	command = command_for(arena, &relaxed);
	if (!command) {
		error_advice(err, "--relax finds a set by moving %s.",
			     strings_in_words(arena, &moves, "and"));
		return true;
	}
	error_advice(err,
		     !names_outside_stack(&problem).count
			     ? "The nearest set that works%s:"
			     : "The nearest torch that works%s, with your other "
			       "packages not yet checked:",
		     cuda_of(&problem));
	error_fix(err, "%s", command);
	return true;
}

/* The other variants of the one that a requirement names; none if it names none. */
static struct strings variants_of(const struct problem *problem, const char *text)
{
	struct arena *arena = problem->catalog->arena;
	struct requirement requirement;
	struct strings names, others = {0};

	if (requirement_parse(arena, text, PARSE_LENIENT, &requirement, IGNORE_ERROR) < 0)
		return (struct strings){0};
	names = strings_split(arena, requirement.name, "");
	VEC_EACH(extra, &requirement.extras)
		VEC_PUSH(arena, &names, arena_printf(arena, "%s-%s", requirement.name, *extra));
	VEC_EACH(name, &names) {
		const struct gpu_family *family =
			family_of_variant(problem->catalog->matrix, *name);

		for (size_t i = 0; family && i < family->variants.count; i++)
			if (!text_equal(variant_row_name(arena, family->variants.items[i]), *name))
				VEC_PUSH(arena, &others, family->variants.items[i]);
	}
	return others;
}

static bool suggest_in_place_of(struct problem problem, size_t index, const char *variant,
				struct error *err)
{
	struct arena *arena = problem.catalog->arena;
	const struct strings *asked = &problem.request->requirements;
	struct request changed = *problem.request;
	struct graph *graph;

	changed.requirements.items =
		arena_memdup(arena, asked->items, asked->count * sizeof(*asked->items));
	changed.requirements.items[index] = variant;
	problem.request = &changed;
	if (problem_solve(&problem, &graph, IGNORE_ERROR) != 1)
		return false;
	if (!command_for(arena, &changed)) {
		error_advice(err, "%s works here, in place of %s.", variant, asked->items[index]);
		return true;
	}
	error_advice(err, "The variant that works here:");
	error_fix(err, "%s", command_for(arena, &changed));
	return true;
}

static bool suggest_variant(const struct problem *problem, struct error *err)
{
	const struct strings *asked = &problem->request->requirements;

	for (size_t i = 0; i < asked->count; i++) {
		const struct strings variants = variants_of(problem, asked->items[i]);

		VEC_EACH(variant, &variants)
			if (suggest_in_place_of(*problem, i, *variant, err))
				return true;
	}
	return false;
}

void plan_suggest_remedy(const struct problem *problem, struct error *err)
{
	const struct reporter *reporter = problem->catalog->reporter;

	/* Warnings about a set that nobody has asked for yet would only confuse. */
	problem->catalog->reporter = NULL;
	if (!suggest_in_scope(*problem, problem->scope, err) && !suggest_variant(problem, err) &&
	    problem->scope != SCOPE_STACK)
		suggest_in_scope(*problem, SCOPE_STACK, err);
	problem->catalog->reporter = reporter;
}
