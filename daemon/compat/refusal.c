/*
 * Says why no build that the request allows can run. It speaks of the builds that came nearest to
 * running, because advice to upgrade a driver is of use only if nothing else stands in the way.
 */
#include "base/map.h"
#include "compat/dotted.h"
#include "compat/host.h"
#include "compat/rules.h"
#include "formats/python/version.h"

enum {
	MOST_CUDAS_LISTED = 4
};

struct verdicts VEC(struct verdict);

struct refusal {
	struct arena *arena;
	const struct matrix *matrix;
	const struct host *host;
	const char *name;        /* of the GPU package */
	struct verdicts nearest; /* they share one cause */
	bool some_lack_code;
	bool several;     /* versions, among the nearest */
	const char *were; /* "torch 1.1.0 was" */
	struct buffer text;
};

const char *versions_in_words(struct arena *arena, struct strings *versions, size_t most_listed,
			      const char *conjunction)
{
	VEC_SORT(versions, versions_oldest_first);
	if (versions->count <= most_listed)
		return strings_in_words(arena, versions, conjunction);
	return arena_printf(arena, "%s to %s", versions->items[0],
			    versions->items[versions->count - 1]);
}

static struct strings nearest_cudas(const struct refusal *refusal)
{
	struct strings cudas = {0};

	VEC_EACH(verdict, &refusal->nearest)
		strings_add_once(refusal->arena, &cudas, verdict->build->cuda);
	VEC_SORT(&cudas, versions_oldest_first);
	return cudas;
}

static void explain_cpu_build(struct refusal *refusal)
{
	buffer_printf(&refusal->text,
		      "\n%s built for the CPU alone, and would leave the %s unused.", refusal->were,
		      gpu_label(refusal->arena, refusal->nearest.items->gpu));
}

/*
 * The GPU code in the builds for one CUDA version, or for all if that is NULL: just enough of it to
 * show why they fail.
 */
static const char *describe_cubins(const struct refusal *refusal, const char *cuda)
{
	struct arena *arena = refusal->arena;
	struct capabilities cubins = {0}, failing = {0};
	struct strings names = {0};

	VEC_EACH(verdict, &refusal->nearest) {
		if (cuda && !text_equal(cuda, verdict->build->cuda))
			continue;
		capabilities_add(arena, &failing, verdict->gpu->capability);
		VEC_EACH(cubin, &verdict->build->cubins)
			capabilities_add(arena, &cubins, *cubin);
	}
	if (!cubins.count || !failing.count)
		return "no GPU";
	if (failing.items[0] > cubins.items[cubins.count - 1])
		return arena_printf(arena, "up to sm_%d", cubins.items[cubins.count - 1]);
	if (failing.items[failing.count - 1] < cubins.items[0])
		return arena_printf(arena, "from sm_%d", cubins.items[0]);
	VEC_EACH(cubin, &cubins)
		VEC_PUSH(arena, &names, capability_sm(arena, *cubin));
	return strings_join(arena, &names, ", ");
}

static const char *describe_builds(const struct refusal *refusal)
{
	struct arena *arena = refusal->arena;
	struct strings cudas = nearest_cudas(refusal), parts = {0};

	if (cudas.count > MOST_CUDAS_LISTED)
		return arena_printf(arena, "%s (%s)",
				    versions_in_words(arena, &cudas, MOST_CUDAS_LISTED, "and"),
				    describe_cubins(refusal, NULL));
	VEC_EACH(cuda, &cudas)
		VEC_PUSH(arena, &parts,
			 arena_printf(arena, "%s (%s)", *cuda, describe_cubins(refusal, *cuda)));
	return strings_in_words(arena, &parts, "and");
}

static bool has_usable_ptx(const struct verdict *verdict)
{
	VEC_EACH(ptx, &verdict->build->ptx)
		if (ptx_runs_on(*ptx, 0, verdict->gpu->capability))
			return true;
	return false;
}

