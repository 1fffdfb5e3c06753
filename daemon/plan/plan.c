#include "plan/plan.h"

#include "base/file.h"
#include "db/recipe.h"
#include "formats/web/url.h"
#include "plan/native_needs.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"

static bool blames_gpu_wheel(const struct graph *graph)
{
	VEC_EACH(fact, &graph->proof)
		if (fact->subject && fact->subject->kind == PACKAGE_FILES &&
		    (fact->cause == CAUSE_ARCH_UNSUPPORTED || fact->cause == CAUSE_DRIVER_TOO_OLD ||
		     fact->cause == CAUSE_KNOWN_DEFECT || fact->cause == CAUSE_CUDNN_MISMATCH ||
		     fact->cause == CAUSE_LIBRARY_MISSING ||
		     (fact->cause == CAUSE_EXTENSION_ABI &&
		      wheel_has_rules(graph->matrix, fact->subject->name))))
			return true;
	return false;
}

static int refuse(const struct problem *problem, struct graph *graph, struct error *err)
{
	const char *cuda = graph->problem->request->cuda;

	proof_explain(graph, err);
	if (cuda && proof_blame(graph).refused.count)
		error_set(err, err->status, err->cause,
			  "%s\nThe project asks for %s, which --relax may move.", err->message,
			  request_cuda_words(graph->arena, cuda));
	if (proof_blame(graph).refused.count || problem->request->project ||
	    blames_gpu_wheel(graph))
		plan_suggest_remedy(problem, err);
	return -1;
}

/* The matrix alone shows what the hardware rules out, so that refusal needs no source. */
static int check_stack(const struct problem *problem, struct error *err)
{
	struct problem stack = *problem;
	struct graph *graph;

	stack.scope = SCOPE_STACK;
	if (problem_solve(&stack, &graph, IGNORE_ERROR) == 0 && proof_blame(graph).hardware_alone)
		return refuse(problem, graph, err);
	return 0;
}

/* Where a release lacks such an extra, the matrix says what it would have brought. */
static bool is_matrix_extra(struct graph *graph, const struct distribution *distribution,
			    const struct package *extra)
{
	return graph->host->gpus.count &&
	       family_of_variant(graph->matrix, arena_printf(graph->arena, "%s-%s",
							     distribution->name, extra->name));
}

static void warn_of_missing_extras(struct graph *graph)
{
	VEC_EACH(package, &graph->packages) {
		const struct distribution *distribution =
			map_get(&graph->distributions, (*package)->name);

		if (!distribution || distribution->package != *package)
			continue;
		VEC_EACH(each, &distribution->expansions) {
			const struct expansion *expansion = *each;

			if (!bitset_has(expansion->subjects,
					solver_value(graph->solver, expansion->package->id)))
				continue;
			VEC_EACH(extra, &distribution->extras)
				if (graph_chosen(graph, *extra) &&
				    !strings_contain(&expansion->provided, (*extra)->name) &&
				    !is_matrix_extra(graph, distribution, *extra))
					report_warning(graph->catalog->reporter, "no-such-extra",
						       "%s %s has no extra '%s'",
						       distribution->name,
						       graph_chosen(graph, expansion->package)
							       ->version.text,
						       (*extra)->name);
		}
	}
}

static void warn_of_yanked_files(struct graph *graph)
{
	VEC_EACH(package, &graph->packages) {
		const struct candidate *chosen = graph_chosen(graph, *package);
		const char *reason;

		if (!chosen || (*package)->kind != PACKAGE_FILES || chosen->file.prebuilt)
			continue;
		reason = chosen->file.wheel ? chosen->file.wheel->listed->yanked
					    : chosen->file.source->yanked;
		if (reason)
			report_warning(graph->catalog->reporter, "yanked",
				       "%s %s was yanked from its index%s%s", (*package)->name,
				       chosen->version.text, *reason ? ": " : "", reason);
	}
}

static void warn_of_unused_request(const struct problem *problem, const struct locked_set *set)
{
	struct arena *arena = problem->catalog->arena;
	const struct strings left_out = names_outside_stack(problem);

	VEC_EACH(entry, &problem->request->sources) {
		const char *name = request_entry_name(arena, problem->catalog->matrix, *entry);

		if (problem->scope != SCOPE_STACK &&
		    !locked_find(&set->packages, name, LOCKED_PYTHON))
			report_warning(problem->catalog->reporter, "option-ignored",
				       "--source has no effect for '%s', which nothing asks for",
				       name);
	}
	if (left_out.count && !problem->request->project)
		report_warning(problem->catalog->reporter, "not-in-stack", "--stack leaves out %s",
			       strings_in_words(arena, &left_out, "and"));
}

