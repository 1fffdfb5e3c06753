#include "diagnose/nearest_torch.h"

#include "compat/choose.h"

enum {
	COMMON_CAPABILITY = 80
};

struct candidate {
	const char *version, *minor;
	bool is_same, is_below, has_defect;
};

struct candidates VEC(struct candidate);

const char *torch_to_stay_near(const struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *named = fact_value(report, TORCH), *last = NULL;
	const char *cuda = fact_value(report, "torch-cuda");

	if (named || fact_find(report, "project-torch"))
		return named ? named : fact_value(report, "project-torch");
	/* From 11 on, a bare "CUDA 12.2" is mostly the driver's, and does not date the code. */
	if (!cuda && fact_find(report, "cuda") && version_in(fact_value(report, "cuda"), "<11"))
		cuda = fact_value(report, "cuda");
	VEC_EACH(build, &report->matrix->torch_builds)
		if (cuda && text_equal(build->cuda, cuda))
			last = version_newer(last, build->version);
	return last;
}

static bool has_nvcc(const struct matrix *matrix, const struct torch_build *build)
{
	VEC_EACH(offer, &matrix->toolchains)
		if (nvcc_fits(matrix, build, offer->nvcc))
			return true;
	return false;
}

/* The solver passes over the driver and CUDA of a host with no GPU, so these are checked here. */
static bool may_do(const struct diagnosis *diagnosis, const struct torch_search *search,
		   const struct torch_build *build)
{
	const struct matrix *matrix = diagnosis->report->matrix;

	if (!text_equal(build->machine, diagnosis->host.machine) ||
	    !range_holds(search->range, build->version))
		return false;
	if (!build->cuda)
		return !search->needs_cuda;
	VEC_EACH(gpu, &diagnosis->host.gpus)
		if (search->must_know_gpus && !toolkit_knows(matrix, build->cuda, gpu->capability))
			return false;
	return driver_fit(matrix, build->cuda, &diagnosis->host) != DRIVER_TOO_OLD &&
	       (!search->compiles || has_nvcc(matrix, build));
}

/* The same version; then those with no defect, upward before downward, each minor's last first. */
static int nearest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;
	const int minors = version_text_compare(left->minor, right->minor);

	if (left->is_same != right->is_same)
		return left->is_same ? -1 : 1;
	if (left->has_defect != right->has_defect)
		return left->has_defect ? 1 : -1;
	if (left->is_below != right->is_below)
		return left->is_below ? 1 : -1;
	if (minors)
		return left->is_below ? -minors : minors;
	return version_text_compare(right->version, left->version);
}

static struct candidates candidates_near(const struct diagnosis *diagnosis,
					 const struct torch_search *search, const char *near)
{
	const struct bug_report *report = diagnosis->report;
	struct candidates found = {0};

	VEC_EACH(build, &report->matrix->torch_builds) {
		struct verdict verdict;

		if (!may_do(diagnosis, search, build))
			continue;
		verdict = torch_build_judge(report->arena, report->matrix, build, &diagnosis->host);
		if (verdict.cause)
			continue;
		VEC_PUSH(report->arena, &found,
			 (struct candidate){
				 .version = build->version,
				 .minor = version_minor(report->arena, build->version),
				 .is_same = near && version_may_be(near, build->version),
				 .is_below = near ? version_text_compare(build->version, near) < 0
						  : search->range && strchr(search->range, '<'),
				 .has_defect = verdict.defect != NULL});
	}
	VEC_SORT(&found, nearest_first);
	return found;
}

static bool solves(struct problem problem, const struct torch_search *search, const char *version,
		   struct locked_set *out)
{
	struct arena *arena = problem.catalog->arena;
	struct request *request = NEW(arena, struct request);
	struct plan plan;

	request->python = search->python;
	VEC_PUSH(arena, &request->requirements, arena_printf(arena, TORCH "==%s", version));
	strings_extend(arena, &request->requirements, &search->others);
	problem.request = request;
	if (plan_make(&problem, &plan, IGNORE_ERROR) < 0)
		return false;
	*out = plan.set;
	return true;
}

/* Recipes refuse a host with no GPU. Every CUDA that envd has an nvcc for knows this one. */
static struct host host_to_solve_for(const struct diagnosis *diagnosis,
				     const struct torch_search *search)
{
	struct host host = diagnosis->host;

	if (search->compiles && !host.gpus.count)
		VEC_PUSH(diagnosis->report->arena, &host.gpus,
			 (struct gpu){.capability = COMMON_CAPABILITY});
	return host;
}

bool nearest_torch(const struct diagnosis *diagnosis, const struct settings *settings,
		   const struct torch_search *search, struct locked_set *out)
{
	struct arena *arena = diagnosis->report->arena;
	const struct matrix *matrix = diagnosis->report->matrix;
	const struct candidates candidates =
		candidates_near(diagnosis, search, torch_to_stay_near(diagnosis));
	const struct detection described = {.host = host_to_solve_for(diagnosis, search),
					    .state = DETECTED_GPU};
	const struct host_options options = {.cpu = !described.host.gpus.count};
	struct host host;
	const struct problem problem = {
		.scope = SCOPE_STACK,
		.catalog = catalog_new(arena, settings, matrix, diagnosis->host.machine, NULL),
		.host = &host,
		.with_compilers = search->compiles};
	struct map tried = {0};

	if (host_choose(arena, matrix, &described, &options, NULL, &host, IGNORE_ERROR) < 0)
		return false;
	VEC_EACH(candidate, &candidates)
		if (map_add_key(arena, &tried, candidate->version) &&
		    solves(problem, search, candidate->version, out))
			return true;
	return false;
}
