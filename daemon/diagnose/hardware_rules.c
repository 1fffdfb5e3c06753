/* The resolver's rules about torch, GPUs and drivers, applied to what a report says. */
#include "compat/choose.h"
#include "compat/host.h"
#include "compat/rules.h"
#include "diagnose/diagnosis.h"
#include "formats/python/version.h"

#define STACK_FACTS "gpu torch torch-cuda"

static struct torch_builds builds_like(const struct diagnosis *diagnosis, const char *version,
				       const char *cuda)
{
	const struct bug_report *report = diagnosis->report;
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
	const struct bug_report *report = diagnosis->report;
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

/*
 * The CUDA builds that the report's torch may be; none if the matrix cannot speak for it. A CUDA
 * that is only supposed to be torch's must be one that this release was built for.
 */
static struct torch_builds possible_builds(const struct diagnosis *diagnosis, const char *cuda,
					   bool is_supposed)
{
	const struct bug_report *report = diagnosis->report;
	const char *torch = fact_value(report, "torch");
	struct torch_builds builds = {0};

	if ((!torch && !cuda) || is_own_build(report->arena, torch) || has_tegra(report))
		return builds;
	builds = builds_like(diagnosis, torch, cuda);
	if (!builds.count && torch && !(is_supposed && builds_like(diagnosis, torch, NULL).count))
		builds = builds_unknown(diagnosis, torch, cuda);
	VEC_EACH(build, &builds) {
		/* The report's own list may have been cut short, so it only adds. */
		struct capabilities cubins = fact_capabilities(report, "torch-archs");

		VEC_EACH(cubin, &build->cubins)
			capabilities_add(report->arena, &cubins, *cubin);
		build->cubins = cubins;
		/* glibc is checked apart, since conda's builds need an older one. */
		build->glibc_min = NULL;
	}
	return builds;
}

/* The builds with this CUDA, where the report does not say which torch has. `cuda` may be NULL. */
static struct torch_builds supposed_builds(const struct diagnosis *diagnosis, const char *cuda)
{
	return cuda && !fact_find(diagnosis->report, "torch-cuda")
		       ? possible_builds(diagnosis, cuda, true)
		       : (struct torch_builds){0};
}
/* The verdict that all the builds share. It has no build if they differ, or there are none. */
static struct verdict shared_verdict(const struct diagnosis *diagnosis,
				     const struct torch_builds *builds, const struct host *host)
{
	const struct bug_report *report = diagnosis->report;
	struct verdict shared = {0};

	VEC_EACH(build, builds) {
		const struct verdict verdict =
			torch_build_judge(report->arena, report->matrix, build, host);

		if (shared.build && shared.cause != verdict.cause)
			return (struct verdict){0};
		if (!shared.build)
			shared = verdict;
	}
	return shared;
}

/* A verdict's own words name a release of torch, which a report may not give. */
static const char *reason_of(const struct diagnosis *diagnosis, const struct verdict *verdict)
{
	const struct bug_report *report = diagnosis->report;

	if (fact_find(report, "torch") || !verdict->gpu)
		return verdict->reason;
	return arena_printf(report->arena, "%s for CUDA %s does not run on the %s, which is sm_%d",
			    report->mentions_torch ? "a torch" : "a framework that was built",
			    verdict->build->cuda, gpu_label(report->arena, verdict->gpu),
			    verdict->gpu->capability);
}

static void add_verdict(struct diagnosis *diagnosis, const struct verdict *verdict,
			enum blame blame, const char *facts, const char *remark)
{
	/* Libraries that fail on a GPU do not support it, whatever cubins torch itself has. */
	const bool fails_on_gpu = verdict->gpu && verdict->cause == CAUSE_KNOWN_DEFECT;
	struct fault *fault = diagnosis_add(
		diagnosis, fails_on_gpu ? "arch-unsupported" : cause_name(verdict->cause), blame,
		facts, "%s%s", reason_of(diagnosis, verdict), remark);

	fault->remedy.requirements = "torch";
	fault->remedy.depends_on_gpu = true;
}

/* Where only some possible builds run, judges the one for the report's CUDA, and PyPI's. */
static void check_likely_builds(struct diagnosis *diagnosis, const struct host *host)
{
	const struct bug_report *report = diagnosis->report;
	const struct torch_builds named = supposed_builds(diagnosis, fact_value(report, "cuda"));
	const struct torch_builds usual = supposed_builds(diagnosis, pypi_cuda(report));
	const struct verdict on_named = shared_verdict(diagnosis, &named, host);
	const struct verdict on_usual = shared_verdict(diagnosis, &usual, host);

	if (on_named.cause)
		add_verdict(diagnosis, &on_named, BLAME_IF_SHOWN, STACK_FACTS " cuda",
			    "\nThat is the build for the CUDA which the report names.");
	else if (on_usual.cause)
		add_verdict(diagnosis, &on_usual, BLAME_NEVER, STACK_FACTS,
			    "\nThat is PyPI's build; the report does not say which it has.");
	else if (on_usual.build)
		strings_add_once(report->arena, &diagnosis->doubted, "arch-unsupported");
}

/* Checks a list of cubins that the report itself gives: torch's, with a fix, or an extension's. */
static void check_cubins(struct diagnosis *diagnosis, const char *name, const char *code,
			 const char *requirements)
{
	const struct bug_report *report = diagnosis->report;
	const struct capabilities cubins = fact_capabilities(report, name);

	if (!cubins.count || !report->gpus.count)
		return;
	VEC_EACH(gpu, &report->gpus) {
		if (any_cubin_runs_on(report->matrix, &cubins, NULL, gpu->capability))
			continue;
		diagnosis_add(diagnosis, code, BLAME_IF_SHOWN,
			      arena_printf(report->arena, "gpu %s", name),
			      "%s has no code for the %s, which is sm_%d",
			      requirements ? "torch" : "the extension",
			      gpu_label(report->arena, gpu), gpu->capability)
			->remedy.requirements = requirements;
		return;
	}
	diagnosis_clear(diagnosis, code);
}

/* Code for an earlier GPU of its family runs, but some of CUDA's own libraries refuse it. */
static void check_gpus_are_known(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *cuda = fact_value(report, "torch-cuda");

	VEC_EACH(gpu, &report->gpus) {
		struct fault *fault;

		if (!cuda || !toolkit_for(report->matrix, cuda) ||
		    toolkit_knows(report->matrix, cuda, gpu->capability))
			continue;
		fault = diagnosis_add(diagnosis, "arch-unsupported", BLAME_IF_SHOWN, STACK_FACTS,
				      "torch's CUDA %s is older than the %s, so cuFFT and run-time "
				      "compiling can fail",
				      cuda, gpu_label(report->arena, gpu));
		fault->subject = "gpu-is-newer";
		fault->remedy.requirements = "torch";
		fault->finding.advice = "Take a torch for a later CUDA.";
	}
}

static void check_gpus(struct diagnosis *diagnosis)
{
	const struct torch_builds *builds = &diagnosis->builds;
	const struct gpus *gpus = &diagnosis->host.gpus;
	const struct host all = {.machine = diagnosis->host.machine, .gpus = *gpus};
	const struct verdict verdict = shared_verdict(diagnosis, builds, &all);
	const bool is_exact =
		fact_find(diagnosis->report, "torch") && fact_find(diagnosis->report, "torch-cuda");
	enum blame blame = fact_is_disputed(diagnosis->report, "torch") ||
					   fact_is_disputed(diagnosis->report, "torch-cuda")
				   ? BLAME_IF_SHOWN
				   : BLAME_BY_DEFAULT;

	/* Of several cards, the one that fails may only drive the screen. */
	VEC_EACH(gpu, gpus) {
		const struct host one = {.machine = all.machine, .gpus = {gpu, 1, 1}};

		if (!shared_verdict(diagnosis, builds, &one).cause)
			blame = BLAME_IF_SHOWN;
	}
	if (verdict.cause)
		add_verdict(diagnosis, &verdict, blame, STACK_FACTS " torch-archs",
			    is_exact ? "" : "\nSo it is with every build that fits the report.");
	else if (verdict.build)
		diagnosis_clear(diagnosis, "arch-unsupported");
	else if (fact_find(diagnosis->report, "torch-archs"))
		check_cubins(diagnosis, "torch-archs", "arch-unsupported", "torch");
	else
		check_likely_builds(diagnosis, &all);
	if (verdict.build && !verdict.cause)
		check_gpus_are_known(diagnosis);
}

static struct fault *blame_driver(struct diagnosis *diagnosis, const char *cuda, enum blame blame,
				  const char *remark)
{
	const struct bug_report *report = diagnosis->report;
	const char *minimum = minimum_driver(report->arena, report->matrix, cuda, &diagnosis->host);
	struct fault *fault = diagnosis_add(diagnosis, "driver-too-old", blame,
					    "driver driver-cuda torch torch-cuda",
					    "the driver is too old for CUDA %s, %s", cuda, remark);

	if (minimum)
		fault->finding.advice = arena_printf(
			report->arena, "Install driver %s or later, or a torch for an older CUDA.",
			minimum);
	fault->remedy.requirements = "torch";
	fault->remedy.depends_on_gpu = true;
	return fault;
}

static bool is_too_new_for_driver(const struct diagnosis *diagnosis, const char *cuda)
{
	return cuda &&
	       driver_fit(diagnosis->report->matrix, cuda, &diagnosis->host) == DRIVER_TOO_OLD;
}

static void check_driver(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *oldest = fact_value(report, "torch-cuda"), *newest = oldest;
	const char *named = fact_value(report, "cuda"), *usual = pypi_cuda(report);

	/* A container may bring a newer user-mode driver than the one that the report shows. */
	if (fact_find(report, "cuda-available")) {
		diagnosis_clear(diagnosis, "driver-too-old");
		return;
	}
	if (!diagnosis->host.driver && !diagnosis->host.driver_cuda)
		return;
	VEC_EACH(build, &diagnosis->builds) {
		oldest = version_older(oldest, build->cuda);
		newest = version_newer(newest, build->cuda);
	}
	if (is_too_new_for_driver(diagnosis, oldest))
		blame_driver(diagnosis, oldest, BLAME_BY_DEFAULT,
			     text_equal(oldest, newest)
				     ? "which torch was built with"
				     : "the oldest that this torch was built with");
	else if (newest && !is_too_new_for_driver(diagnosis, newest))
		diagnosis_clear(diagnosis, "driver-too-old");
	else if (supposed_builds(diagnosis, named).count && is_too_new_for_driver(diagnosis, named))
		blame_driver(diagnosis, named, BLAME_IF_SHOWN, "which the report names")->subject =
			"driver";
	else if (is_too_new_for_driver(diagnosis, usual))
		blame_driver(
			diagnosis, usual, BLAME_IF_SHOWN,
			"which PyPI's build of this torch has; the report names no other build")
			->subject = "driver";
}

static void check_driver_knows_gpus(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const struct detection described = {.host = diagnosis->host, .state = DETECTED_GPU};
	struct error refusal = {0};
	struct host chosen;

	if (report->gpus.count &&
	    host_choose(report->arena, report->matrix, &described, &(struct host_options){0}, NULL,
			&chosen, &refusal) < 0 &&
	    refusal.status == STATUS_PROBLEM)
		diagnosis_add(diagnosis, cause_name(refusal.cause), BLAME_IF_SHOWN,
			      "gpu driver driver-cuda", "%s", refusal.message);
}

static void check_cudnn(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *cudnn = fact_value(report, "cudnn"), *cuda = fact_value(report, "torch-cuda");

	VEC_EACH(gpu, &report->gpus)
		if (cudnn && cuda &&
		    cudnn_fit(report->matrix, cudnn, cuda, gpu->capability) == CUDNN_GPU_TOO_OLD)
			diagnosis_add(diagnosis, "cudnn-mismatch", BLAME_IF_SHOWN, "gpu cudnn",
				      "cuDNN %s has no code for the %s", cudnn,
				      gpu_label(report->arena, gpu));
}

static void blame_cpu_build(struct diagnosis *diagnosis)
{
	const struct host *host = &diagnosis->host;
	const bool has_gpu = host->gpus.count || host->driver || host->driver_cuda;
	struct fault *fault = diagnosis_add(
		diagnosis, "cpu-build",
		has_gpu && !fact_find(diagnosis->report, "cuda-available") ? BLAME_BY_DEFAULT
									   : BLAME_IF_SHOWN,
		STACK_FACTS, "this build of torch has no CUDA, so it cannot use a GPU");

	fault->remedy.requirements = "torch";
	fault->remedy.depends_on_gpu = true;
}

void diagnosis_check_hardware(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *cuda = fact_value(report, "torch-cuda");

	if (report->wants_cpu)
		return;
	/* vLLM runs on torch. Beside the others, a torch that is merely installed is not at fault.
	 */
	if (report->gpu_package && !report->mentions_torch) {
		check_driver_knows_gpus(diagnosis);
		return;
	}
	if (text_equal(cuda, NO_CUDA)) {
		blame_cpu_build(diagnosis);
		return;
	}
	if (cuda)
		diagnosis_clear(diagnosis, "cpu-build");
	if (report->torch_works)
		strings_add_once(report->arena, &diagnosis->doubted, "arch-unsupported");
	diagnosis->builds = possible_builds(diagnosis, cuda, false);
	if (report->gpus.count)
		check_gpus(diagnosis);
	check_cubins(diagnosis, "extension-archs", "extension-arch", NULL);
	check_driver(diagnosis);
	check_driver_knows_gpus(diagnosis);
	check_cudnn(diagnosis);
}
