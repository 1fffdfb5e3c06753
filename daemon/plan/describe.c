#include "plan/describe.h"

#include "compat/gpu_name.h"
#include "compat/rules.h"
#include "db/recipe.h"
#include "formats/python/specifier.h"
#include "formats/text/timestamp.h"
#include "plan/plan.h"
#include "sources/python_index.h"

struct account {
	struct arena *arena;
	const struct matrix *matrix;
	const struct locked_set *set;
	cJSON *rows;
};

static void add_row(const struct account *account, const char *part, const char *choice,
		    const char *reason)
{
	cJSON *row = json_append(account->rows);

	json_put(row, "part", part);
	json_put(row, "choice", choice);
	json_put(row, "reason", reason);
}

static const char *origin_in_words(const char *origin)
{
	return text_equal(origin, SOURCE_INDEX) ? "PyPI" : source_title(origin);
}

static const char *sm_list(struct arena *arena, const struct capabilities *list)
{
	struct strings names = {0};

	VEC_EACH(capability, list)
		VEC_PUSH(arena, &names, capability_sm(arena, *capability));
	return strings_in_words(arena, &names, "and");
}

/* Each machine of a fleet has its own driver, and there may be none that knows all their GPUs. */
static void add_minimum_driver(const struct account *account, struct gpu *gpu)
{
	const struct architecture *family = matrix_architecture(account->matrix, gpu->capability);
	const char *cuda = account->set->stack.cuda_runtime, *minimum;
	struct host alone = account->set->host;
	struct arena *arena = account->arena;

	alone.gpus = (struct gpus){gpu, 1, 1};
	minimum = minimum_driver(arena, account->matrix, cuda, &alone);
	if (minimum)
		add_row(account, "driver",
			family && family->last_driver
				? arena_printf(arena, "%s to %d", minimum, family->last_driver)
				: arena_printf(arena, "%s or later", minimum),
			arena_printf(arena, "none was given; CUDA %s needs this on the %s", cuda,
				     gpu_label(arena, gpu)));
}

static void add_host(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct host *host = &set->host;
	const char *highest = driver_highest_cuda(account->matrix, host);
	struct arena *arena = account->arena;

	VEC_EACH(gpu, &host->gpus) {
		const struct architecture *family =
			matrix_architecture(account->matrix, gpu->capability);

		add_row(account, "GPU", gpu_label(arena, gpu),
			arena_printf(arena, "%s%s%s", capability_sm(arena, gpu->capability),
				     family ? ", " : "", family ? family->name : ""));
	}
	if (!host->gpus.count) {
		add_row(account, "GPU", "none", "the plan is for the CPU");
	} else if (host->driver) {
		add_row(account, "driver", host->driver,
			highest ? arena_printf(arena, "covers CUDA up to %s", highest)
				: "as given");
	} else if (set->stack.cuda) {
		VEC_EACH(gpu, &host->gpus)
			add_minimum_driver(account, gpu);
	}
}

/* The build that pip would have taken is the one that people ask about. */
static const char *passed_over(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct torch_build *usual = matrix_torch_build(account->matrix, set->stack.torch,
							     set->host.machine, SOURCE_INDEX, NULL);
	struct verdict verdict;

	if (!usual || !usual->cuda || text_equal(set->stack.origin, SOURCE_INDEX))
		return "";
	verdict = torch_build_judge(account->arena, account->matrix, usual, &set->host);
	if (!verdict.cause)
		return "";
	return arena_printf(account->arena, "; PyPI's build (CUDA %s) %s", usual->cuda,
			    verdict.cause == CAUSE_DRIVER_TOO_OLD ? "needs a newer driver"
								  : "does not");
}

static const char *torch_reason(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct capabilities gpus = host_capabilities(account->arena, &set->host);

	if (!gpus.count)
		return set->stack.cuda ? "runs on the CPU too" : "a build for the CPU";
	if (!set->stack.cuda)
		return "a build for the CPU, as you asked";
	return arena_printf(account->arena, "has code for %s%s", sm_list(account->arena, &gpus),
			    passed_over(account));
}

static const char *cuda_reason(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct stack *stack = &set->stack;
	const char *built =
		text_equal(stack->cuda, stack->cuda_runtime)
			? "what this torch was built with"
			: arena_printf(account->arena, "runs torch's CUDA %s code", stack->cuda);

	if (!set->host.driver || !set->host.gpus.count)
		return built;
	return arena_printf(account->arena, "%s; the driver %s", built,
			    driver_fit(account->matrix, stack->cuda_runtime, &set->host) ==
					    DRIVER_COVERS
				    ? "covers it"
				    : "runs it by minor-version compatibility");
}

static void add_torch(const struct account *account)
{
	const struct stack *stack = &account->set->stack;
	struct arena *arena = account->arena;

	add_row(account, TORCH,
		arena_printf(arena, "%s (%s, %s)", stack->torch, stack->variant,
			     origin_in_words(stack->origin)),
		torch_reason(account));
	if (stack->cuda)
		add_row(account, "CUDA", stack->cuda_runtime, cuda_reason(account));
	if (stack->cudnn)
		add_row(account, "cuDNN", stack->cudnn,
			text_equal(stack->origin, SOURCE_CONDA)
				? "fits this torch and every GPU of the plan"
				: "comes with this torch");
	VEC_EACH(companion, &account->set->packages)
		if (companion->kind == LOCKED_PYTHON && !companion->build &&
		    matrix_is_companion(account->matrix, companion->name))
			add_row(account, companion->name, companion->version,
				"compiled against this torch");
}

