#include "inspect/coverage.h"

#include "base/cancel.h"
#include "compat/rules.h"
#include "inspect/binary.h"

int coverage_of_files(struct arena *arena, const struct strings *paths, struct gpu_code *code,
		      struct error *err)
{
	VEC_EACH(path, paths)
		if (cancel_check(err) < 0 || binary_gpu_code(arena, *path, code, err) < 0)
			return -1;
	return 0;
}

static bool is_served(const struct matrix *matrix, const struct gpu_code *code, int capability)
{
	VEC_EACH(cubin, &code->cubins)
		if (cubin_runs_on(matrix, cubin->capability, cubin->suffix, NULL, capability))
			return true;
	return false;
}

struct capabilities coverage_gaps(struct arena *arena, const struct matrix *matrix,
				  const struct gpu_code *code, const struct capabilities *wanted)
{
	struct capabilities gaps = {0};

	VEC_EACH(capability, wanted)
		if (!is_served(matrix, code, *capability))
			VEC_PUSH(arena, &gaps, *capability);
	return gaps;
}
