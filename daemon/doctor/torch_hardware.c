/* The installed torch against the GPUs, the driver and glibc, by the resolver's rules. */
#include "compat/rules.h"
#include "doctor/doctor.h"

static void note_driver(struct doctor *doctor, struct finding *finding, const char *cuda)
{
	const char *highest = driver_highest_cuda(doctor->matrix, doctor->host);

	add_evidence(doctor, &finding->evidence, "torch/version.py says CUDA %s", cuda);
	if (highest)
		add_evidence(doctor, &finding->evidence, "the driver supports CUDA up to %s",
			     highest);
}

static void note_code(struct doctor *doctor, struct finding *finding,
		      const struct torch_build *build)
{
	const struct strings cubins = capabilities_texts(doctor->arena, &build->cubins);
	const struct strings ptx = capabilities_texts(doctor->arena, &build->ptx);

	add_evidence(doctor, &finding->evidence, "its libraries hold code for %s",
		     cubins.count ? strings_in_words(doctor->arena, &cubins, "and") : "no GPU");
	if (ptx.count)
		add_evidence(doctor, &finding->evidence,
			     "they hold PTX for %s, but cuDNN and cuBLAS need code of their own",
			     strings_in_words(doctor->arena, &ptx, "and"));
}

static void report_verdict(struct doctor *doctor, const struct verdict *verdict)
{
	const struct torch_build *build = verdict->build;
	struct finding *finding = add_finding(doctor, cause_name(verdict->cause), WEIGHT_TORCH,
					      "%s", verdict->reason);

	add_evidence(doctor, &finding->evidence, "it is in %s", doctor->environment->torch->folder);
	if (verdict->cause == CAUSE_DRIVER_TOO_OLD)
		note_driver(doctor, finding, build->cuda);
	else if (verdict->cause == CAUSE_GLIBC_TOO_OLD)
		add_evidence(doctor, &finding->evidence, "its libraries ask for GLIBC_%s",
			     build->glibc_min);
	else if (!verdict->defect || verdict->defect->severity != SEVERITY_FATAL)
		note_code(doctor, finding, build);
	fix_torch(doctor, finding);
	doctor->torch_cannot_run = true;
}

/* A verdict names only one cause, so an old driver is checked for separately. */
static void check_driver(struct doctor *doctor, const struct verdict *verdict)
{
	const char *cuda = verdict->build->cuda;
	const enum driver_fit fit = driver_fit(doctor->matrix, cuda, doctor->host);

	if (fit == DRIVER_TOO_OLD && verdict->cause != CAUSE_DRIVER_TOO_OLD) {
		struct finding *finding =
			add_finding(doctor, "driver-too-old", WEIGHT_TORCH,
				    "the driver is too old for %s", torch_title(doctor));

		note_driver(doctor, finding, cuda);
		fix_torch(doctor, finding);
	}
	if (fit == DRIVER_MINOR_COMPAT)
		report_warning(
			doctor->reporter, "minor-compatibility",
			"the driver is older than torch's CUDA %s: compiled code runs, and PTX "
			"does not load",
			cuda);
}

void check_torch_hardware(struct doctor *doctor)
{
	struct torch_build build = doctor->environment->torch->build;
	struct verdict verdict;

	if (!build.confidence) {
		report_warning(doctor->reporter, "unverified",
			       "torch's libraries were not found, so its GPU code was not read");
		return;
	}
	build.cudnn = doctor->cudnn;
	verdict = torch_build_judge(doctor->arena, doctor->matrix, &build, doctor->host);
	if (verdict.cause)
		report_verdict(doctor, &verdict);
	else if (verdict.defect)
		report_warning(doctor->reporter, "known-defect", "%s", verdict.reason);
	if (build.cuda && doctor->host->gpus.count)
		check_driver(doctor, &verdict);
}