/* It speaks only of the builds that have PTX, and of their cuDNN only if that stops them all. */
static void explain_ptx(struct refusal *refusal)
{
	struct strings cudnns = {0};
	size_t with_ptx = 0, stopped = 0;

	VEC_EACH(verdict, &refusal->nearest) {
		const struct torch_build *build = verdict->build;

		if (!has_usable_ptx(verdict))
			continue;
		with_ptx++;
		if (build->cudnn && cudnn_fit(refusal->matrix, build->cudnn, build->cuda,
					      verdict->gpu->capability) != CUDNN_FITS) {
			strings_add_once(
				refusal->arena, &cudnns,
				arena_printf(refusal->arena, "%ld", dotted_major(build->cudnn)));
			stopped++;
		}
	}
	if (!with_ptx)
		return;
	const bool several = refusal->several || with_ptx < refusal->nearest.count;

	strings_sort(&cudnns);
	buffer_printf(&refusal->text, "\n%s does not help: ",
		      with_ptx < refusal->nearest.count ? "The PTX in some builds"
		      : several                         ? "Their PTX"
							: "Its PTX");
	if (stopped == with_ptx)
		buffer_printf(&refusal->text, "the cuDNN %s inside %s has no code for this GPU.",
			      strings_in_words(refusal->arena, &cudnns, "or"),
			      several ? "them" : "it");
	else
		buffer_puts(&refusal->text,
			    "compiling it for a newer generation of GPU is very slow, "
			    "and CUDA's libraries may still fail there.");
}

static bool is_concerned(const struct refusal *refusal, const struct gpu *gpu)
{
	VEC_EACH(verdict, &refusal->nearest)
		if (verdict->gpu == gpu)
			return true;
	return false;
}

/* Starts a line with "The RTX A5000 is sm_86. " */
static void introduce_gpus(struct refusal *refusal)
{
	buffer_puts(&refusal->text, "\n");
	VEC_EACH(gpu, &refusal->host->gpus)
		if (is_concerned(refusal, gpu))
			buffer_printf(&refusal->text, "The %s is sm_%d. ",
				      gpu->name ? gpu_label(refusal->arena, gpu) : "GPU",
				      gpu->capability);
}

static void explain_arch(struct refusal *refusal)
{
	introduce_gpus(refusal);
	buffer_printf(&refusal->text, "%s built for CUDA %s.", refusal->were,
		      describe_builds(refusal));
	explain_ptx(refusal);
}

static void explain_cudnn(struct refusal *refusal)
{
	struct strings cudnns = {0};

	VEC_EACH(verdict, &refusal->nearest)
		strings_add_once(refusal->arena, &cudnns, verdict->build->cudnn);
	introduce_gpus(refusal);
	buffer_printf(&refusal->text, "%s built with cuDNN %s, which has no code for this GPU.",
		      refusal->were, versions_in_words(refusal->arena, &cudnns, 2, "and"));
}

static void explain_defect(struct refusal *refusal)
{
	struct map told = {0};

	VEC_EACH(verdict, &refusal->nearest)
		if (map_add_key(refusal->arena, &told, verdict->defect->text))
			buffer_printf(&refusal->text, "\n%s.", verdict->reason);
}

static const char *highest_runnable_cuda(const struct refusal *refusal)
{
	const char *cuda = NULL;

	VEC_EACH(toolkit, &refusal->matrix->toolkits)
		if (driver_fit(refusal->matrix, toolkit->cuda, refusal->host) != DRIVER_TOO_OLD)
			cuda = toolkit->cuda;
	return cuda;
}

static void explain_driver(struct refusal *refusal)
{
	struct strings cudas = nearest_cudas(refusal);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): there is always a nearest build
	const char *oldest = cudas.items[0];
	const char *runnable = highest_runnable_cuda(refusal), *driver = refusal->host->driver;
	const char *minimum =
		minimum_driver(refusal->arena, refusal->matrix, oldest, refusal->host);

	buffer_printf(&refusal->text, "\n%s %s ", driver ? "Driver" : "The",
		      driver ? driver : "driver");
	if (runnable)
		buffer_printf(&refusal->text, "runs CUDA up to %s. ", runnable);
	else
		buffer_puts(&refusal->text, "is older than any that envd knows. ");
	buffer_printf(&refusal->text, "%s built for CUDA %s.", refusal->were,
		      versions_in_words(refusal->arena, &cudas, MOST_CUDAS_LISTED, "and"));
	if (minimum)
		buffer_printf(&refusal->text, "\nDriver %s or later would run CUDA %s.", minimum,
			      oldest);
}

