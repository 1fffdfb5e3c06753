/* What to ask envd for, to get the packages of an environment that another tool made. */
#include "base/file.h"
#include "doctor/doctor.h"
#include "formats/python/version.h"
#include "lock/lock.h"

/* torch brings its own CUDA libraries, and every prefix of envd's has a pip. */
static bool comes_by_itself(const struct doctor *doctor, const char *name)
{
	const struct package_name *row = names_package(&doctor->matrix->names, name);
	const enum package_role role = matrix_wheel_role(doctor->matrix, name);

	return text_equal(name, "pip") || role == ROLE_IGNORED ||
	       (role != ROLE_NONE && dependant_of(doctor, name)) ||
	       (row && (row->kind == NAME_CONDA || row->kind == NAME_STANDARD));
}

/* A conda package's name is mostly the index's too, unless the matrix knows it to be another's. */
static bool is_on_index(const struct doctor *doctor, const struct distribution *installed)
{
	if (installed->from_conda)
		return !names_package(&doctor->matrix->names, installed->name);
	return came_from_index(doctor, installed);
}

static void add_distribution(const struct doctor *doctor, const struct distribution *installed,
			     struct environment_copy *copy)
{
	struct arena *arena = doctor->arena;
	const char *recipe = matrix_canonical_name(doctor->matrix, installed->name);
	bool is_editable;
	const char *source = distribution_source(arena, installed, &is_editable);
	/* Such a wheel was built for the torch that is there, which may have to move. */
	const bool is_built_anew = matrix_find_recipe(doctor->matrix, recipe) ||
				   matrix_has_gpu_builds(doctor->matrix, installed->name);

	if (source && !(is_built_anew && text_ends(source, ".whl"))) {
		if (is_editable)
			VEC_PUSH(arena, &copy->arguments, "--editable");
		VEC_PUSH(arena, &copy->arguments, source);
	} else if (is_built_anew || is_on_index(doctor, installed)) {
		VEC_PUSH(arena, &copy->arguments,
			 arena_printf(arena, "%s==%s", installed->name,
				      version_without_label(arena, installed->version)));
	} else {
		VEC_PUSH(arena, &copy->left_out, installed->name);
	}
}

struct environment_copy doctor_plan_copy(const struct doctor *doctor)
{
	const struct environment *environment = doctor->environment;
	struct environment_copy copy = {0};

	VEC_EACH(each, &environment->distributions)
		if (environment_distribution_in(environment, each->folder, each->name) == each &&
		    path_is_within(each->folder, environment->prefix) &&
		    !comes_by_itself(doctor, each->name))
			add_distribution(doctor, each, &copy);
	VEC_PUSH(doctor->arena, &copy.arguments, "--python");
	VEC_PUSH(doctor->arena, &copy.arguments,
		 version_minor(doctor->arena, environment->version));
	VEC_PUSH(doctor->arena, &copy.arguments, "--relax");
	return copy;
}
