/* The resolver's rules about compilers, Python and the packages beside torch. */
#include "compat/rules.h"
#include "diagnose/diagnosis.h"
#include "formats/python/specifier.h"
#include "formats/python/version.h"

#define BUILD_ADVICE "'envd build' supplies an nvcc and a g++ that fit this torch and GPU."

/* In a report of a build, a bare "CUDA 11.2" is the toolkit's, unless the driver says the same. */
static const struct fact *toolkit_fact(const struct bug_report *report)
{
	const struct fact *used = fact_find(report, "extension-cuda");
	const struct fact *nvcc = fact_find(report, "nvcc");
	const struct fact *bare = fact_find(report, "cuda");

	if (used || nvcc)
		return used ? used : nvcc;
	return bare && strchr(bare->value, '.') &&
			       !text_equal(bare->value, fact_value(report, "driver-cuda"))
		       ? bare
		       : NULL;
}

static void check_nvcc(struct diagnosis *diagnosis, const struct fact *nvcc)
{
	const struct bug_report *report = diagnosis->report;
	const struct torch_builds *builds = &diagnosis->builds;
	const struct toolkit *toolkit = toolkit_for(report->matrix, nvcc->value);
	const char *cuda = fact_value(report, "torch-cuda");
	bool fits = false, is_same = false;
	struct fault *fault;

	VEC_EACH(build, builds) {
		if (!nvcc_fits(report->matrix, build, nvcc->value))
			continue;
		fits = true;
		is_same = is_same || !nvcc_rank(build, nvcc->value);
	}
	if (is_same && cuda)
		diagnosis_clear(diagnosis, "toolkit-mismatch");
	/* Another minor is harmless if both have one libcudart, which their lowest driver shows. */
	if (!builds->count || is_same ||
	    (fits && toolkit && toolkit_for(report->matrix, builds->items->cuda) &&
	     text_equal(toolkit->lowest_driver,
			toolkit_for(report->matrix, builds->items->cuda)->lowest_driver)))
		return;
	fault = diagnosis_add(
		diagnosis, "toolkit-mismatch", BLAME_IF_SHOWN,
		arena_printf(report->arena, "%s torch torch-cuda", nvcc->name),
		"the toolkit is CUDA %s, but %s", nvcc->value,
		cuda ? arena_printf(report->arena, "torch was built with CUDA %s", cuda)
		     : "no build of this torch has that CUDA");
	/* An nvcc of another minor does compile, so it explains only a failure of the extension. */
	fault->subject =
		fits || text_equal(nvcc->name, "extension-cuda") ? "extension-cuda" : "nvcc";
	fault->finding.advice = BUILD_ADVICE;
}

static void check_targets(struct diagnosis *diagnosis, const struct fact *nvcc)
{
	const struct bug_report *report = diagnosis->report;
	const char *torch = fact_value(report, "torch");
	struct capabilities targets;
	struct error refusal;

	if (torch && toolkit_for(report->matrix, nvcc->value) &&
	    extension_targets(report->arena, report->matrix, torch, nvcc->value, &diagnosis->host,
			      &targets, &refusal) < 0)
		diagnosis_add(diagnosis, "toolkit-arch", BLAME_IF_SHOWN,
			      arena_printf(report->arena, "gpu %s torch", nvcc->name), "%s",
			      refusal.message)
			->finding.advice = BUILD_ADVICE;
}

