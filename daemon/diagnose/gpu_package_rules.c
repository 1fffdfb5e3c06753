/* The resolver's rules about CuPy, JAX and the other packages of gpu_wheels, applied to a report.
 */
#include "compat/rules_wheel.h"
#include "diagnose/diagnosis.h"
#include "formats/python/version.h"

static const char *version_of_package(const struct bug_report *report)
{
	const char *version = fact_value(report, report->gpu_package);

	return version ? version_without_label(report->arena, version) : NULL;
}

/* The rules for wheels pass over the driver of a host with no GPU, and a report may give only that.
 */
static struct wheel_verdict with_driver(const struct diagnosis *diagnosis,
					struct wheel_verdict verdict)
{
	const struct bug_report *report = diagnosis->report;

	if (!verdict.cause && verdict.cuda &&
	    driver_fit(report->matrix, verdict.cuda, &diagnosis->host) == DRIVER_TOO_OLD) {
		verdict.cause = CAUSE_DRIVER_TOO_OLD;
		verdict.reason = arena_printf(
			report->arena, "is for CUDA %s, which needs a newer driver", verdict.cuda);
	}
	return verdict;
}

static struct wheel_verdict judge(const struct diagnosis *diagnosis, const char *name,
				  const char *version)
{
	const struct bug_report *report = diagnosis->report;

	return with_driver(diagnosis, wheel_judge(report->arena, report->matrix, name, version,
						  &diagnosis->host));
}

/* The ways to ask for the package, best first. */
static struct strings variants_of(const struct bug_report *report)
{
	const struct gpu_family *family = matrix_gpu_family(report->matrix, report->gpu_package);

	return family ? family->variants : strings_split(report->arena, report->gpu_package, " ");
}

/* The CUDA that the machine is known to have, apart from the driver's; or NULL. */
static const struct fact *installed_cuda(const struct bug_report *report)
{
	const struct fact *nvcc = fact_find(report, "nvcc");

	return nvcc ? nvcc : fact_find(report, "cuda-package");
}

static long major_of(const char *version)
{
	return strtol(version, NULL, 10);
}

static void check_release(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const struct strings variants = variants_of(report);
	const char *variant = fact_value(report, "gpu-variant");
	const char *version = version_of_package(report);
	struct wheel_verdict verdict;

	if (!variant && variants.count > 1)
		return;
	verdict = judge(diagnosis,
			variant ? variant : variant_row_name(report->arena, variants.items[0]),
			version);
	if (verdict.cause)
		diagnosis_add(diagnosis, cause_name(verdict.cause), BLAME_IF_SHOWN,
			      arena_printf(report->arena, "gpu driver driver-cuda gpu-variant %s",
					   report->gpu_package),
			      "%s%s%s %s", variant ? variant : report->gpu_package,
			      version ? " " : "", version ? version : "", verdict.reason);
}

static void check_missing_library(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *soname = report->missing_library;
	const struct fact *cuda = installed_cuda(report);
	const struct library_wheel *row =
		soname ? matrix_cuda_library(report->matrix, soname, NULL) : NULL;

	if (row && cuda && !matrix_cuda_library(report->matrix, soname, cuda->value))
		diagnosis_add(diagnosis, "toolkit-mismatch", BLAME_IF_SHOWN, cuda->name,
			      "%s needs %s, which CUDA %s does not have", report->gpu_package,
			      soname, cuda->value);
	else if (row)
		diagnosis_add(diagnosis, "toolkit-missing", BLAME_IF_SHOWN, "",
			      "%s needs %s, which it did not find", report->gpu_package, soname);
}

void diagnosis_check_gpu_package(struct diagnosis *diagnosis)
{
	if (!diagnosis->report->gpu_package || diagnosis->report->wants_cpu)
		return;
	check_release(diagnosis);
	check_missing_library(diagnosis);
}

/* With no driver given, a CUDA that the report names is the newest that is known to run there. */
static bool will_do(const struct diagnosis *diagnosis, struct wheel_verdict verdict)
{
	const struct bug_report *report = diagnosis->report;
	const struct fact *cuda =
		installed_cuda(report) ? installed_cuda(report) : fact_find(report, "cuda");

	if (verdict.cause || !verdict.cuda)
		return false;
	return diagnosis->host.driver || diagnosis->host.driver_cuda || !cuda ||
	       major_of(verdict.cuda) <= major_of(cuda->value);
}

/*
 * The range of the nearest row that runs: the oldest above the report's version, or else the
 * newest. NULL if none does.
 */
static const char *range_that_runs(const struct diagnosis *diagnosis, const char *name)
{
	const struct bug_report *report = diagnosis->report;
	const char *version = version_of_package(report), *range = NULL;

	/* The rows of one name are in descending order. */
	VEC_EACH(row, &report->matrix->gpu_wheels) {
		if (!text_equal(row->pattern, name) || !row->versions ||
		    !will_do(diagnosis,
			     with_driver(diagnosis,
					 wheel_row_judge(report->arena, report->matrix, row,
							 row->cuda, &diagnosis->host))))
			continue;
		if (!range || (version &&
			       version_text_compare(
				       strings_split(report->arena, row->versions, "<>=,").items[0],
				       version) > 0))
			range = row->versions;
	}
	return range;
}

static bool supplies_cuda(const struct matrix *matrix, const char *cuda)
{
	VEC_EACH(row, &matrix->cuda_libraries)
		if (row->cuda_major <= major_of(cuda))
			return true;
	return false;
}

bool is_gpu_package_too_old(const struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *version = version_of_package(report);
	const char *name = variant_row_name(report->arena, variants_of(report).items[0]);
	const struct fact *cuda =
		installed_cuda(report) ? installed_cuda(report) : fact_find(report, "cuda");
	bool has_ranges = false;

	if (!version)
		return false;
	VEC_EACH(row, &report->matrix->gpu_wheels) {
		if (!text_equal(row->pattern, name) || !row->versions)
			continue;
		if (major_of(row->versions + strspn(row->versions, "<>=")) <= major_of(version))
			return false;
		has_ranges = true;
	}
	/* Where the matrix has no ranges of it, only the report's CUDA tells its age. */
	return has_ranges || (cuda && !supplies_cuda(report->matrix, cuda->value));
}

const char *gpu_package_requirement(const struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const struct host *host = &diagnosis->host;
	const struct strings variants = variants_of(report);
	const char *version = version_of_package(report);
	const bool knows_machine = host->gpus.count || host->driver || host->driver_cuda ||
				   installed_cuda(report) || fact_find(report, "cuda");

	VEC_EACH(variant, &variants) {
		const char *name = variant_row_name(report->arena, *variant), *range;
		const struct wheel_verdict kept = judge(diagnosis, name, version);

		/* envd supplies the libraries that a release needs, so one that can run may stay.
		 */
		if (version && kept.row && kept.row->versions && !kept.cause)
			return arena_printf(report->arena, "%s==%s%s", *variant, version,
					    slice_count(slice_of(version), '.') < 2 ? ".*" : "");
		if (!knows_machine && !version)
			break;
		range = range_that_runs(diagnosis, name);
		if (range)
			return arena_printf(report->arena, "%s%s", *variant, range);
		if (knows_machine && will_do(diagnosis, judge(diagnosis, name, NULL)))
			return *variant;
	}
	/* The plain name leaves the choice to `envd install`, which sees the machine itself. */
	return host->gpus.count && (host->driver || host->driver_cuda) ? NULL : report->gpu_package;
}
