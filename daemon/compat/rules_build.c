/* The rules about the builds of a GPU package: whether one runs on a host, and which is better. */
#include "compat/dotted.h"
#include "compat/host.h"
#include "compat/rules.h"
#include "formats/python/version.h"

struct judging {
	struct arena *arena;
	const struct matrix *matrix;
	const struct torch_build *build;
	const struct host *host;
	struct verdict verdict;
};

/*
 * The format gives the words that follow the build's name. Returns false, for a check to pass on.
 */
PRINTF_LIKE(4)
static bool record_fault(struct judging *judging, enum cause cause, const struct gpu *gpu,
			 const char *format, ...)
{
	const struct torch_build *build = judging->build;
	const char *predicate;
	va_list arguments;

	va_start(arguments, format);
	predicate = arena_vprintf(judging->arena, format, arguments);
	va_end(arguments);
	judging->verdict.cause = cause;
	judging->verdict.gpu = gpu;
	judging->verdict.reason = arena_printf(judging->arena, "%s %s (%s) %s",
					       matrix_package_of(judging->matrix, build)->name,
					       build->version, build->variant, predicate);
	return false;
}

static bool uses_gpus(struct judging *judging)
{
	const struct gpus *gpus = &judging->host->gpus;

	if (judging->build->cuda || !gpus->count)
		return true;
	return record_fault(judging, CAUSE_CPU_BUILD, gpus->items,
			    "has no CUDA, so it cannot use the %s",
			    gpu_label(judging->arena, gpus->items));
}

static bool has_code(struct judging *judging)
{
	VEC_EACH(gpu, &judging->host->gpus)
		if (!any_cubin_runs_on(judging->matrix, &judging->build->cubins,
				       judging->build->cuda, gpu->capability))
			return record_fault(judging, CAUSE_ARCH_UNSUPPORTED, gpu,
					    "has no code for the %s, which is sm_%d",
					    gpu_label(judging->arena, gpu), gpu->capability);
	return true;
}

static bool cudnn_has_code(struct judging *judging)
{
	const struct torch_build *build = judging->build;

	VEC_EACH(gpu, &judging->host->gpus)
		if (build->cudnn && cudnn_fit(judging->matrix, build->cudnn, build->cuda,
					      gpu->capability) != CUDNN_FITS)
			return record_fault(judging, CAUSE_CUDNN_MISMATCH, gpu,
					    "uses cuDNN %s, which has no code for the %s (sm_%d)",
					    build->cudnn, gpu_label(judging->arena, gpu),
					    gpu->capability);
	return true;
}

static bool defect_applies(const struct judging *judging, const struct defect *defect,
			   const struct gpu **concerned)
{
	const struct torch_build *build = judging->build;

	*concerned = NULL;
	if ((defect->origins.count && !strings_contain(&defect->origins, build->origin)) ||
	    !(range_holds(defect->glibc, judging->host->glibc) ||
	      range_holds(defect->glibc, judging->host->newest_glibc)) ||
	    !range_holds(defect->torch, build->version) || !range_holds(defect->cuda, build->cuda))
		return false;
	if (!defect->capability)
		return true;
	VEC_EACH(gpu, &judging->host->gpus) {
		*concerned = gpu;
		if (range_holds(defect->capability,
				capability_text(judging->arena, gpu->capability)))
			return true;
	}
	return false;
}

static bool has_no_fatal_defect(struct judging *judging)
{
	VEC_EACH(defect, &judging->matrix->defects) {
		const bool fatal = defect->severity == SEVERITY_FATAL;
		const struct gpu *gpu;

		if (!defect_applies(judging, defect, &gpu))
			continue;
		judging->verdict.defect = defect;
		record_fault(judging, fatal ? CAUSE_KNOWN_DEFECT : CAUSE_NONE, gpu,
			     "has a known defect%s%s: %s", gpu ? " on the " : "",
			     gpu ? gpu_label(judging->arena, gpu) : "", defect->text);
		if (fatal)
			return false;
	}
	return true;
}

static bool driver_suffices(struct judging *judging)
{
	const struct host *host = judging->host;
	const char *cuda = judging->build->cuda, *minimum;
	const enum driver_fit fit =
		host->gpus.count ? driver_fit(judging->matrix, cuda, host) : DRIVER_COVERS;

	judging->verdict.driver_covers = fit == DRIVER_COVERS;
	if (fit != DRIVER_TOO_OLD)
		return true;
	minimum = minimum_driver(judging->arena, judging->matrix, cuda, host);
	if (!minimum || !host->driver)
		return record_fault(judging, CAUSE_DRIVER_TOO_OLD, NULL,
				    "needs a driver for CUDA %s", cuda);
	return record_fault(judging, CAUSE_DRIVER_TOO_OLD, NULL, "needs driver %s or later, not %s",
			    minimum, host->driver);
}

static bool glibc_suffices(struct judging *judging)
{
	const char *needed = judging->build->glibc_min, *glibc = judging->host->glibc;

	if (!needed || !glibc || version_text_compare(glibc, needed) >= 0)
		return true;
	return record_fault(judging, CAUSE_GLIBC_TOO_OLD, NULL, "needs glibc %s or later, not %s",
			    needed, glibc);
}

static int origin_rank(const struct strings *best_first, const char *origin)
{
	size_t rank = 0;

	while (rank < best_first->count && !text_equal(origin, best_first->items[rank]))
		rank++;
	return (int)rank;
}

struct verdict torch_build_judge(struct arena *arena, const struct matrix *matrix,
				 const struct torch_build *build, const struct host *host)
{
	/* The faults that no upgrade of the machine could cure come first. */
	static bool (*const checks[])(struct judging *) = {
		uses_gpus,           has_code,        cudnn_has_code,
		has_no_fatal_defect, driver_suffices, glibc_suffices,
	};
	struct judging judging = {arena, matrix, build, host, {.build = build}};

	judging.verdict.needless_cuda = build->cuda && !host->gpus.count;
	judging.verdict.origin_rank =
		origin_rank(&matrix_package_of(matrix, build)->origins, build->origin);
	judging.verdict.toolkit_knows_gpus = true;
	VEC_EACH(gpu, &host->gpus)
		if (!build->cuda || !toolkit_knows(matrix, build->cuda, gpu->capability))
			judging.verdict.toolkit_knows_gpus = false;
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		if (!checks[i](&judging))
			break;
	return judging.verdict;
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
		a->origin_rank - b->origin_rank,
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

/*
 * Among the builds with the nearest CUDA: the newest that is not newer than this one, or else the
 * oldest.
 */
static const struct torch_build *nearest_build(const struct matrix *matrix,
					       const struct torch_build *wanted)
{
	const struct torch_build *nearest = NULL;

	VEC_EACH(row, matrix_builds(matrix, matrix_package_of(matrix, wanted))) {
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