static void check_gcc(struct diagnosis *diagnosis, const struct fact *nvcc)
{
	const struct bug_report *report = diagnosis->report;
	const char *gcc = fact_value(report, "gcc"), *torch = fact_value(report, "torch");
	/* With no torch named, the oldest sets the fewest limits of its own. */
	const struct torch_build build = {
		.version = torch ? torch : report->matrix->torch_builds.items->version};
	const bool has_limit = nvcc && toolkit_for(report->matrix, nvcc->value);
	const struct gcc_majors majors =
		gcc_choices(report->arena, report->matrix, &build, has_limit ? nvcc->value : NULL);
	const long major = gcc ? strtol(gcc, NULL, 10) : 0;

	if (!gcc || !majors.best_first.count ||
	    (major >= majors.lowest && (major <= majors.highest || !has_limit)))
		return;
	diagnosis_add(diagnosis, "compiler-unsupported", BLAME_IF_SHOWN,
		      arena_printf(report->arena, "gcc %s torch", nvcc ? nvcc->name : ""),
		      "gcc %s is too %s: this torch and toolkit take gcc %d to %d", gcc,
		      major < majors.lowest ? "old" : "new", majors.lowest, majors.highest)
		->finding.advice = BUILD_ADVICE;
}

static void check_python(struct diagnosis *diagnosis, const char *torch)
{
	const struct bug_report *report = diagnosis->report;
	const char *python = fact_value(report, "python");
	struct strings supported = {0};
	struct fault *fault;

	VEC_EACH(build, &report->matrix->torch_builds)
		if (version_may_be(torch, build->version) &&
		    !text_equal(build->origin, "conda-forge"))
			VEC_EACH(each, &build->pythons)
				strings_add_once(report->arena, &supported, *each);
	if (!python || !supported.count)
		return;
	python = version_minor(report->arena, python);
	if (strings_contain(&supported, python)) {
		diagnosis_clear(diagnosis, "python-unsupported");
		return;
	}
	fault = diagnosis_add(diagnosis, "python-unsupported", BLAME_IF_SHOWN, "python torch",
			      "torch %s has no wheel for Python %s, only for %s", torch, python,
			      strings_in_words(report->arena, &supported, "and"));
	fault->finding.advice = "Without --python, envd picks or supplies a Python that fits.";
	fault->remedy.requirements = "torch";
}

/* "0.15" stands for any 0.15.x, so it fits a pin that starts so. */
static bool satisfies(const char *version, const char *specifier)
{
	return version_in(version, specifier) ||
	       version_may_be(version, specifier + strspn(specifier, "=~"));
}

/* The label that the report's torch would have: "cu118" or "cpu"; NULL if unknown. */
static const char *torch_label(const struct bug_report *report)
{
	const struct fact *cuda = fact_find(report, "torch-cuda");

	if (!cuda || cuda->trust == TRUST_IMPLIED)
		return NULL;
	return text_equal(cuda->value, NO_CUDA) ? NO_CUDA
						: cuda_variant(report->arena, cuda->value);
}

static void check_companion(struct diagnosis *diagnosis, const char *torch,
			    const struct fact *package)
{
	const struct bug_report *report = diagnosis->report;
	struct arena *arena = report->arena;
	const char *version = version_without_label(arena, package->value);
	const char *label = strstr(package->value, "+c"), *wanted = torch_label(report);
	const char *facts = arena_printf(arena, "torch torch-cuda %s", package->name);
	const struct companion *pairing = NULL;
	bool fits = false;
	struct fault *fault;

	VEC_EACH(row, &report->matrix->companions) {
		if (!text_equal(row->package, package->name) || !version_may_be(torch, row->torch))
			continue;
		pairing = row;
		fits = fits || satisfies(version, row->specifier);
	}
	if (!pairing || version[strspn(version, "0123456789.")])
		return;
	if (!fits)
		fault = diagnosis_add(diagnosis, "companion-mismatch", BLAME_IF_NO_ERROR, facts,
				      "%s %s is for another torch: torch %s goes with %s%s",
				      package->name, version, pairing->torch, package->name,
				      pairing->specifier);
	else if (pairing->same_build && label && wanted && !text_equal(label + 1, wanted))
		fault = diagnosis_add(diagnosis, "companion-mismatch", BLAME_IF_NO_ERROR, facts,
				      "%s is a %s build, and torch a %s build", package->name,
				      label + 1, wanted);
	else
		return;
	if (!pairing->same_build)
		fault->blame = BLAME_IF_SHOWN;
	/* One that is off by a patch release mostly loads, and says so itself when it does not. */
	else if (!fits && satisfies(version_minor(arena, version), pairing->specifier))
		fault->blame = BLAME_NEVER;
	fault->subject = package->name;
	fault->remedy.requirements = package->name;
}

