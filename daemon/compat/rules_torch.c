/* The rules about builds of torch. */
#include "compat/dotted.h"
#include "compat/gpu_name.h"
#include "compat/rules.h"
#include "formats/python/version.h"

struct trial {
	struct arena *arena;
	const struct matrix *matrix;
	const struct torch_build *build;
	const struct host *host;
	struct verdict verdict;
};

/* The reason is given what follows the build's name. Returns false, for a check to pass on. */
PRINTF_LIKE(4)
static bool find_fault(struct trial *trial, enum cause cause, const struct gpu *gpu,
		       const char *format, ...)
{
	const struct torch_build *build = trial->build;
	const char *predicate;
	va_list arguments;

	va_start(arguments, format);
	predicate = arena_vprintf(trial->arena, format, arguments);
	va_end(arguments);
	trial->verdict.cause = cause;
	trial->verdict.gpu = gpu;
	trial->verdict.reason = arena_printf(trial->arena, "torch %s (%s) %s", build->version,
					     build->variant, predicate);
	return false;
}

static bool uses_gpus(struct trial *trial)
{
	const struct gpus *gpus = &trial->host->gpus;

	if (trial->build->cuda || !gpus->count)
		return true;
	return find_fault(trial, CAUSE_CPU_BUILD, gpus->items,
			  "has no CUDA, so it cannot use the %s",
			  gpu_label(trial->arena, gpus->items));
}

static bool has_cubin_for(const struct trial *trial, int gpu)
{
	VEC_EACH(cubin, &trial->build->cubins)
		if (cubin_runs_on(trial->matrix, *cubin, 0, trial->build->cuda, gpu))
			return true;
	return false;
}

static bool has_code(struct trial *trial)
{
	VEC_EACH(gpu, &trial->host->gpus)
		if (!has_cubin_for(trial, gpu->capability))
			return find_fault(trial, CAUSE_ARCH_UNSUPPORTED, gpu,
					  "has no code for the %s, which is sm_%d",
					  gpu_label(trial->arena, gpu), gpu->capability);
	return true;
}

static bool cudnn_has_code(struct trial *trial)
{
	const struct torch_build *build = trial->build;

	VEC_EACH(gpu, &trial->host->gpus)
		if (build->cudnn && cudnn_fit(trial->matrix, build->cudnn, build->cuda,
					      gpu->capability) != CUDNN_FITS)
			return find_fault(trial, CAUSE_CUDNN_MISMATCH, gpu,
					  "uses cuDNN %s, which has no code for the %s (sm_%d)",
					  build->cudnn, gpu_label(trial->arena, gpu),
					  gpu->capability);
	return true;
}

static bool defect_applies(const struct trial *trial, const struct defect *defect,
			   const struct gpu **concerned)
{
	const struct torch_build *build = trial->build;

	*concerned = NULL;
	if ((defect->origins.count && !strings_contain(&defect->origins, build->origin)) ||
	    !(range_holds(defect->glibc, trial->host->glibc) ||
	      range_holds(defect->glibc, trial->host->newest_glibc)) ||
	    !range_holds(defect->torch, build->version) || !range_holds(defect->cuda, build->cuda))
		return false;
	if (!defect->capability)
		return true;
	VEC_EACH(gpu, &trial->host->gpus) {
		*concerned = gpu;
		if (range_holds(defect->capability, capability_text(trial->arena, gpu->capability)))
			return true;
	}
	return false;
}

static bool has_no_fatal_defect(struct trial *trial)
{
	VEC_EACH(defect, &trial->matrix->defects) {
		const bool fatal = defect->severity == SEVERITY_FATAL;
		const struct gpu *gpu;

		if (!defect_applies(trial, defect, &gpu))
			continue;
		trial->verdict.defect = defect;
		find_fault(trial, fatal ? CAUSE_KNOWN_DEFECT : CAUSE_NONE, gpu,
			   "has a known defect%s%s: %s", gpu ? " on the " : "",
			   gpu ? gpu_label(trial->arena, gpu) : "", defect->text);
		if (fatal)
			return false;
	}
	return true;
}

static bool driver_suffices(struct trial *trial)
{
	const struct host *host = trial->host;
	const char *cuda = trial->build->cuda, *minimum;
	const enum driver_fit fit =
		host->gpus.count ? driver_fit(trial->matrix, cuda, host) : DRIVER_COVERS;

	trial->verdict.driver_covers = fit == DRIVER_COVERS;
	if (fit != DRIVER_TOO_OLD)
		return true;
	minimum = minimum_driver(trial->arena, trial->matrix, cuda, host);
	if (!minimum || !host->driver)
		return find_fault(trial, CAUSE_DRIVER_TOO_OLD, NULL, "needs a driver for CUDA %s",
				  cuda);
	return find_fault(trial, CAUSE_DRIVER_TOO_OLD, NULL, "needs driver %s or later, not %s",
			  minimum, host->driver);
}

