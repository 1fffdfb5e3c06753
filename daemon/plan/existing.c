/* One source, planned for an environment that is there already and stays as it is. */
#include "plan/plan.h"
#include "plan/solve.h"

static int check_hardware(struct graph *graph, struct error *err)
{
	const struct existing *existing = graph->problem->existing;
	const struct verdict verdict =
		torch_build_judge(graph->arena, graph->matrix, existing->torch, graph->host);

	if (!verdict.cause)
		return 0;
	error_set(err, STATUS_PROBLEM, verdict.cause,
		  "the torch of '%s' cannot run on this machine\n%s.", existing->prefix,
		  verdict.reason);
	error_advice(err, "No extension would run with it. %sTo see which torch would:",
		     existing->torch->cuda ? "" : "--cpu builds for the CPU alone. ");
	return error_fix(err, "envd resolve --stack torch");
}

/* "torch>=1.3,<1.11". NULL where the source has versions with ranges of their own. */
static const char *suitable_torch(struct graph *graph, const struct package *source)
{
	struct strings ranges = {0};

	VEC_EACH(each, &graph->facts) {
		const struct fact *fact = *each;
		const char *range = fact->text ? strpbrk(fact->text, "<>=!~") : NULL;

		if (fact->subject == source && fact->target == graph->framework && range)
			strings_add_once(graph->arena, &ranges, range);
	}
	if (ranges.count > 1 && source->candidates.count > 1)
		return NULL;
	return arena_printf(graph->arena, "%s%s", framework_name(graph->matrix),
			    strings_join(graph->arena, &ranges, ","));
}

static int advise_another_torch(struct graph *graph, const char *name, struct error *err)
{
	const struct existing *existing = graph->problem->existing;
	const char *torch = suitable_torch(graph, graph_distribution(graph, name)->package);

	if (!torch)
		return error_advice(err, "Use an environment with a torch that suits it.");
	if (existing->foreign)
		return error_advice(
			err, "Install %s there, or name another environment with --prefix.", torch);
	error_advice(err, "To give the environment a torch that suits it:");
	return error_fix(err, "envd install %s --prefix %s", text_shell_word(graph->arena, torch),
			 text_shell_word(graph->arena, existing->prefix));
}

static bool needs_another_torch(struct graph *graph)
{
	VEC_EACH(fact, &graph->proof)
		if (fact->kind == FACT_NEEDS && fact->target && fact->target == graph->framework &&
		    bitset_is_empty(fact->allowed) && fact->cause != CAUSE_TOOLKIT_MISSING)
			return true;
	return false;
}

/* Where the environment is at fault, a source that was skipped would have changed nothing. */
static int refuse(struct graph *graph, const char *name, struct error *err)
{
	const struct existing *existing = graph->problem->existing;

	if (graph->framework && !existing->torch) {
		error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND,
			  "%s is an extension of torch, and '%s' has no torch", name,
			  existing->prefix);
		return advise_another_torch(graph, name, err);
	}
	if (graph->framework && check_hardware(graph, err) < 0)
		return -1;
	proof_explain(graph, err);
	if (!strchr(err->message, '\n'))
		return blame_skipped_sources(graph->catalog, err);
	error_set(err, err->status, err->cause, "%s cannot be built for '%s'%s", name,
		  existing->prefix, strchr(err->message, '\n'));
	if (err->cause == CAUSE_PYTHON_UNSUPPORTED)
		return error_advice(err, "Use an environment with a Python that suits it.");
	if (!needs_another_torch(graph))
		return blame_skipped_sources(graph->catalog, err);
	error_reclassify(err, STATUS_PROBLEM, CAUSE_EXTENSION_SOURCE);
	return advise_another_torch(graph, name, err);
}

/* The environment's packages that were not built from source, with the one to build added. */
static struct locked_set set_around(struct graph *graph, const struct locked_package *source)
{
	const struct locked_set *base = graph->problem->existing->set;
	struct locked_set set = *base;

	set.host = *graph->host;
	set.toolchain = (struct toolchain){0};
	set.packages = (struct locked_packages){0};
	request_merge(graph->arena, graph->matrix, &set.request, graph->problem->request);
	VEC_EACH(package, &base->packages)
		if (!package->build &&
		    (package->kind != LOCKED_PYTHON || !text_equal(package->name, source->name)))
			VEC_PUSH(graph->arena, &set.packages, *package);
	VEC_PUSH(graph->arena, &set.packages, *source);
	locked_sort(&set.packages);
	return set;
}

int plan_for_existing(const struct problem *problem, const char *name, struct plan *out,
		      struct error *err)
{
	struct problem *whole = arena_memdup(problem->catalog->arena, problem, sizeof(*problem));
	const struct locked_package *source;
	struct locked_set solved = {0};
	struct graph *graph;
	const int found = problem_solve(whole, &graph, err);

	if (found <= 0)
		return found < 0 ? -1 : refuse(graph, name, err);
	solution_read(graph, &solved);
	source = locked_find(&solved.packages, name, LOCKED_PYTHON);
	if (!source || !source->build) {
		error_input(err, "envd has no source of %s to build", name);
		return error_advice(err, "Give its folder, its sdist or its git URL.");
	}
	if (source->build->uses_torch && check_hardware(graph, err) < 0)
		return -1;
	*out = (struct plan){.set = set_around(graph, source),
			     .estimates = solution_estimates(graph, &solved)};
	whole->request = &out->set.request;
	return builds_plan(graph, &out->set, err) < 0 ? blame_skipped_sources(graph->catalog, err)
						      : 0;
}
