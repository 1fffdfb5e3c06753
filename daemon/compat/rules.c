/* The rules about GPUs, drivers and libraries. */
#include "compat/rules.h"

#include "compat/dotted.h"
#include "formats/python/version.h"

enum {
	/* From this CUDA major on, a runtime may be newer than the driver within its major. */
	MINOR_COMPATIBILITY_FROM = 11
};

static bool within_family(int code, int gpu)
{
	return capability_major(code) == capability_major(gpu) && code <= gpu;
}

static bool takes_generic_code(const struct architecture *row, const char *cuda)
{
	return !row || !row->tegra ||
	       (cuda && row->generic_from_cuda &&
		dotted_compare_minors(cuda, row->generic_from_cuda) >= 0);
}

bool cubin_runs_on(const struct matrix *matrix, int cubin, char suffix, const char *cuda, int gpu)
{
	const struct architecture *built_for = matrix_architecture(matrix, cubin);

	if (cubin == gpu || (built_for && built_for->same_as == gpu))
		return true;
	return suffix != 'a' && within_family(cubin, gpu) && takes_generic_code(built_for, cuda) &&
	       takes_generic_code(matrix_architecture(matrix, gpu), cuda);
}

bool any_cubin_runs_on(const struct matrix *matrix, const struct capabilities *cubins,
		       const char *cuda, int gpu)
{
	VEC_EACH(cubin, cubins)
		if (cubin_runs_on(matrix, *cubin, 0, cuda, gpu))
			return true;
	return false;
}

bool ptx_runs_on(int ptx, char suffix, int gpu)
{
	if (suffix == 'a')
		return ptx == gpu;
	return suffix == 'f' ? within_family(ptx, gpu) : ptx <= gpu;
}

enum gpu_support gpu_code_support(const struct matrix *matrix, const struct gpu_code *code,
				  const char *cuda, int gpu)
{
	VEC_EACH(cubin, &code->cubins)
		if (cubin_runs_on(matrix, cubin->capability, cubin->suffix, cuda, gpu))
			return SUPPORT_CUBIN;
	VEC_EACH(ptx, &code->ptx)
		if (ptx_runs_on(ptx->capability, ptx->suffix, gpu))
			return SUPPORT_PTX;
	return SUPPORT_NONE;
}

/*
 * PTX 7.0 came with CUDA 11.0, and each later X.Y with CUDA (X + 4).Y. CUDA 12.6 brought none, so
 * from 8.6 to the end of that major they are one behind.
 */
const char *cuda_of_ptx(struct arena *arena, int language)
{
	enum {
		FIRST_REGULAR = 70,
		FIRST_BEHIND = 86,
		NEXT_MAJOR = 90,
		CUDA_ABOVE_PTX = 4,
	};

	if (language < FIRST_REGULAR)
		return NULL;
	return arena_printf(arena, "%d.%d", language / 10 + CUDA_ABOVE_PTX,
			    language % 10 + (language >= FIRST_BEHIND && language < NEXT_MAJOR));
}

const struct toolkit *toolkit_for(const struct matrix *matrix, const char *cuda)
{
	const long major = dotted_major(cuda), minor = dotted_minor(cuda);
	const struct toolkit *found = NULL;

	VEC_EACH(row, &matrix->toolkits)
		if (dotted_major(row->cuda) == major && dotted_minor(row->cuda) <= minor)
			found = row;
	return found;
}

bool toolkit_knows(const struct matrix *matrix, const char *cuda, int gpu)
{
	const struct toolkit *toolkit = toolkit_for(matrix, cuda);

	return toolkit && capabilities_contain(&toolkit->targets, gpu);
}

static enum cudnn_fit series_fit(const struct cudnn_series *series, int gpu)
{
	if (gpu < series->lowest)
		return CUDNN_GPU_TOO_OLD;
	if (!series->jit && capability_major(gpu) > capability_major(series->highest))
		return CUDNN_GPU_TOO_NEW;
	return CUDNN_FITS;
}

