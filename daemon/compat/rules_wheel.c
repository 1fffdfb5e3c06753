/*
 * The rules about packages with GPU code whose builds the matrix does not list: NVIDIA's libraries,
 * and those that say in their name or their row which CUDA they are for.
 */
#include "base/file.h"
#include "compat/dotted.h"
#include "compat/rules.h"

enum {
	/* "cuda92" is CUDA 9.2, and "cu118" is 11.8, but "cu12" is any of 12. */
	LOWEST_WITH_MINOR = 80,
};

bool wheel_has_rules(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->gpu_wheels)
		if (path_matches(row->pattern, name))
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

struct wheel_verdict wheel_judge(struct arena *arena, const struct matrix *matrix, const char *name,
				 const char *version, const struct host *host)
{
	struct wheel_verdict verdict = {0};

	VEC_EACH(row, &matrix->gpu_wheels) {
		const char *cuda =
			path_matches(row->pattern, name) && range_holds(row->versions, version)
				? cuda_of(arena, row, name, version)
				: NULL;

		if (cuda) {
			verdict = cuda_judge(arena, matrix, cuda, host);
			verdict.row = row;
			break;
		}
	}
	if (!verdict.row || !version || matrix_wheel_role(matrix, name) != ROLE_CUDNN)
		return verdict;
	VEC_EACH(gpu, &host->gpus) {
		if (!verdict.cause &&
		    cudnn_fit(matrix, version, verdict.cuda, gpu->capability) != CUDNN_FITS) {
			verdict.cause = CAUSE_CUDNN_MISMATCH;
			verdict.reason = lacks_code_for(arena, gpu);
		}
	}
	return verdict;
}
