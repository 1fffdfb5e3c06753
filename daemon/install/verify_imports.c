/* Importing a prefix's extensions: those that were built here or came prebuilt. */
#include "build/import_check.h"
#include "db/recipe.h"
#include "inspect/environment.h"
#include "install/build_run.h"
#include "install/verify.h"
#include "sources/wheel_faults.h"

enum {
	IMPORT_SECONDS = 300
};

static bool is_extension(const struct context *context, const struct locked_set *set,
			 const struct locked_package *package)
{
	return package->build ? package->build->uses_torch
			      : is_prebuilt_extension(context, set, package);
}

static bool is_own(const struct locked_set *set, const struct locked_package *package)
{
	return strings_contain(&set->request.own, package->name);
}

static bool has_recipe(const struct locked_set *set, const struct locked_package *package)
{
	return !is_own(set, package) && (!package->build || package->build->recipe);
}

/*
 * A new torch has every extension checked again: a wheel's name may suit builds that it fails with.
 */
static bool needs_check(const struct context *context, const struct changed_prefix *prefix,
			const struct locked_package *package)
{
	if (prefix->has_project_check && is_own(prefix->set, package))
		return false;
	VEC_EACH(item, prefix->arrived)
		if (item->package == package ||
		    matrix_gpu_package(context->matrix, item->package->name))
			return is_extension(context, prefix->set, package);
	return false;
}

static int list_modules(const struct context *context, const struct locked_set *set,
			const struct locked_package *package, const char *prefix,
			struct strings *out, struct error *err)
{
	struct arena *arena = context->arena;
	const char *site =
		arena_printf(arena, "%s/lib/python%s/site-packages", prefix, set->python);
	const struct locked_build *build = package->build;
	const cJSON *recipe = matrix_find_recipe(context->matrix, package->name);

	if (!has_recipe(set, package)) {
		/* The project's own Python files are not run. */
		*out = is_own(set, package) ? installed_compiled_modules(arena, site, package->name)
					    : installed_top_modules(arena, site, package->name,
								    package->artifact.is_editable);
		return 0;
	}
	if (build && build_recipe(context->arena, context->matrix, build, &recipe, err) < 0)
		return -1;
	*out = recipe_list(arena, recipe, build ? recipe_source(recipe, build->label) : NULL,
			   "imports");
	return 0;
}

/* On failure, the result says whether another build of the package might do. */
static int import_extension(const struct context *context, const struct locked_set *set,
			    const struct locked_package *package, const char *prefix,
			    struct import_result *out, struct error *err)
{
	struct import_check check = {
		.confinement = {.prefix = prefix, .wish = context->settings.sandbox},
		.torch_first = true,
		.timeout_seconds = IMPORT_SECONDS,
		.glibc = context->host.glibc,
		.subject = arena_printf(context->arena, "%s %s", package->name, package->version),
		.reporter = context->reporter};

	*out = (struct import_result){.outcome = IMPORT_UNDECIDED};
	if (list_modules(context, set, package, prefix, &check.modules, err) < 0)
		return -1;
	if (check.modules.count && import_check_run(&check, out, err) < 0) {
		if (out->lacks_module)
			error_advice(
				err,
				"If the package uses another that it does not declare, install "
				"the two together.");
		error_context(err, "%s", check.subject);
		return error_blame(err, package->name, package->version);
	}
	if (out->outcome == IMPORT_WORKS)
		report_note(context->reporter, "ran on the CPU: %s imports", check.subject);
	return 0;
}

static void remember_failure(const struct context *context, const struct locked_set *set,
			     const struct locked_package *package, const struct error *err)
{
	const char *last_line = strrchr(err->message, '\n');

	wheel_failure_keep(context->catalog, &package->artifact,
			   &(struct load_failure){set->stack.torch, set->stack.origin,
						  set->stack.variant,
						  last_line ? last_line + 1 : err->message});
}

int verify_imports(const struct context *context, const struct changed_prefix *prefix,
		   struct verify_failure *failure, struct error *err)
{
	const struct locked_set *set = prefix->set;
	struct import_result result;

	VEC_EACH(package, &set->packages) {
		if (!needs_check(context, prefix, package) ||
		    import_extension(context, set, package, prefix->path, &result, err) == 0)
			continue;
		failure->is_of_python = result.outcome == IMPORT_BROKEN;
		if (package->build || result.outcome != IMPORT_BINARY_UNFIT)
			return -1;
		remember_failure(context, set, package, err);
		failure->unfit = package;
		return advise_planning_again(err);
	}
	return 0;
}

int verify_all_imports(const struct context *context, const struct locked_set *set,
		       const char *prefix, struct findings *findings, struct error *err)
{
	struct import_result result;

	VEC_EACH(package, &set->packages) {
		if (!is_extension(context, set, package) || is_own(set, package) ||
		    import_extension(context, set, package, prefix, &result, err) == 0)
			continue;
		if (err->cause != CAUSE_IMPORT_FAILED)
			return -1;
		VEC_PUSH(context->arena, findings, finding_from_error(context->arena, err));
	}
	return 0;
}
