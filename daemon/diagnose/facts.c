/* The facts of a report: what each is called, and which of several values counts. */
#include "compat/host.h"
#include "diagnose/bug_report.h"
#include "formats/web/url.h"

#define ASK_TORCH "python -m torch.utils.collect_env"

enum {
	MOST_CONFLICTS = 8
};

static const struct kind {
	const char *name, *title, *command;
} kinds[] = {
	{"gpu", "the GPU", "nvidia-smi"},
	{"driver", "the driver", "nvidia-smi"},
	{"driver-cuda", "the driver's CUDA", "nvidia-smi"},
	{"nvcc", "nvcc's CUDA", "nvcc -V"},
	{"nvcc-missing", "nvcc", NULL},
	{"torch", "torch", ASK_TORCH},
	{"torch-cuda", "torch's CUDA", ASK_TORCH},
	{"torch-archs", "torch's GPUs",
	 "python -c 'import torch; print(torch.cuda.get_arch_list())'"},
	{"cuda", "an unspecified CUDA", ASK_TORCH},
	{"cuda-package", "a package's CUDA", ASK_TORCH},
	{"cuda-available", "torch sees a GPU", ASK_TORCH},
	{"cudnn", "cuDNN", ASK_TORCH},
	{"extension-cuda", "the extension's CUDA", NULL},
	{"extension-torch", "the extension's torch", NULL},
	{"extension-archs", "the extension's GPUs", NULL},
	{"gpu-is-newer", "whether the GPU is newer than torch's CUDA", NULL},
	{"project-torch", "the project's torch", NULL},
	{"gpu-variant", "the package's variant", NULL},
	{"python", "Python", "python -V"},
	{"gcc", "gcc", "g++ --version"},
	{"glibc", "glibc", "ldd --version"},
	{"machine", "the machine", "uname -m"},
};

static const struct kind *kind_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}

const char *fact_title(const char *name)
{
	const struct kind *kind = kind_of(name);

	return kind ? kind->title : name;
}

bool fact_is_package(const char *name)
{
	return !kind_of(name);
}

const char *fact_command(const char *name)
{
	const struct kind *kind = kind_of(name);

	return kind ? kind->command : "python -m pip list";
}

static struct fact *named(const struct facts *facts, const char *name)
{
	VEC_EACH(fact, facts)
		if (text_equal(fact->name, name))
			return fact;
	return NULL;
}

const struct fact *fact_find(const struct bug_report *report, const char *name)
{
	return named(&report->facts, name);
}

bool fact_is_disputed(const struct bug_report *report, const char *name)
{
	const struct fact *conflict = named(&report->conflicts, name);

	return conflict && fact_find(report, name) &&
	       fact_find(report, name)->trust == conflict->trust;
}

const char *fact_value(const struct bug_report *report, const char *name)
{
	const struct fact *fact = fact_find(report, name);

	return fact ? fact->value : NULL;
}

struct capabilities fact_capabilities(const struct bug_report *report, const char *name)
{
	const char *value = fact_value(report, name);

	return capabilities_parse(report->arena,
				  strings_split(report->arena, value ? value : "", " "));
}

static struct fact new_fact(struct bug_report *report, const char *name, const char *value,
			    enum trust trust, const struct hit *hit)
{
	return (struct fact){name,
			     value,
			     trust,
			     hit ? hit->line : 0,
			     hit ? text_without_credentials(report->arena, hit_quote(report, hit))
				 : NULL,
			     hit ? "report" : "option"};
}

/* As "1.7.1" does "1.7". */
static bool refines(const char *longer, const char *shorter)
{
	return text_starts(longer, shorter) && longer[strlen(shorter)] &&
	       strchr(".+", longer[strlen(shorter)]);
}

bool version_may_be(const char *said, const char *actual)
{
	return !said || text_equal(said, actual) || refines(actual, said);
}

const char *pypi_cuda(const struct bug_report *report)
{
	const char *torch = fact_value(report, "torch");

	VEC_EACH(build, &report->matrix->torch_builds)
		if (torch && version_may_be(torch, build->version) &&
		    text_equal(build->origin, "pypi") && text_equal(build->machine, "x86_64"))
			return build->cuda;
	return NULL;
}

void fact_add(struct bug_report *report, const char *name, const char *value, enum trust trust,
	      const struct hit *hit)
{
	struct fact *known = named(&report->facts, name);

	if (!known) {
		VEC_PUSH(report->arena, &report->facts, new_fact(report, name, value, trust, hit));
	} else if (version_may_be(value, known->value)) {
		known->trust = trust > known->trust ? trust : known->trust;
	} else if (trust > known->trust || refines(value, known->value)) {
		*known = new_fact(report, name, value, trust > known->trust ? trust : known->trust,
				  hit);
	} else if (trust == known->trust && trust > TRUST_IMPLIED &&
		   report->conflicts.count < MOST_CONFLICTS && !named(&report->conflicts, name)) {
		VEC_PUSH(report->arena, &report->conflicts,
			 new_fact(report, name, value, trust, hit));
	}
}

void fact_add_gpu(struct bug_report *report, const struct gpu *gpu, const struct hit *hit)
{
	struct arena *arena = report->arena;
	const char *sm = capability_sm(arena, gpu->capability);

	VEC_EACH(known, &report->gpus)
		if (known->capability == gpu->capability)
			return;
	VEC_PUSH(arena, &report->gpus, *gpu);
	VEC_PUSH(
		arena, &report->facts,
		new_fact(report, "gpu",
			 gpu->name ? arena_printf(arena, "%s (%s)", gpu_label(arena, gpu), sm) : sm,
			 TRUST_LISTED, hit));
}