/* The series that a release belongs to. Of several for different CUDA majors, the last. */
static const struct cudnn_series *series_of(const struct matrix *matrix, const char *cudnn,
					    const char *cuda)
{
	const struct cudnn_series *found = NULL;

	VEC_EACH(row, &matrix->cudnn)
		if ((!cuda || row->cuda_major == dotted_major(cuda)) &&
		    dotted_compare_minors(row->cudnn, cudnn) <= 0)
			found = row;
	return found;
}

enum cudnn_fit cudnn_fit(const struct matrix *matrix, const char *cudnn, const char *cuda, int gpu)
{
	const struct cudnn_series *series = series_of(matrix, cudnn, cuda);

	if (!strchr(cudnn, '.'))
		VEC_EACH(row, &matrix->cudnn)
			if (dotted_major(row->cudnn) == dotted_major(cudnn) &&
			    (!cuda || row->cuda_major == dotted_major(cuda)) &&
			    (!series || series_fit(series, gpu) != CUDNN_FITS))
				series = row;
	return series ? series_fit(series, gpu) : CUDNN_FITS;
}

/* "580" stands for the newest release of that branch, and "580.65" for the release 580.65.06. */
static bool driver_reaches(const char *driver, const char *needed)
{
	if (!strchr(driver, '.'))
		return dotted_major(driver) >= dotted_major(needed);
	if (strchr(driver, '.') == strrchr(driver, '.'))
		return dotted_compare_minors(driver, needed) >= 0;
	return version_text_compare(driver, needed) >= 0;
}

static enum driver_fit fit_by_reported_cuda(const char *cuda, const char *reported)
{
	if (!reported || dotted_major(cuda) > dotted_major(reported))
		return DRIVER_TOO_OLD;
	if (dotted_compare_minors(cuda, reported) <= 0)
		return DRIVER_COVERS;
	return dotted_major(cuda) >= MINOR_COMPATIBILITY_FROM ? DRIVER_MINOR_COMPAT
							      : DRIVER_TOO_OLD;
}

static enum driver_fit fit_by_number(const struct toolkit *toolkit, const char *driver)
{
	if (driver_reaches(driver, toolkit->driver) ||
	    (dotted_major(toolkit->cuda) >= MINOR_COMPATIBILITY_FROM &&
	     dotted_major(driver) == dotted_major(toolkit->driver)))
		return DRIVER_COVERS;
	return driver_reaches(driver, toolkit->lowest_driver) ? DRIVER_MINOR_COMPAT
							      : DRIVER_TOO_OLD;
}

enum driver_fit driver_fit(const struct matrix *matrix, const char *cuda, const struct host *host)
{
	const struct toolkit *toolkit = toolkit_for(matrix, cuda);

	if (!host->driver && !host->driver_cuda)
		return DRIVER_COVERS;
	if (toolkit && !host->driver_cuda)
		return fit_by_number(toolkit, host->driver);
	return fit_by_reported_cuda(cuda, driver_highest_cuda(matrix, host));
}

const char *minimum_driver(struct arena *arena, const struct matrix *matrix, const char *cuda,
			   const struct host *host)
{
	const struct toolkit *toolkit = toolkit_for(matrix, cuda);
	const char *minimum;

	if (!toolkit)
		return NULL;
	minimum = toolkit->lowest_driver;
	VEC_EACH(gpu, &host->gpus) {
		const struct architecture *row = matrix_architecture(matrix, gpu->capability);

		if (row && row->first_driver > dotted_major(minimum))
			minimum = arena_printf(arena, "%d", row->first_driver);
	}
	return minimum;
}

/* WSL's drivers have Windows's numbers, each a little above the Linux branch that it equals. */
const char *driver_highest_cuda(const struct matrix *matrix, const struct host *host)
{
	const char *cuda = NULL;

	if (host->driver_cuda || !host->driver)
		return host->driver_cuda;
	VEC_EACH(row, &matrix->drivers)
		if (row->branch <= dotted_major(host->driver))
			cuda = row->cuda;
	return cuda;
}
