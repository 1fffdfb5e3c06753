/* A build's key: a hash over everything that goes into it, and nothing that does not. */
#include <gnu/libc-version.h>

#include "build/port.h"
#include "db/recipe.h"
#include "formats/python/requirement.h"
#include "install/build_run.h"
#include "sources/toolkits.h"

int build_recipe(struct arena *arena, const struct matrix *matrix, const struct locked_build *build,
		 const cJSON **out, struct error *err)
{
	*out = NULL;
	if (!build->recipe)
		return 0;
	*out = matrix_find_recipe(matrix, name_normalise(arena, build->recipe));
	return *out ? 0 : error_input(err, "this envd has no recipe '%s'", build->recipe);
}

/* False while the package has no hash. */
static bool add_input(cJSON *inputs, struct arena *arena, const struct locked_package *package)
{
	const struct artifact *artifact = &package->artifact;
	const char *identity =
		text_equal(artifact->source, SOURCE_SYSTEM) ? artifact->path : artifact->sha256;

	json_put(inputs, locked_reference(arena, package->name, package->kind), identity);
	return identity;
}

static void add_patches(const cJSON *source, const char *torch, cJSON *inputs)
{
	static const char *const effective[] = {"file", "find", "replace"};
	const cJSON *patches = json_get(source, "patches"), *patch;
	cJSON *applied = cJSON_AddArrayToObject(inputs, "patches");

	cJSON_ArrayForEach(patch, patches) {
		cJSON *copy;

		if (!range_holds(json_string(patch, "torch"), torch))
			continue;
		copy = json_append(applied);
		for (size_t i = 0; i < COUNT_OF(effective); i++)
			json_put(copy, effective[i], json_string(patch, effective[i]));
	}
}

static void add_recipe(struct arena *arena, const struct locked_set *set,
		       const struct locked_build *build, const cJSON *recipe, cJSON *inputs)
{
	const cJSON *source = recipe_source(recipe, build->label);
	const cJSON *modules = json_get(recipe, "modules"), *module;
	const struct strings variables = recipe_variables(
		arena, recipe, source,
		build->uses_cuda ? &set->stack.targets : &(struct capabilities){0});
	cJSON *added = cJSON_AddObjectToObject(inputs, "modules");

	json_put_strings(inputs, "variables", &variables);
	cJSON_ArrayForEach(module, modules)
		json_put(added, json_string_or(module, "name", ""),
			 sha256_of(arena, recipe_module(recipe, module)));
	add_patches(source, set->stack.torch, inputs);
}

/* This machine's own nvcc and gcc have no hash, so their version banners stand in for one. */
static void add_local_tools(struct catalog *catalog, const struct toolchain *toolchain,
			    const struct locked_build *build, cJSON *inputs)
{
	if (build->uses_cuda && text_equal(toolchain->nvcc_origin, SOURCE_SYSTEM))
		VEC_EACH(toolkit, local_toolkits_find(catalog))
			if (text_equal(toolkit->nvcc, toolchain->nvcc) &&
			    !json_get(inputs, "toolkit"))
				json_put(inputs, "toolkit", toolkit->banner);
	/* This machine's compiler builds against this machine's glibc. */
	if (!build->uses_toolchain || text_equal(toolchain->gcc_origin, SOURCE_SYSTEM)) {
		json_put(inputs, "gcc", local_gcc_banner(catalog->arena));
		json_put(inputs, "glibc", gnu_get_libc_version());
	}
}

int build_key(struct catalog *catalog, const struct source_build *of, const char **out,
	      struct error *err)
{
	struct arena *arena = catalog->arena;
	const struct locked_set *set = of->set;
	const struct locked_package *package = of->package;
	const struct locked_build *build = package->build;
	const struct artifact *source = &package->artifact;
	const struct strings targets = capabilities_texts(arena, &set->stack.targets);
	cJSON *inputs = json_new(arena), *packages = cJSON_AddObjectToObject(inputs, "packages");
	struct strings variables = request_build_variables(arena, &set->request, package->name);
	bool complete = source->commit || source->sha256;
	const char *torch = build->uses_torch ? set->stack.torch : NULL;
	const cJSON *recipe;

	if (build_recipe(arena, catalog->matrix, build, &recipe, err) < 0)
		return -1;
	json_put(inputs, "source", source->commit ? source->commit : source->sha256);
	json_put(inputs, "subdirectory", build->subdirectory);
	json_put(inputs, "editable", source->is_editable ? source->path : NULL);
	/* The same files have another version once they are tagged. */
	if (source->commit || text_equal(source->source, SOURCE_PATH))
		json_put(inputs, "version", package->version);
	json_put(inputs, "machine", set->host.machine);
	json_put(inputs, "shims", build_shims_digest(arena));
	json_put(inputs, "porting", port_rows_digest(arena, catalog->matrix, torch));
	strings_sort(&variables);
	json_put_strings(inputs, "user_variables", &variables);
	add_recipe(arena, set, build, recipe, inputs);
	VEC_EACH(reference, &build->uses)
		complete &=
			add_input(packages, arena, locked_dereference(&set->packages, *reference));
	VEC_EACH(required, &build->requires)
		complete &= add_input(packages, arena, required);
	if (build->libraries.count) {
		cJSON *libraries = cJSON_AddObjectToObject(inputs, "libraries");

		VEC_EACH(library, &build->libraries)
			complete &= add_input(libraries, arena, library);
	}
	/* A build may import any package of an environment that is not envd's. */
	VEC_EACH(other, &set->packages)
		if (of->foreign && text_equal(other->artifact.source, SOURCE_SYSTEM) &&
		    !text_equal(other->name, package->name) &&
		    !json_get(packages, locked_reference(arena, other->name, other->kind)))
			add_input(packages, arena, other);
	if (build->uses_cuda) {
		json_put(inputs, "nvcc", set->toolchain.nvcc);
		json_put_strings(inputs, "targets", &targets);
	}
	if (build->uses_toolchain) {
		cJSON *toolchain = cJSON_AddObjectToObject(inputs, "toolchain");

		VEC_EACH(part, &set->toolchain.packages)
			complete &= add_input(toolchain, arena, part);
	}
	add_local_tools(catalog, &set->toolchain, build, inputs);
	*out = complete ? sha256_of(arena, slice_of(json_canonical(arena, inputs))) : NULL;
	return 0;
}

int build_tools_key(struct catalog *catalog, const struct source_build *of, const char **out,
		    struct error *err)
{
	struct locked_package package = *of->package;
	struct locked_set set = *of->set;

	set.stack.targets = (struct capabilities){0};
	package.artifact = (struct artifact){.source = SOURCE_URL, .sha256 = ""};
	return build_key(catalog, &(struct source_build){&set, &package, .foreign = of->foreign},
			 out, err);
}

int build_keys_assign(struct catalog *catalog, struct locked_set *set,
		      const struct foreign_packages *foreign, struct error *err)
{
	VEC_EACH(package, &set->packages)
		if (package->build &&
		    build_key(catalog, &(struct source_build){set, package, .foreign = foreign},
			      &package->build->key, err) < 0)
			return -1;
	return 0;
}