static void add_python(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	const char *reason = "the newest that fits every package";

	if (set->request.python)
		reason = "the request names it";
	else if (set->request.project &&
		 (timestamp_parse(set->request.era) || set->request.preferences.count))
		reason = "the nearest to the project's own that fits every package";
	else if (text_equal(python->artifact.source, SOURCE_SYSTEM))
		reason = "already here, and fits every package";
	else if (text_equal(set->stack.origin, SOURCE_CONDA))
		reason = "conda-forge's torch loads only under conda-forge's Python";
	add_row(account, "Python",
		arena_printf(account->arena, "%s (%s)", python->version,
			     origin_in_words(python->artifact.source)),
		reason);
}

const char *describe_build(struct arena *arena, const struct locked_set *set,
			   const struct locked_build *build)
{
	return arena_printf(arena, "%s%s%s%s", build->uses_cuda ? "compiled for " : "built here",
			    build->uses_cuda ? sm_list(arena, &set->stack.targets) : "",
			    build->label ? " from " : "", build->label ? build->label : "");
}

static void add_builds(const struct account *account)
{
	const struct locked_set *set = account->set;
	const struct toolchain *toolchain = &set->toolchain;
	struct arena *arena = account->arena;

	if (toolchain->nvcc)
		add_row(account, "nvcc",
			arena_printf(arena, "%s (%s)", toolchain->nvcc,
				     origin_in_words(toolchain->nvcc_origin)),
			text_equal(toolchain->nvcc_origin, SOURCE_SYSTEM)
				? "already here, and of torch's CUDA major"
				: arena_printf(arena, "the nearest on offer to torch's CUDA %s",
					       set->stack.cuda));
	if (toolchain->gcc)
		add_row(account, "gcc",
			arena_printf(arena, "%s (%s)", toolchain->gcc,
				     origin_in_words(toolchain->gcc_origin)),
			toolchain->nvcc ? "both nvcc and torch accept it" : "compiles the sources");
	VEC_EACH(package, &set->packages) {
		if (package->build)
			add_row(account, package->name,
				arena_printf(arena, "%s (source)", package->version),
				describe_build(arena, set, package->build));
		else if (text_equal(package->artifact.source, SOURCE_PREBUILT))
			add_row(account, package->name,
				arena_printf(arena, "%s (prebuilt)", package->version),
				package->artifact.path
					? "its authors' wheel for this build of torch"
					: "its recipe expects a wheel for this build of torch");
	}
}

void describe_choices(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, cJSON *array)
{
	const struct account account = {arena, matrix, set, array};

	if (set->stack.torch) {
		add_host(&account);
		add_torch(&account);
	}
	add_python(&account);
	add_builds(&account);
}

static void warn_of_torch(struct arena *arena, const struct matrix *matrix,
			  const struct locked_set *set, const struct reporter *reporter)
{
	const struct torch_build *build = plan_torch_build(arena, matrix, set);
	const struct stack *stack = &set->stack;
	struct verdict verdict;

	if (!build || !stack->cuda || !set->host.gpus.count)
		return;
	verdict = torch_build_judge(arena, matrix, build, &set->host);
	if (verdict.defect)
		report_warning(reporter, "known-defect", "%s", verdict.reason);
	if (text_equal(build->confidence, "assumed"))
		report_warning(
			reporter, "unverified",
			"the matrix does not know torch %s (%s): it is judged from its metadata "
			"until installing it has read its binaries",
			stack->torch, stack->variant);
	if (driver_fit(matrix, stack->cuda_runtime, &set->host) == DRIVER_MINOR_COMPAT)
		report_warning(
			reporter, "minor-compatibility",
			"driver %s is older than CUDA %s: compiled kernels run, but code that is "
			"compiled at run time may not load",
			set->host.driver, stack->cuda_runtime);
}

static void warn_of_recipe(struct arena *arena, const struct locked_set *set,
			   const struct locked_package *package, const cJSON *recipe,
			   const struct reporter *reporter)
{
	const cJSON *source = package->build ? recipe_source(recipe, package->build->label)
			      : artifact_is_of_project(arena, package->name, &package->artifact)
				      ? recipe_index_source(recipe, package->version)
				      : NULL;

	if (json_flag(source, "cpu_only") && set->stack.cuda && set->host.gpus.count)
		report_warning(reporter, "cpu-build", "%s %s (%s) has no GPU code", package->name,
			       package->version, json_string(source, "label"));
	if (!source || !package->build)
		return;
	if (json_string(source, "caveat"))
		report_warning(reporter, "recipe-source", "%s: %s", package->name,
			       json_string(source, "caveat"));
	if (!recipe_source_was_built(source, package->version, set->stack.torch))
		report_warning(reporter, "recipe-untried",
			       "%s (%s) has not yet been built against torch %s", package->name,
			       json_get(source, "releases") ? package->version
							    : package->build->label,
			       set->stack.torch);
}

void describe_caveats(struct arena *arena, const struct matrix *matrix,
		      const struct locked_set *set, const struct reporter *reporter)
{
	warn_of_torch(arena, matrix, set, reporter);
	VEC_EACH(package, &set->packages) {
		const cJSON *recipe;

		if (package->kind == LOCKED_PYTHON &&
		    matrix_recipe(arena, matrix, package->name, &recipe, IGNORE_ERROR) == 0 &&
		    recipe)
			warn_of_recipe(arena, set, package, recipe, reporter);
	}
}