static bool recipe_compiles_at_import(const struct problem *problem,
				      const struct locked_package *package)
{
	const char *label = package->build ? package->build->label : NULL;
	const cJSON *recipe = matrix_find_recipe(problem->catalog->matrix, package->name);

	/* Its makers' own wheels for this torch are compiled already. */
	if (!recipe || package->kind != LOCKED_PYTHON ||
	    text_equal(package->artifact.source, SOURCE_PREBUILT))
		return false;
	return recipe_covers(recipe, package->version) &&
	       (json_flag(recipe, "compiles_at_import") ||
		json_flag(recipe_source(recipe, label), "compiles_at_import"));
}

static bool row_compiles_at_import(const struct problem *problem,
				   const struct locked_package *package)
{
	const struct gpu_wheel *row = wheel_judge(problem->catalog->arena, problem->catalog->matrix,
						  package->name, package->version, problem->host)
					      .row;

	return row && row->compiles_at_import && package->kind == LOCKED_PYTHON &&
	       problem->host->gpus.count;
}

static bool could_use_compilers(const struct problem *problem, const struct locked_set *set)
{
	bool wanted = problem->request->compiles_at_import;

	VEC_EACH(package, &set->packages)
		wanted |= recipe_compiles_at_import(problem, package) ||
			  row_compiles_at_import(problem, package);
	return wanted && set->stack.torch;
}

static bool has_stated_content(struct graph *graph, const struct locked_package *package)
{
	const struct distribution *distribution = graph_distribution(graph, package->name);
	const struct artifact *artifact = &package->artifact;
	const char *location = distribution->written_location;

	if (artifact->sha256 && strings_contain(&distribution->hashes, artifact->sha256))
		return true;
	if (!location)
		return false;
	if (artifact->commit)
		return strstr(location, arena_printf(graph->arena, "@%s", artifact->commit));
	/* A folder that the user names is their own, and has no hash that they could give. */
	return url_fragment_value(graph->arena, location, "sha256") ||
	       (text_equal(artifact->source, SOURCE_PATH) && path_is_folder(artifact->path));
}

/*
 * With --require-hashes, fails unless the request names the content of every Python package in the
 * solution. That has to be known before any source's code runs.
 */
static int check_hashes(struct graph *graph, const struct locked_set *solution, struct error *err)
{
	struct strings unhashed = {0};

	if (!graph->problem->request->require_hashes || graph->problem->scope == SCOPE_STACK)
		return 0;
	VEC_EACH(package, &solution->packages)
		if (package->kind == LOCKED_PYTHON && !has_stated_content(graph, package))
			VEC_PUSH(graph->arena, &unhashed,
				 arena_printf(graph->arena, "%s==%s", package->name,
					      package->version));
	if (!unhashed.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_HASH_MISSING,
		  "--require-hashes is on, and no hash is given for %s",
		  strings_in_words(graph->arena, &unhashed, "and"));
	return error_advice(err,
			    "Give each a line with --hash=sha256:HASH, as "
			    "'pip-compile --generate-hashes' does, and a git URL its full commit.");
}

static int make_set(const struct problem *problem, struct plan *out, struct error *err)
{
	struct locked_set *set = &out->set;
	struct graph *graph;
	const int solved = problem_solve(problem, &graph, err);

	if (solved <= 0)
		return solved < 0 ? -1 : refuse(problem, graph, err);
	if (native_needs_supply(&graph, err) < 0)
		return -1;
	*set = (struct locked_set){.request = *problem->request,
				   .host = *problem->host,
				   .matrix_revision = problem->catalog->matrix->revision};
	solution_read(graph, set);
	out->estimates = solution_estimates(graph, set);
	out->uploaded = solution_upload_times(graph);
	if (check_hashes(graph, set, err) < 0)
		return -1;
	warn_of_missing_extras(graph);
	warn_of_yanked_files(graph);
	natives_warn_of_moves(graph);
	families_warn_of_cpu(graph);
	warn_of_unused_request(problem, set);
	if (set->stack.cuda)
		extension_targets(graph->arena, problem->catalog->matrix, set->stack.torch,
				  set->stack.cuda, problem->host, &set->stack.targets,
				  IGNORE_ERROR);
	return builds_plan(graph, set, err);
}

/* Unless --compilers insists on them, lacking compilers is no reason to refuse a good plan. */
static int make_set_with_compilers(const struct problem *problem, struct plan *out,
				   struct error *err)
{
	const char *wish = problem->request->compilers;
	struct problem equipped = *problem;
	struct plan better;
	struct error lack = {0};