static void check_bounds(struct diagnosis *diagnosis, const char *torch)
{
	const struct bug_report *report = diagnosis->report;
	struct arena *arena = report->arena;

	VEC_EACH(bound, &report->matrix->bounds) {
		const char *version = fact_value(report, bound->package);
		struct fault *fault;

		if (!version || bound->when != BOUND_ALWAYS ||
		    !range_holds(bound->torch, version_without_label(arena, torch)) ||
		    version_in(version, bound->specifier))
			continue;
		fault = diagnosis_add(diagnosis, "dependency-too-new", BLAME_IF_SHOWN,
				      arena_printf(arena, "torch %s", bound->package),
				      "%s %s does not suit torch %s: %s", bound->package, version,
				      torch, bound->reason);
		fault->subject = bound->package;
		fault->remedy.requirements =
			arena_printf(arena, "%s%s", bound->package, bound->specifier);
	}
}

static void check_glibc(struct diagnosis *diagnosis, const char *torch)
{
	const struct bug_report *report = diagnosis->report;
	const struct host host = {.machine = diagnosis->host.machine,
				  .glibc = diagnosis->host.glibc};

	VEC_EACH(build, &report->matrix->torch_builds) {
		struct verdict verdict;

		if (!text_equal(build->version, torch) || !text_equal(build->origin, "pypi") ||
		    !text_equal(build->machine, host.machine))
			continue;
		verdict = torch_build_judge(report->arena, report->matrix, build, &host);
		if (!verdict.cause)
			return;
		/* It may be conda's build, which needs an older glibc. An error will tell. */
		diagnosis_add(diagnosis, cause_name(verdict.cause), BLAME_IF_SHOWN, "torch glibc",
			      "PyPI's %s", verdict.reason)
			->remedy.requirements = "torch";
	}
}

static void check_extension(struct diagnosis *diagnosis, const char *torch)
{
	const char *built_for = fact_value(diagnosis->report, "extension-torch");

	if (built_for && !text_equal(built_for, version_minor(diagnosis->report->arena, torch)))
		diagnosis_add(diagnosis, "extension-abi", BLAME_IF_SHOWN, "torch extension-torch",
			      "the extension's wheel is for torch %s, not for %s", built_for, torch)
			->finding.advice =
			"Take the wheel for this torch, or build one with 'envd build'.";
}

static void check_user_site(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;

	if (report->mixes_user_site)
		diagnosis_add(diagnosis, "library-shadowed", BLAME_IF_SHOWN, "",
			      "torch loads from ~/.local, and other packages from an environment")
			->finding.advice =
			"Uninstall the one in ~/.local, or set PYTHONNOUSERSITE=1.";
}

void diagnosis_check_software(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const struct fact *nvcc = toolkit_fact(report);
	const char *torch = fact_value(report, "torch");

	if (nvcc) {
		check_nvcc(diagnosis, nvcc);
		check_targets(diagnosis, nvcc);
	}
	/* People try `nvcc -V` whatever their trouble, and torch itself runs without it. */
	if (fact_find(report, "nvcc-missing"))
		diagnosis_add(diagnosis, "toolkit-missing", BLAME_IF_NO_ERROR, "nvcc-missing",
			      "there is no nvcc on PATH; torch's packages hold only the runtime")
			->finding.advice = BUILD_ADVICE;
	check_gcc(diagnosis, nvcc);
	check_user_site(diagnosis);
	if (!torch)
		return;
	check_python(diagnosis, torch);
	check_glibc(diagnosis, torch);
	check_extension(diagnosis, torch);
	VEC_EACH(fact, &report->facts)
		check_companion(diagnosis, torch, fact);
	check_bounds(diagnosis, torch);
}
