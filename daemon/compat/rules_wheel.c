#include "compat/rules_wheel.h"

#include "base/file.h"
#include "compat/dotted.h"

/* The rows' cubins were read from wheels for this one. */
#define MEASURED_MACHINE "x86_64"

enum {
	/* "cuda92" is CUDA 9.2, and "cu118" is 11.8, but "cu12" is any of 12. */
	LOWEST_WITH_MINOR = 80,
};

/* Every package of a plan is held against every row, and nearly all differ in the first letters. */
static bool is_about(const struct gpu_wheel *row, const char *name)
{
	return strncmp(row->pattern, name, strcspn(row->pattern, "*?[@+!\\")) == 0 &&
	       path_matches(row->pattern, name);
}

bool wheel_has_rules(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->gpu_wheels)
		if (is_about(row, name))
			return true;
	return false;
}

/* NULL if no word of the name starts with "cu" or "cuda" and a number. */
static const char *cuda_in_name(struct arena *arena, const char *name)
{
	for (const char *word = name; (word = strstr(word, "-cu")); word++) {
		const long number =
			dotted_major(word + strlen(text_starts(word, "-cuda") ? "-cuda" : "-cu"));

		if (number >= LOWEST_WITH_MINOR)
			return arena_printf(arena, "%ld.%ld", number / 10, number % 10);
		if (number)
			return arena_printf(arena, "%ld", number);
	}
	return NULL;
}

/* From CUDA 11 on any minor runs on its major's first driver, so a library's own minor is left out.
 */
static const char *cuda_of(struct arena *arena, const struct gpu_wheel *row, const char *name,
			   const char *version)
{
	if (text_equal(row->cuda, "name"))
		return cuda_in_name(arena, name);
	if (text_equal(row->cuda, "version"))
		return version ? arena_printf(arena, "%ld", dotted_major(version)) : NULL;
	return row->cuda;
}

/*
 * Only a GPU that is too old is ruled out here. For one that is too new the driver may compile the
 * package's PTX. A CUDA that is newer than the matrix has dropped at least what the last one had.
 */
static bool has_dropped(const struct matrix *matrix, const char *cuda, int gpu)
{
	const struct toolkit *toolkit = toolkit_for(matrix, cuda);
	const struct toolkit *last = &matrix->toolkits.items[matrix->toolkits.count - 1];

	if (!toolkit && dotted_major(cuda) > dotted_major(last->cuda))
		toolkit = last;
	return toolkit && gpu < toolkit->targets.items[0];
}

static const char *lacks_code_for(struct arena *arena, const struct gpu *gpu)
{
	return arena_printf(arena, "has no code for the %s (sm_%d)", gpu_label(arena, gpu),
			    gpu->capability);
}

struct wheel_verdict cuda_judge(struct arena *arena, const struct matrix *matrix, const char *cuda,
				const struct host *host)
{
	struct wheel_verdict verdict = {.cuda = cuda};
	const char *minimum;

	VEC_EACH(gpu, &host->gpus) {
		if (has_dropped(matrix, cuda, gpu->capability)) {
			verdict.cause = CAUSE_ARCH_UNSUPPORTED;
			verdict.reason = arena_printf(arena, "is for CUDA %s, which %s", cuda,
						      lacks_code_for(arena, gpu));
			return verdict;
		}
	}
	if (!host->gpus.count || driver_fit(matrix, cuda, host) != DRIVER_TOO_OLD)
		return verdict;
	minimum = minimum_driver(arena, matrix, cuda, host);
	verdict.cause = CAUSE_DRIVER_TOO_OLD;
	verdict.reason =
		minimum && host->driver
			? arena_printf(arena,
				       "is for CUDA %s, which needs driver %s or later, not %s",
				       cuda, minimum, host->driver)
			: arena_printf(arena, "is for CUDA %s, which needs a newer driver", cuda);
	return verdict;
}

static bool is_newer_than_all(const struct gpu_code *code, int gpu)
{
	VEC_EACH(cubin, &code->cubins)
		if (cubin->capability > gpu)
			return false;
	return code->cubins.count;
}

