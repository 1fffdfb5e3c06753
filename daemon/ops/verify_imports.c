/* Importing a prefix's extensions: those that were built here or came prebuilt. */
#include "base/file.h"
#include "build/import_check.h"
#include "build/import_failure.h"
#include "db/recipe.h"
#include "inspect/installed_modules.h"
#include "ops/compile.h"
#include "ops/verify.h"
#include "sources/wheel_code.h"

enum {
	IMPORT_SECONDS = 300
};

static bool is_extension(struct job *job, const struct lock *lock,
			 const struct locked_package *package)
{
	return package->build ? package->build->uses_torch
			      : is_prebuilt_extension(job, lock, package);
}

static bool is_own(const struct lock *lock, const struct locked_package *package)
{
	return strings_contain(&lock->request.own, package->name);
}

static bool has_recipe(const struct lock *lock, const struct locked_package *package)
{
	return !is_own(lock, package) && (!package->build || package->build->recipe);
}

/* One wheel may serve several builds of torch by its name, and yet not load with each. */
static bool needs_check(struct job *job, const struct changed_prefix *prefix,
			const struct locked_package *package)
{
	if (prefix->has_project_check && is_own(prefix->lock, package))
		return false;
	VEC_EACH(item, prefix->arrived)
		if (item->package == package || text_equal(item->package->name, TORCH))
			return is_extension(job, prefix->lock, package);
	return false;
}

static int list_modules(struct job *job, const struct lock *lock,
			const struct locked_package *package, const char *prefix,
			struct strings *out, struct error *err)
{
	struct arena *arena = job->arena;
	const char *site =
		arena_printf(arena, "%s/lib/python%s/site-packages", prefix, lock->python);
	const struct locked_build *build = package->build;
	const cJSON *recipe;

	if (!has_recipe(lock, package)) {
		/* The project's own Python files are not run. */
		*out = is_own(lock, package)
			       ? installed_compiled_modules(arena, site, package->name)
			       : installed_top_modules(arena, site, package->name,
						       package->artifact.is_editable);
		return 0;
	}
	if ((build ? compile_recipe(job, build, &recipe, err)
		   : matrix_recipe(arena, job->matrix, package->name, &recipe, err)) < 0)
		return -1;
	*out = recipe_list(arena, recipe, build ? recipe_source(recipe, build->label) : NULL,
			   "imports");
	return 0;
}

/* On failure, *kind says whether another build of the package might do. */
static int import_extension(struct job *job, const struct lock *lock,
			    const struct locked_package *package, const char *prefix,
			    enum import_failure *kind, struct error *err)
{
	const struct confinement confinement = {.prefix = prefix, .wish = job->settings.sandbox};
	struct strings modules;

	*kind = IMPORT_BROKEN;
	if (list_modules(job, lock, package, prefix, &modules, err) < 0)
		return -1;
	if (!modules.count)
		return 0;
	if (check_imports_confined(&confinement, &modules, true, IMPORT_SECONDS, err) == 0) {
		report_note(job->reporter, "ran on the CPU: %s %s imports", package->name,
			    package->version);
		return 0;
	}
	if (err->cause == CAUSE_NO_SANDBOX) {
		report_warning(job->reporter, cause_name(err->cause), "%s %s: %s", package->name,
			       package->version, err->message);
		return 0;
	}
	*kind = import_failure_classify(err, job->host.glibc);
	if (*kind == IMPORT_INCONCLUSIVE) {
		report_warning(job->reporter, "unverified",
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

static void remember_failure(struct job *job, const struct lock *lock,
			     const struct locked_package *package, const struct error *err)
{
	const char *last_line = strrchr(err->message, '\n');

	wheel_failure_keep(job->catalog, &package->artifact,
			   &(struct load_failure){lock->stack.torch, lock->stack.origin,
						  lock->stack.variant,
						  last_line ? last_line + 1 : err->message});
}

int verify_imports(struct job *job, const struct changed_prefix *prefix, struct recourse *recourse,
		   struct error *err)
{
	const struct lock *lock = prefix->lock;
	enum import_failure kind;

	VEC_EACH(package, &lock->packages) {
		if (!needs_check(job, prefix, package) ||
		    import_extension(job, lock, package, prefix->path, &kind, err) == 0)
			continue;
		recourse->is_of_python = kind == IMPORT_BROKEN && err->cause == CAUSE_IMPORT_FAILED;
		if (package->build || kind != IMPORT_BINARY_UNFIT)
			return -1;
		remember_failure(job, lock, package, err);
		recourse->unfit = package;
		return advise_planning_again(err);
	}
	return 0;
}

static struct finding finding_of(struct arena *arena, const struct error *failure)
{
	const struct strings lines = strings_split(arena, failure->message, "\n");
	struct finding finding = {.code = "import-failed",
				  .message = lines.items[0],
				  .advice = *failure->advice ? arena_strdup(arena, failure->advice)
							     : NULL};

	for (size_t i = 1; i < lines.count; i++)
		VEC_PUSH(arena, &finding.evidence, lines.items[i]);
	return finding;
}

int verify_all_imports(struct job *job, const struct lock *lock, const char *prefix,
		       struct findings *findings, struct error *err)
{
	enum import_failure kind;

	VEC_EACH(package, &lock->packages) {
		if (!is_extension(job, lock, package) || is_own(lock, package) ||
		    import_extension(job, lock, package, prefix, &kind, err) == 0)
			continue;
		if (err->cause != CAUSE_IMPORT_FAILED)
			return -1;
		VEC_PUSH(job->arena, findings, finding_of(job->arena, err));
	}
	return 0;
}