	equipped.with_compilers = true;
	if (text_equal(wish, COMPILERS_ALWAYS))
		return make_set(&equipped, out, err);
	if (make_set(problem, out, err) < 0)
		return -1;
	if (text_equal(wish, COMPILERS_NEVER) || !could_use_compilers(problem, &out->set))
		return 0;
	if (make_set(&equipped, &better, &lack) == 0) {
		*out = better;
		return 0;
	}
	if (lack.status != STATUS_PROBLEM) {
		*err = lack;
		return -1;
	}
	report_warning(problem->catalog->reporter, "no-compilers",
		       "code that compiles at import will find no compilers of envd's: %s",
		       lack.message);
	return 0;
}

int plan_make(const struct problem *problem, struct plan *out, struct error *err)
{
	if (problem->scope != SCOPE_STACK && check_stack(problem, err) < 0)
		return -1;
	if (make_set_with_compilers(problem, out, err) == 0)
		return 0;
	/* A project goes on without a source that cannot be built, unless the status says to stop.
	 */
	return problem->request->project && *err->package
		       ? -1
		       : blame_skipped_sources(problem->catalog, err);
}

const struct torch_build *plan_torch_build(struct arena *arena, const struct matrix *matrix,
					   const struct locked_set *set)
{
	const struct stack *stack = &set->stack;
	const struct torch_build *build;

	if (!stack->torch)
		return NULL;
	build = matrix_torch_build(matrix, stack->torch, set->host.machine, stack->origin,
				   stack->variant);
	return build ? build
		     : torch_build_assume(arena, matrix, stack->torch, set->host.machine,
					  stack->origin, stack->cuda, stack->cudnn);
}

static bool compiles_cuda(const struct locked_set *set)
{
	VEC_EACH(package, &set->packages)
		if (package->build && package->build->uses_cuda)
			return true;
	return set->toolchain.is_installed && set->toolchain.nvcc;
}

static int check_gpus(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, const struct host *host, struct error *err)
{
	const struct torch_build *known = plan_torch_build(arena, matrix, set);
	struct host judged = *host;
	struct torch_build build;
	struct verdict verdict;

	if (!known)
		return 0;
	/* The libraries that the lock holds count, not those that torch was built with. */
	build = *known;
	build.cudnn = set->stack.cudnn;
	if (!build.cuda)
		judged.gpus = (struct gpus){0};
	verdict = torch_build_judge(arena, matrix, &build, &judged);
	if (verdict.cause)
		return error_set(err, STATUS_PROBLEM, verdict.cause, "%s.", verdict.reason);
	VEC_EACH(gpu, &judged.gpus) {
		bool served = !compiles_cuda(set);

		VEC_EACH(target, &set->stack.targets)
			served |= cubin_runs_on(matrix, *target, 0, set->toolchain.nvcc,
						gpu->capability);
		if (!served)
			return error_set(err, STATUS_PROBLEM, CAUSE_EXTENSION_ARCH,
					 "Its extensions are not built for %s.",
					 capability_sm(arena, gpu->capability));
	}
	return 0;
}

static int check_gpu_wheels(struct arena *arena, const struct matrix *matrix,
			    const struct locked_set *set, const struct host *host,
			    struct error *err)
{
	/* A set that was planned for no GPU has promised none. */
	if (!set->host.gpus.count)
		return 0;
	VEC_EACH(package, &set->packages) {
		const struct wheel_verdict verdict = locked_judge(arena, matrix, package, host);

		if (package->kind == LOCKED_PYTHON && verdict.cause &&
		    wheel_row_blocks(verdict.row,
				     request_asker(arena, matrix, &set->request, package->name)))
			return error_set(err, STATUS_PROBLEM, verdict.cause, "%s %s %s.",
					 package->name, package->version, verdict.reason);
	}
	return 0;
}

int plan_check_host(struct arena *arena, const struct matrix *matrix, const struct locked_set *set,
		    const struct host *host, struct error *err)
{
	if (!text_equal(set->host.machine, host->machine))
		error_set(err, STATUS_PROBLEM, CAUSE_WRONG_MACHINE,
			  "It is for %s, and this machine is %s.", set->host.machine,
			  host->machine);
	else if (set->glibc && host->glibc && version_text_compare(host->glibc, set->glibc) < 0)
		error_set(err, STATUS_PROBLEM, CAUSE_GLIBC_TOO_OLD,
			  "It needs glibc %s, and this machine has %s.", set->glibc, host->glibc);
	else if (check_gpus(arena, matrix, set, host, err) == 0 &&
		 check_gpu_wheels(arena, matrix, set, host, err) == 0)
		return 0;
	error_set(err, STATUS_PROBLEM, err->cause, "the lock cannot run on this machine\n%s",
		  err->message);
	return error_advice(
		err, "In place of sync, 'envd install' with the same --lock solves its "
		     "request anew for this machine, and with --each keeps the present set too.");
}