static bool glibc_suffices(struct trial *trial)
{
	const char *needed = trial->build->glibc_min, *glibc = trial->host->glibc;

	if (!needed || !glibc || version_text_compare(glibc, needed) >= 0)
		return true;
	return find_fault(trial, CAUSE_GLIBC_TOO_OLD, NULL, "needs glibc %s or later, not %s",
			  needed, glibc);
}

struct verdict torch_build_judge(struct arena *arena, const struct matrix *matrix,
				 const struct torch_build *build, const struct host *host)
{
	/* What no upgrade of the machine can mend comes first. */
	static bool (*const checks[])(struct trial *) = {
		uses_gpus,           has_code,        cudnn_has_code,
		has_no_fatal_defect, driver_suffices, glibc_suffices,
	};
	struct trial trial = {arena, matrix, build, host, {.build = build}};

	trial.verdict.needless_cuda = build->cuda && !host->gpus.count;
	trial.verdict.toolkit_knows_gpus = true;
	VEC_EACH(gpu, &host->gpus)
		if (!build->cuda || !toolkit_knows(matrix, build->cuda, gpu->capability))
			trial.verdict.toolkit_knows_gpus = false;
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		if (!checks[i](&trial))
			break;
	return trial.verdict;
}

static int origin_rank(const char *origin)
{
	static const char *const best_first[] = {"pypi", "pytorch", "conda-forge"};
	int rank = 0;

	while (rank < (int)COUNT_OF(best_first) && !text_equal(origin, best_first[rank]))
		rank++;
	return rank;
}

static int prefer(bool a, bool b)
{
	return (int)b - (int)a;
}

int torch_build_compare(const struct verdict *a, const struct verdict *b)
{
	const struct torch_build *left = a->build, *right = b->build;
	const int criteria[] = {
		prefer(!a->cause, !b->cause),
		prefer(!a->defect, !b->defect),
		version_text_compare(right->version, left->version),
		prefer(!a->needless_cuda, !b->needless_cuda),
		prefer(a->toolkit_knows_gpus, b->toolkit_knows_gpus),
		prefer(a->driver_covers, b->driver_covers),
		left->cuda && right->cuda ? dotted_compare_minors(right->cuda, left->cuda) : 0,
		origin_rank(left->origin) - origin_rank(right->origin),
	};

	for (size_t i = 0; i < COUNT_OF(criteria); i++)
		if (criteria[i])
			return criteria[i];
	return 0;
}

static bool is_same_kind(const struct torch_build *row, const struct torch_build *wanted)
{
	if (!text_equal(row->machine, wanted->machine) ||
	    text_equal(row->origin, "conda-forge") != text_equal(wanted->origin, "conda-forge"))
		return false;
	if (!row->cuda || !wanted->cuda)
		return row->cuda == wanted->cuda;
	return dotted_major(row->cuda) == dotted_major(wanted->cuda);
}

static long cuda_distance(const struct torch_build *a, const struct torch_build *b)
{
	return a->cuda ? labs(dotted_minor(a->cuda) - dotted_minor(b->cuda)) : 0;
}

/* Of those with the nearest CUDA, the last that is not newer, or else the first. */
static const struct torch_build *nearest_build(const struct matrix *matrix,
					       const struct torch_build *wanted)
{
	const struct torch_build *nearest = NULL;

	VEC_EACH(row, &matrix->torch_builds) {
		long gain;

		if (!is_same_kind(row, wanted))
			continue;
		gain = nearest ? cuda_distance(nearest, wanted) - cuda_distance(row, wanted) : 1;
		if (gain > 0 ||
		    (gain == 0 && version_text_compare(row->version, wanted->version) <= 0))
			nearest = row;
	}
	return nearest;
}

const struct torch_build *torch_build_assume(struct arena *arena, const struct matrix *matrix,
					     const char *version, const char *machine,
					     const char *origin, const char *cuda,
					     const char *cudnn)
{
	struct torch_build *build = NEW(arena, struct torch_build);
	const struct torch_build *model;

	*build = (struct torch_build){.version = version,
				      .machine = machine,
				      .origin = origin,
				      .variant = "cpu",
				      .cudnn = cudnn,
				      .confidence = "assumed"};
	if (cuda) {
		build->cuda =
			arena_printf(arena, "%ld.%ld", dotted_major(cuda), dotted_minor(cuda));
		build->variant = cuda_variant(arena, build->cuda);
	}
	model = nearest_build(matrix, build);
	if (!model)
		return NULL;
	VEC_EACH(cubin, &model->cubins)
		if (cuda && toolkit_knows(matrix, cuda, *cubin))
			capabilities_add(arena, &build->cubins, *cubin);
	build->glibc_min = model->glibc_min;
	build->cxx11_abi = model->cxx11_abi;
	return build;
}
