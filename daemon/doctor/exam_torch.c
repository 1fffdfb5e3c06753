/* The installed torch against the GPUs, the driver and glibc, by the resolver's rules. */
#include "compat/rules.h"
#include "doctor/remedy.h"

static void note_driver(struct exam *exam, struct finding *finding, const char *cuda)
{
	const char *highest = driver_highest_cuda(exam->matrix, exam->host);

	exam_note(exam, &finding->evidence, "torch/version.py says CUDA %s", cuda);
	if (highest)
		exam_note(exam, &finding->evidence, "the driver supports CUDA up to %s", highest);
}

static void note_code(struct exam *exam, struct finding *finding, const struct torch_build *build)
{
	const struct strings cubins = capabilities_texts(exam->arena, &build->cubins);
	const struct strings ptx = capabilities_texts(exam->arena, &build->ptx);

	exam_note(exam, &finding->evidence, "its libraries hold code for %s",
		  cubins.count ? strings_in_words(exam->arena, &cubins, "and") : "no GPU");
	if (ptx.count)
		exam_note(exam, &finding->evidence,
			  "they hold PTX for %s, but cuDNN and cuBLAS need code of their own",
			  strings_in_words(exam->arena, &ptx, "and"));
}

static void report_verdict(struct exam *exam, const struct verdict *verdict)
{
	const struct torch_build *build = verdict->build;
	struct finding *finding =
		exam_find(exam, cause_name(verdict->cause), WEIGHT_TORCH, "%s", verdict->reason);

	exam_note(exam, &finding->evidence, "it is in %s", exam->environment->torch->folder);
	if (verdict->cause == CAUSE_DRIVER_TOO_OLD)
		note_driver(exam, finding, build->cuda);
	else if (verdict->cause == CAUSE_GLIBC_TOO_OLD)
		exam_note(exam, &finding->evidence, "its libraries ask for GLIBC_%s",
			  build->glibc_min);
	else if (!verdict->defect || verdict->defect->severity != SEVERITY_FATAL)
		note_code(exam, finding, build);
	remedy_torch(exam, finding);
	exam->torch_cannot_run = true;
}

/* A verdict has one cause, and a new build would meet the same driver. */
static void check_driver(struct exam *exam, const struct verdict *verdict)
{
	const char *cuda = verdict->build->cuda;
	const enum driver_fit fit = driver_fit(exam->matrix, cuda, exam->host);

	if (fit == DRIVER_TOO_OLD && verdict->cause != CAUSE_DRIVER_TOO_OLD) {
		struct finding *finding =
			exam_find(exam, "driver-too-old", WEIGHT_TORCH,
				  "the driver is too old for %s", exam_torch_name(exam));

		note_driver(exam, finding, cuda);
		remedy_torch(exam, finding);
	}
	if (fit == DRIVER_MINOR_COMPAT)
		report_warning(
			exam->reporter, "minor-compatibility",
			"the driver is older than torch's CUDA %s: compiled code runs, and PTX "
			"does not load",
			cuda);
}

void exam_torch(struct exam *exam)
{
	struct torch_build build = exam->environment->torch->build;
	struct verdict verdict;

	if (!build.confidence) {
		report_warning(exam->reporter, "unverified",
			       "torch's libraries were not found, so its GPU code was not read");
		return;
	}
	build.cudnn = exam->cudnn;
	verdict = torch_build_judge(exam->arena, exam->matrix, &build, exam->host);
	if (verdict.cause)
		report_verdict(exam, &verdict);
	else if (verdict.defect)
		report_warning(exam->reporter, "known-defect", "%s", verdict.reason);
	if (build.cuda && exam->host->gpus.count)
		check_driver(exam, &verdict);
}
