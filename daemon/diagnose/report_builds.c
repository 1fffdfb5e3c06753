/* Which of the matrix's builds a report's torch may be. */
#include "compat/rules.h"
#include "diagnose/diagnosis.h"
#include "formats/python/version.h"

static struct torch_builds builds_like(const struct diagnosis *diagnosis, const char *version,
				       const char *cuda)
{
	const struct report *report = diagnosis->report;
	struct torch_builds builds = {0};

	VEC_EACH(build, &report->matrix->torch_builds)
		if (text_equal(build->machine, diagnosis->host.machine) &&
		    version_may_be(version, build->version) && build->cuda &&
		    version_may_be(cuda, build->cuda))
			VEC_PUSH(report->arena, &builds, *build);
	return builds;
}

/* Someone's own build has whatever code they gave it, so the matrix cannot speak for it. */
static bool is_own_build(struct arena *arena, const char *torch)
{
	struct version version;

	return torch && version_parse(arena, torch, &version, IGNORE_ERROR) == 0 &&
	       (version.local || version.stage != VERSION_FINAL);
}

/* A release that the matrix lacks is like the others of its minor, or else as the rules assume. */
static struct torch_builds builds_unknown(const struct diagnosis *diagnosis, const char *torch,
					  const char *cuda)
{
	const struct report *report = diagnosis->report;
	struct torch_builds builds =
		builds_like(diagnosis, version_minor(report->arena, torch), cuda);
	const struct torch_build *assumed =
		cuda ? torch_build_assume(report->arena, report->matrix, torch,
					  diagnosis->host.machine, "pytorch", cuda, NULL)
		     : NULL;

	if (!builds.count && assumed)
		VEC_PUSH(report->arena, &builds, *assumed);
	VEC_EACH(build, &builds)
		build->version = torch;
	return builds;
}

/* A CUDA that is only supposed to be torch's must be one that this release was built for. */
static struct torch_builds possible_builds(const struct diagnosis *diagnosis, const char *cuda,
					   bool is_supposed)
{
	const struct report *report = diagnosis->report;
	const char *torch = report_value(report, "torch");
	struct torch_builds builds = {0};

	if ((!torch && !cuda) || is_own_build(report->arena, torch) || report_has_tegra(report))
		return builds;
	builds = builds_like(diagnosis, torch, cuda);
	if (!builds.count && torch && !(is_supposed && builds_like(diagnosis, torch, NULL).count))
		builds = builds_unknown(diagnosis, torch, cuda);
	VEC_EACH(build, &builds) {
		/* The report's own list may have been cut short, so it only adds. */
		struct capabilities cubins = report_capabilities(report, "torch-archs");

		VEC_EACH(cubin, &build->cubins)
			capabilities_add(report->arena, &cubins, *cubin);
		build->cubins = cubins;
		/* The report's torch may be conda's, which needs less; its loader will say. */
		build->glibc_min = NULL;
	}
	return builds;
}

struct torch_builds diagnosis_possible_builds(const struct diagnosis *diagnosis)
{
	return possible_builds(diagnosis, report_value(diagnosis->report, "torch-cuda"), false);
}

struct torch_builds diagnosis_supposed_builds(const struct diagnosis *diagnosis, const char *cuda)
{
	return cuda && !report_fact(diagnosis->report, "torch-cuda")
		       ? possible_builds(diagnosis, cuda, true)
		       : (struct torch_builds){0};
}