/* `ptx_cuda` is what the driver has to cover to compile the PTX, or NULL if any does. */
static void judge_code(struct arena *arena, const struct matrix *matrix,
		       const struct gpu_code *code, const char *ptx_cuda, const struct host *host,
		       struct wheel_verdict *verdict)
{
	if (!code->cubins.count && !code->ptx.count)
		return;
	VEC_EACH(gpu, &host->gpus) {
		const enum gpu_support support =
			gpu_code_support(matrix, code, verdict->cuda, gpu->capability);

		if (verdict->cause || support == SUPPORT_CUBIN)
			continue;
		if (support == SUPPORT_NONE) {
			verdict->cause = CAUSE_ARCH_UNSUPPORTED;
			verdict->reason = lacks_code_for(arena, gpu);
			verdict->is_gpu_too_new = is_newer_than_all(code, gpu->capability);
		} else if (ptx_cuda && driver_fit(matrix, ptx_cuda, host) != DRIVER_COVERS) {
			verdict->cause = CAUSE_DRIVER_TOO_OLD;
			verdict->reason = arena_printf(arena,
						       "has only PTX for the %s, which needs a "
						       "driver for CUDA %s or later",
						       gpu_label(arena, gpu), ptx_cuda);
		} else {
			verdict->ptx = gpu;
		}
	}
}

static void judge_cudnn(struct arena *arena, const struct matrix *matrix, const char *version,
			const struct host *host, struct wheel_verdict *verdict)
{
	VEC_EACH(gpu, &host->gpus) {
		if (!verdict->cause &&
		    cudnn_fit(matrix, version, verdict->cuda, gpu->capability) != CUDNN_FITS) {
			verdict->cause = CAUSE_CUDNN_MISMATCH;
			verdict->reason = lacks_code_for(arena, gpu);
		}
	}
}

struct wheel_verdict wheel_row_judge(struct arena *arena, const struct matrix *matrix,
				     const struct gpu_wheel *row, const char *cuda,
				     const struct host *host)
{
	struct wheel_verdict verdict =
		cuda ? cuda_judge(arena, matrix, cuda, host) : (struct wheel_verdict){0};
	const struct gpu_code code = {.cubins = gpu_targets_parse(arena, &row->cubins),
				      .ptx = gpu_targets_parse(arena, &row->ptx)};

	verdict.row = row;
	if (row->defect) {
		verdict.cause = CAUSE_KNOWN_DEFECT;
		verdict.reason = row->defect;
	}
	if (text_equal(host->machine, MEASURED_MACHINE))
		judge_code(arena, matrix, &code, cuda, host, &verdict);
	return verdict;
}

struct wheel_verdict wheel_judge(struct arena *arena, const struct matrix *matrix, const char *name,
				 const char *version, const struct host *host)
{
	VEC_EACH(row, &matrix->gpu_wheels) {
		struct wheel_verdict verdict;
		const char *cuda;

		if (!is_about(row, name) ||
		    (row->versions && !(version && range_holds(row->versions, version))))
			continue;
		cuda = cuda_of(arena, row, name, version);
		if (row->cuda && !cuda)
			continue;
		verdict = wheel_row_judge(arena, matrix, row, cuda, host);
		if (version && matrix_wheel_role(matrix, name) == ROLE_CUDNN)
			judge_cudnn(arena, matrix, version, host, &verdict);
		return verdict;
	}
	return (struct wheel_verdict){0};
}

struct wheel_verdict wheel_code_judge(struct arena *arena, const struct matrix *matrix,
				      const struct wheel_code *wheel, const struct host *host)
{
	struct wheel_verdict verdict = wheel->cuda ? cuda_judge(arena, matrix, wheel->cuda, host)
						   : (struct wheel_verdict){0};

	judge_code(arena, matrix, &wheel->code, cuda_of_ptx(arena, wheel->code.ptx_language), host,
		   &verdict);
	return verdict;
}

bool wheel_row_blocks(const struct gpu_wheel *row, enum asker asker)
{
	return !row->is_optional && (!row->only_if_typed || asker == ASKED_BY_USER);
}

/*
 * With no row, a dependency's GPU code is only wanted: packages such as vLLM bring along kernels
 * for single generations of GPU, and choose among them when they run.
 */
enum gpu_code_need wheel_code_need(const struct gpu_wheel *row, const struct wheel_code *wheel,
				   enum asker asker)
{
	if (!row)
		return asker != ASKED_BY_PACKAGES && wheel->is_central ? GPU_CODE_REQUIRED
								       : GPU_CODE_WANTED;
	if (row->is_library)
		return GPU_CODE_WANTED;
	return wheel_row_blocks(row, asker) ? GPU_CODE_REQUIRED : GPU_CODE_OPTIONAL;
}

const char *variant_row_name(struct arena *arena, const char *variant)
{
	return text_replace(arena, text_replace(arena, variant, "[", "-"), "]", "");
}

const struct gpu_family *family_of_variant(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->gpu_families)
		if (path_matches(row->pattern, name))
			return row;
	return NULL;
}
