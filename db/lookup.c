/* Finding rows in an open matrix. */
#include <fnmatch.h>

#include "db/tables.h"
#include "formats/python/specifier.h"

const struct architecture *matrix_architecture(const struct matrix *matrix, int capability)
{
	VEC_EACH(row, &matrix->architectures)
		if (row->capability == capability)
			return row;
	return NULL;
}

const struct gpu_package *matrix_gpu_package(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->gpu_packages)
		if (text_equal(row->name, name))
			return row;
	return NULL;
}

const struct torch_builds *matrix_builds(const struct matrix *matrix,
					 const struct gpu_package *package)
{
	return (const void *)((const char *)matrix + table_named(package->builds)->offset);
}

const struct torch_build *matrix_torch_build(const struct matrix *matrix, const char *version,
					     const char *machine, const char *origin,
					     const char *variant)
{
	VEC_EACH(row, &matrix->torch_builds)
		if (text_equal(row->machine, machine) && text_equal(row->origin, origin) &&
		    (!variant || text_equal(row->variant, variant)) &&
		    version_text_compare(row->version, version) == 0)
			return row;
	return NULL;
}

const struct conda_name *matrix_conda_name(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->conda_names)
		if (text_equal(row->name, name))
			return row;
	return NULL;
}

enum package_role matrix_wheel_role(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->wheel_roles)
		if (fnmatch(row->pattern, name, 0) == 0)
			return row->role;
	return ROLE_NONE;
}

static size_t hash_on(size_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash * 31 + (unsigned char)*text;
	return hash;
}

/* Hundreds of builds are held against the same few ranges, so the latest answers are kept. */
bool range_holds(const char *range, const char *version)
{
	static _Thread_local struct answer {
		char range[31], version[16];
		bool holds;
	} answers[256];
	struct answer *kept;

	if (!range || !version)
		return !range;
	if (!*version || strlen(range) >= sizeof(kept->range) ||
	    strlen(version) >= sizeof(kept->version))
		return version_in(version, range);
	kept = &answers[hash_on(hash_on(0, range), version) % COUNT_OF(answers)];
	if (strcmp(kept->range, range) != 0 || strcmp(kept->version, version) != 0) {
		memcpy(kept->range, range, strlen(range) + 1);
		memcpy(kept->version, version, strlen(version) + 1);
		kept->holds = version_in(version, range);
	}
	return kept->holds;
}

/* A recipe's own name goes before another's alias. */
const cJSON *matrix_find_recipe(const struct matrix *matrix, const char *name)
{
	const cJSON *found = NULL;

	VEC_EACH(recipe, &matrix->recipes)
		if (text_equal(recipe->name, name) ||
		    (!found && strings_contain(&recipe->aliases, name)))
			found = recipe->document;
	return found;
}

const char *matrix_canonical_name(const struct matrix *matrix, const char *name)
{
	VEC_EACH(recipe, &matrix->recipes)
		if (strings_contain(&recipe->aliases, name))
			return recipe->name;
	return name;
}

const struct gpu_family *matrix_gpu_family(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->gpu_families)
		if (text_equal(row->name, name))
			return row;
	return NULL;
}

const struct library_wheel *matrix_cuda_library(const struct matrix *matrix, const char *soname,
						const char *cuda)
{
	VEC_EACH(row, &matrix->cuda_libraries)
		if (text_equal(row->library, soname) &&
		    (!cuda || row->cuda_major == strtol(cuda, NULL, 10)))
			return row;
	return NULL;
}

const struct wheel_site *matrix_wheel_site(const struct matrix *matrix, const char *name)
{
	VEC_EACH(row, &matrix->wheel_sites)
		if (text_equal(row->name, name))
			return row;
	return NULL;
}

bool matrix_wheel_site_is_own(const struct matrix *matrix, const char *name)
{
	const cJSON *rows = json_get(matrix->layers->lab, "wheel_sites"), *row;

	cJSON_ArrayForEach(row, rows)
		if (text_equal(json_string(row, "name"), name))
			return true;
	return false;
}

bool matrix_is_companion(const struct matrix *matrix, const char *name)
{
	VEC_EACH(companion, &matrix->companions)
		if (companion->same_build && text_equal(companion->package, name))
			return true;
	return false;
}

bool matrix_has_gpu_builds(const struct matrix *matrix, const char *name)
{
	return matrix_gpu_package(matrix, name) || matrix_is_companion(matrix, name);
}
