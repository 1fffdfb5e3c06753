/* Importing a prefix's extensions: those that were built here or came prebuilt. */
#include "build/import_check.h"
#include "build/import_failure.h"
#include "db/recipe.h"
#include "inspect/installed_modules.h"
#include "install/build_run.h"
#include "install/verify.h"
#include "sources/wheel_code.h"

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
		if (item->package == package || text_equal(item->package->name, TORCH))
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
	const cJSON *recipe;

	if (!has_recipe(set, package)) {
		/* The project's own Python files are not run. */
		*out = is_own(set, package) ? installed_compiled_modules(arena, site, package->name)
					    : installed_top_modules(arena, site, package->name,
								    package->artifact.is_editable);
		return 0;
	}
	if ((build ? build_recipe(context->arena, context->matrix, build, &recipe, err)
		   : matrix_recipe(arena, context->matrix, package->name, &recipe, err)) < 0)
		return -1;
	*out = recipe_list(arena, recipe, build ? recipe_source(recipe, build->label) : NULL,
			   "imports");
	return 0;
}

/* On failure, *kind says whether another build of the package might do. */
static int import_extension(const struct context *context, const struct locked_set *set,
			    const struct locked_package *package, const char *prefix,
			    enum import_failure *kind, struct error *err)
{
	const struct confinement confinement = {.prefix = prefix,
						.wish = context->settings.sandbox};
	struct strings modules;

	*kind = IMPORT_BROKEN;
	if (list_modules(context, set, package, prefix, &modules, err) < 0)
		return -1;
	if (!modules.count)
		return 0;
	if (check_imports_confined(&confinement, &modules, true, IMPORT_SECONDS, err) == 0) {
		report_note(context->reporter, "ran on the CPU: %s %s imports", package->name,
			    package->version);
		return 0;
	}
	if (err->cause == CAUSE_NO_SANDBOX) {
		report_warning(context->reporter, cause_name(err->cause), "%s %s: %s",
			       package->name, package->version, err->message);
		return 0;
	}
	*kind = import_failure_classify(err, context->host.glibc);
	if (*kind == IMPORT_INCONCLUSIVE) {
		report_warning(context->reporter, "unverified",
			       "%s %s needs something that the check does not have: %s",
			       package->name, package->version, err->message);
		return 0;
	}
	if (strstr(err->message, "No module named"))
		error_advice(err, "If the package uses another that it does not declare, install "
				  "the two together.");
	error_context(err, "%s %s", package->name, package->version);
	return error_blame(err, package->name, package->version);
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
	enum import_failure kind;

	VEC_EACH(package, &set->packages) {
		if (!needs_check(context, prefix, package) ||
		    import_extension(context, set, package, prefix->path, &kind, err) == 0)
			continue;
		failure->is_of_python = kind == IMPORT_BROKEN && err->cause == CAUSE_IMPORT_FAILED;
		if (package->build || kind != IMPORT_BINARY_UNFIT)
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
	enum import_failure kind;

	VEC_EACH(package, &set->packages) {
		if (!is_extension(context, set, package) || is_own(set, package) ||
		    import_extension(context, set, package, prefix, &kind, err) == 0)
			continue;
		if (err->cause != CAUSE_IMPORT_FAILED)
			return -1;
		VEC_PUSH(context->arena, findings, finding_from_error(context->arena, err));
	}
	return 0;
}
