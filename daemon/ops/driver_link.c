#include "ops/driver_link.h"

#include "base/file.h"
#include "compat/detect.h"

/* From the top of the prefix. cuDNN is a conda package, a wheel, or a part of torch's wheel. */
static const char *cudnn_folder(struct job *job, const struct lock *lock)
{
	const char *holder = TORCH;

	if (text_equal(lock->stack.origin, SOURCE_CONDA))
		return "lib";
	VEC_EACH(package, &lock->packages)
		if (package->kind == LOCKED_PYTHON &&
		    matrix_wheel_role(job->matrix, package->name) == ROLE_CUDNN)
			holder = "nvidia/cudnn";
	return arena_printf(job->arena, "lib/python%s/site-packages/%s/lib", lock->python, holder);
}

void driver_link_add(struct job *job, const struct lock *lock, struct env_spec *spec)
{
	const char *driver;

	if (!lock->stack.cuda || !lock->stack.cudnn || strtol(lock->stack.cudnn, NULL, 10) != 8)
		return;
	driver = detect_driver_without_plain_name(job->arena);
	if (driver)
		VEC_PUSH(job->arena, &spec->links,
			 (struct env_link){
				 path_join(job->arena, cudnn_folder(job, lock), "libcuda.so"),
				 driver});
}