static void explain_glibc(struct refusal *refusal)
{
	const char *lowest = refusal->nearest.items->build->glibc_min;

	VEC_EACH(verdict, &refusal->nearest)
		lowest = version_older(lowest, verdict->build->glibc_min);
	buffer_printf(&refusal->text, "\nThe system has glibc %s. %s built for glibc %s or later.",
		      refusal->host->glibc, refusal->were, lowest);
}

/*
 * The causes, from the one that leaves a build farthest from running to the one that leaves it
 * nearest.
 */
static const struct stage {
	enum cause cause;
	void (*explain)(struct refusal *refusal);
} stages[] = {
	{CAUSE_CPU_BUILD, explain_cpu_build},   {CAUSE_ARCH_UNSUPPORTED, explain_arch},
	{CAUSE_CUDNN_MISMATCH, explain_cudnn},  {CAUSE_KNOWN_DEFECT, explain_defect},
	{CAUSE_DRIVER_TOO_OLD, explain_driver}, {CAUSE_GLIBC_TOO_OLD, explain_glibc},
};

/* Fills in the nearest verdicts. NULL if every build runs. */
static const struct stage *judge_all(struct refusal *refusal, const struct torch_builds *builds)
{
	struct verdicts all = {0};

	VEC_EACH(build, builds)
		VEC_PUSH(refusal->arena, &all,
			 torch_build_judge(refusal->arena, refusal->matrix, build, refusal->host));
	VEC_EACH(verdict, &all)
		refusal->some_lack_code |= verdict->cause == CAUSE_ARCH_UNSUPPORTED;
	for (size_t i = COUNT_OF(stages); i-- > 0;) {
		const struct stage *stage = &stages[i];

		VEC_EACH(verdict, &all)
			if (verdict->cause == stage->cause)
				VEC_PUSH(refusal->arena, &refusal->nearest, *verdict);
		if (refusal->nearest.count)
			return stage;
	}
	return NULL;
}

static void name_nearest(struct refusal *refusal)
{
	struct strings versions = {0};

	VEC_EACH(verdict, &refusal->nearest)
		strings_add_once(refusal->arena, &versions, verdict->build->version);
	refusal->several = versions.count > 1;
	refusal->were = arena_printf(refusal->arena, "%s %s %s", refusal->name,
				     versions_in_words(refusal->arena, &versions, 2, "and"),
				     refusal->several ? "were" : "was");
}

static const char *name_all(struct arena *arena, const char *name, const char *subject,
			    const struct torch_builds *builds)
{
	struct strings versions = {0};

	VEC_EACH(build, builds)
		strings_add_once(arena, &versions, build->version);
	if (subject && (versions.count != 1 || strchr(subject, '+')))
		return subject;
	return arena_printf(arena, "%s %s", name, versions_in_words(arena, &versions, 2, "and"));
}

int refusal_explain(struct arena *arena, const struct matrix *matrix, const char *subject,
		    const struct torch_builds *builds, const struct host *host, struct error *err)
{
	struct refusal refusal = {.arena = arena,
				  .matrix = matrix,
				  .host = host,
				  .name = matrix_package_of(matrix, builds->items)->name,
				  .text = {.arena = arena}};
	const struct stage *stage = judge_all(&refusal, builds);

	if (!stage)
		return error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND,
				 "no build of %s is on offer for this machine",
				 subject ? subject : refusal.name);
	name_nearest(&refusal);
	stage->explain(&refusal);
	if (refusal.some_lack_code && stage->explain != explain_arch)
		buffer_printf(&refusal.text, "\nThe other builds have no code for %s.",
			      host->gpus.count > 1 ? "one of the GPUs" : "this GPU");
	return error_set(err, STATUS_PROBLEM, stage->cause, "%s cannot %s this machine%s",
			 name_all(arena, refusal.name, subject, builds),
			 stage->explain == explain_cpu_build ? "use the GPU of" : "run on",
			 buffer_text(&refusal.text));
}
