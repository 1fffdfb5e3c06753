#include "plan/explain/describe.h"

#include "base/file.h"
#include "compat/host.h"
#include "compat/rules.h"
#include "db/recipe.h"
#include "formats/text/units.h"
#include "plan/plan.h"
#include "sources/index/python_index.h"

struct description {
	struct arena *arena;
	const struct matrix *matrix;
	const struct locked_set *set;
	struct plan_choices *choices;
};

static void add_choice(const struct description *description, const char *part, const char *choice,
		       const char *reason)
{
	VEC_PUSH(description->arena, description->choices,
		 (struct plan_choice){part, choice, reason});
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
static void add_minimum_driver(const struct description *description, struct gpu *gpu)
{
	const struct architecture *family =
		matrix_architecture(description->matrix, gpu->capability);
	const char *cuda = description->set->stack.cuda_runtime, *minimum;
	struct host alone = description->set->host;
	struct arena *arena = description->arena;

	alone.gpus = (struct gpus){gpu, 1, 1};
	minimum = minimum_driver(arena, description->matrix, cuda, &alone);
	if (minimum)
		add_choice(description, "driver",
			   family && family->last_driver
				   ? arena_printf(arena, "%s to %d", minimum, family->last_driver)
				   : arena_printf(arena, "%s or later", minimum),
			   arena_printf(arena, "none was given; CUDA %s needs this on the %s", cuda,
					gpu_label(arena, gpu)));
}

static void add_host(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct host *host = &set->host;
	const char *highest = driver_highest_cuda(description->matrix, host);
	struct arena *arena = description->arena;

	VEC_EACH(gpu, &host->gpus) {
		const struct architecture *family =
			matrix_architecture(description->matrix, gpu->capability);

		add_choice(description, "GPU", gpu_label(arena, gpu),
			   arena_printf(arena, "%s%s%s", capability_sm(arena, gpu->capability),
					family ? ", " : "", family ? family->name : ""));
	}
	if (!host->gpus.count) {
		add_choice(description, "GPU", "none", "the plan is for the CPU");
	} else if (host->driver) {
		add_choice(description, "driver", host->driver,
			   highest ? arena_printf(arena, "covers CUDA up to %s", highest)
				   : "as given");
	} else if (set->stack.cuda) {
		VEC_EACH(gpu, &host->gpus)
			add_minimum_driver(description, gpu);
	}
}

/* The build that pip would have taken is the one that people ask about. */
static const char *why_not_pypi_build(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct torch_build *usual = matrix_torch_build(description->matrix, set->stack.torch,
							     set->host.machine, SOURCE_INDEX, NULL);
	struct verdict verdict;

	if (!usual || !usual->cuda || text_equal(set->stack.origin, SOURCE_INDEX))
		return "";
	verdict = torch_build_judge(description->arena, description->matrix, usual, &set->host);
	if (!verdict.cause)
		return "";
	return arena_printf(description->arena, "; PyPI's build (CUDA %s) %s", usual->cuda,
			    verdict.cause == CAUSE_DRIVER_TOO_OLD ? "needs a newer driver"
								  : "does not");
}

static const char *torch_reason(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct capabilities gpus = host_capabilities(description->arena, &set->host);

	if (!gpus.count)
		return set->stack.cuda ? "runs on the CPU too" : "a build for the CPU";
	if (!set->stack.cuda)
		return "a build for the CPU, as you asked";
	return arena_printf(description->arena, "has code for %s%s",
			    sm_list(description->arena, &gpus), why_not_pypi_build(description));
}

static const char *cuda_reason(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct stack *stack = &set->stack;
	const char *built = text_equal(stack->cuda, stack->cuda_runtime)
				    ? "what this torch was built with"
				    : arena_printf(description->arena, "runs torch's CUDA %s code",
						   stack->cuda);

	if (!set->host.driver || !set->host.gpus.count)
		return built;
	return arena_printf(description->arena, "%s; the driver %s", built,
			    driver_fit(description->matrix, stack->cuda_runtime, &set->host) ==
					    DRIVER_COVERS
				    ? "covers it"
				    : "runs it by minor-version compatibility");
}

/* Some releases have no binary, or one that serves many versions of torch. */
static bool is_compiled_against_torch(const struct description *description,
				      const struct locked_package *companion)
{
	const char *version = version_without_label(description->arena, companion->version);

	/* A wheel for every Python has no binary, or one for torch's stable interface. */
	if (companion->artifact.path &&
	    path_matches("*-none-@(any|manylinux*).whl", companion->artifact.path))
		return false;
	VEC_EACH(row, &description->matrix->companions)
		if (text_equal(row->torch, description->set->stack.torch) &&
		    text_equal(row->package, companion->name))
			return !text_equal(row->confidence, "inferred") &&
			       version_in(version, row->specifier);
	return false;
}

static void add_torch(const struct description *description)
{
	const struct stack *stack = &description->set->stack;
	struct arena *arena = description->arena;

	add_choice(description, framework_name(description->matrix),
		   arena_printf(arena, "%s (%s, %s)", stack->torch, stack->variant,
				origin_in_words(stack->origin)),
		   torch_reason(description));
	if (stack->cuda)
		add_choice(description, "CUDA", stack->cuda_runtime, cuda_reason(description));
	if (stack->cudnn)
		add_choice(description, "cuDNN", stack->cudnn,
			   text_equal(stack->origin, SOURCE_CONDA)
				   ? "fits this torch and every GPU of the plan"
				   : "comes with this torch");
	VEC_EACH(companion, &description->set->packages)
		if (companion->kind == LOCKED_PYTHON && !companion->build &&
		    matrix_is_companion(description->matrix, companion->name))
			add_choice(description, companion->name, companion->version,
				   is_compiled_against_torch(description, companion)
					   ? "compiled against this torch"
					   : "goes with this torch");
}

static void add_python(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	const char *reason = "the newest that fits every package";

	if (set->request.python)
		reason = "the request names it";
	else if (set->request.project &&
		 (timestamp_parse(set->request.era) || set->request.preferences.count))
		reason = "suits the project's age, and fits every package";
	else if (text_equal(python->artifact.source, SOURCE_SYSTEM))
		reason = "already here, and fits every package";
	else if (text_equal(set->stack.origin, SOURCE_CONDA))
		reason = "conda-forge's torch loads only under conda-forge's Python";
	add_choice(description, "Python",
		   arena_printf(description->arena, "%s (%s)", python->version,
				origin_in_words(python->artifact.source)),
		   reason);
}

const char *describe_build(struct arena *arena, const struct locked_set *set,
			   const struct locked_build *build)
{
	return arena_printf(arena, "%s%s%s%s%s%s", build->uses_cuda ? "compiled for " : "built",
			    build->uses_cuda ? sm_list(arena, &set->stack.targets) : "",
			    build->label || !build->uses_cuda ? " from " : "",
			    build->label       ? build->label
			    : build->uses_cuda ? ""
					       : "source",
			    build->tools_date ? " with the build tools of " : "",
			    build->tools_date ? build->tools_date : "");
}

static void add_builds(const struct description *description)
{
	const struct locked_set *set = description->set;
	const struct toolchain *toolchain = &set->toolchain;
	struct arena *arena = description->arena;

	if (toolchain->nvcc)
		add_choice(description, "nvcc",
			   arena_printf(arena, "%s (%s)", toolchain->nvcc,
					origin_in_words(toolchain->nvcc_origin)),
			   text_equal(toolchain->nvcc_origin, SOURCE_SYSTEM)
				   ? "already here, and of torch's CUDA major"
				   : arena_printf(arena, "the nearest on offer to torch's CUDA %s",
						  set->stack.cuda));
	if (toolchain->gcc)
		add_choice(description, "gcc",
			   arena_printf(arena, "%s (%s)", toolchain->gcc,
					origin_in_words(toolchain->gcc_origin)),
			   toolchain->nvcc ? "both nvcc and torch accept it"
					   : "compiles the sources");
	VEC_EACH(package, &set->packages) {
		if (package->build)
			add_choice(description, package->name,
				   arena_printf(arena, "%s (source)", package->version),
				   describe_build(arena, set, package->build));
		else if (text_equal(package->artifact.source, SOURCE_PREBUILT))
			add_choice(description, package->name,
				   arena_printf(arena, "%s (prebuilt)", package->version),
				   package->artifact.path
					   ? "its authors' wheel for this build of torch"
					   : "its recipe expects a wheel for this build of torch");
	}
}

struct plan_choices describe_choices(struct arena *arena, const struct matrix *matrix,
				     const struct locked_set *set)
{
	struct plan_choices choices = {0};
	const struct description description = {arena, matrix, set, &choices};

	if (set->stack.torch) {
		add_host(&description);
		add_torch(&description);
	}
	add_python(&description);
	add_builds(&description);
	return choices;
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
		const cJSON *recipe = matrix_find_recipe(matrix, package->name);

		if (package->kind == LOCKED_PYTHON && recipe)
			warn_of_recipe(arena, set, package, recipe, reporter);
	}
}
