/* The rules about compiling an extension. */
#include "compat/dotted.h"
#include "compat/host.h"
#include "compat/rules.h"
#include "formats/python/version.h"

enum {
	BELOW_TORCH_PENALTY = 1000 /* more than any difference between two minors */
};

/* By major and minor alone, so that a prerelease or a patched build finds its row. */
static const struct torch_compile *compile_facts(const struct matrix *matrix, const char *torch)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *minor = version_minor(scratch, torch);

	VEC_EACH(row, &matrix->torch_compile)
		if (range_holds(row->torch, minor))
			return row;
	return NULL;
}

/* 0 if there is none. */
static int best_target(const struct matrix *matrix, const struct torch_compile *facts,
		       const char *nvcc, int gpu)
{
	const struct toolkit *toolkit = toolkit_for(matrix, nvcc);
	int best = 0;

	VEC_EACH(target, &facts->targets)
		if (best != gpu && toolkit && capabilities_contain(&toolkit->targets, *target) &&
		    cubin_runs_on(matrix, *target, 0, nvcc, gpu))
			best = *target;
	return best;
}

int extension_targets(struct arena *arena, const struct matrix *matrix, const char *torch,
		      const char *nvcc, const struct host *host, struct capabilities *out,
		      struct error *err)
{
	const struct torch_compile *facts = compile_facts(matrix, torch);

	*out = (struct capabilities){0};
	VEC_EACH(gpu, &host->gpus) {
		const int target = facts ? best_target(matrix, facts, nvcc, gpu->capability) : 0;

		if (!target)
			return error_set(
				err, STATUS_PROBLEM, CAUSE_TOOLKIT_ARCH,
				"nvcc %s with torch %s cannot compile for the %s, which is sm_%d",
				nvcc, torch, gpu_label(arena, gpu), gpu->capability);
		capabilities_add(arena, out, target);
	}
	return 0;
}

bool nvcc_fits(const struct matrix *matrix, const struct torch_build *build, const char *nvcc)
{
	const struct torch_compile *facts;

	if (!build->cuda || dotted_major(build->cuda) != dotted_major(nvcc))
		return false;
	facts = compile_facts(matrix, build->version);
	return !facts || range_holds(facts->nvcc, nvcc);
}

int nvcc_rank(const struct torch_build *build, const char *nvcc)
{
	const int above = (int)(dotted_minor(nvcc) - dotted_minor(build->cuda));

	return above >= 0 ? above : BELOW_TORCH_PENALTY - above;
}

static int highest_gcc(struct arena *arena, const struct matrix *matrix, const char *torch,
		       const char *nvcc)
{
	const struct toolkit *toolkit = nvcc ? toolkit_for(matrix, nvcc) : NULL;
	int highest = toolkit ? toolkit->highest_gcc : 0;

	if (!toolkit)
		VEC_EACH(row, &matrix->host_compilers)
			highest = row->gcc > highest ? row->gcc : highest;
	VEC_EACH(limit, &matrix->compilers)
		if (nvcc && limit->highest_gcc < highest &&
		    range_holds(limit->torch, version_minor(arena, torch)) &&
		    range_holds(limit->nvcc, version_minor(arena, nvcc)))
			highest = limit->highest_gcc;
	return highest;
}

struct gcc_majors gcc_choices(struct arena *arena, const struct matrix *matrix,
			      const struct torch_build *build, const char *nvcc)
{
	const struct torch_builds *known = &matrix->torch_builds;
	const char *torch = (build ? build : &known->items[known->count - 1])->version;
	const struct torch_compile *facts = compile_facts(matrix, torch);
	const int highest = highest_gcc(arena, matrix, torch, nvcc);
	struct gcc_majors majors = {.lowest = facts ? facts->lowest_gcc : 0, .highest = highest};

	if (!facts)
		return majors;
	for (int major = facts->preferred_gcc; major <= highest; major++)
		VEC_PUSH(arena, &majors.best_first, major);
	for (int major = facts->preferred_gcc - 1; major >= facts->lowest_gcc; major--)
		if (major <= highest)
			VEC_PUSH(arena, &majors.best_first, major);
	return majors;
}
