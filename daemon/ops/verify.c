#include "ops/verify.h"

#include <fnmatch.h>

#include "build/import_check.h"
#include "db/recipe.h"
#include "inspect/coverage.h"
#include "inspect/torch_files.h"
#include "ops/compile.h"

enum {
	IMPORT_SECONDS = 300
};

static int read_installed_torch(struct arena *arena, const char *prefix, const char *python,
				struct torch_files *out, struct error *err)
{
	const char *root = arena_printf(arena, "%s/lib/python%s/site-packages", prefix, python);

	if (torch_files_read_gpu_code(arena, root, out, err) == 0)
		return 0;
	return err->status == STATUS_USAGE ? error_reclassify(err, STATUS_SOURCE, "source-failed")
					   : -1;
}

static int verify_torch(struct job *job, const struct lock *lock, const char *prefix,
			struct error *err)
{
	struct arena *arena = job->arena;
	const struct capabilities gpus = host_capabilities(arena, &lock->host);
	struct gpu_code code = {0};
	struct capabilities gaps;
	struct torch_files torch;
	struct strings cubins;

	if (read_installed_torch(arena, prefix, lock->python, &torch, err) < 0)
		return -1;
	if (!torch.has_libraries) {
		report_warning(job->reporter, "unverified",
			       "torch's libraries were not found, so its GPU code was not read");
		return 0;
	}
	VEC_EACH(target, &torch.found.cubins)
		if (capabilities_contain(&torch.cubins, target->capability))
			gpu_targets_add(arena, &code.cubins, *target);
	cubins = capabilities_texts(arena, &torch.cubins);
	gaps = coverage_gaps(arena, job->matrix, &code, &gpus);
	if (!gaps.count) {
		report_note(job->reporter, "read from torch's binaries: code for %s",
			    strings_in_words(arena, &cubins, "and"));
		return 0;
	}
	error_set(
		err, STATUS_PROBLEM, cubins.count ? "arch-unsupported" : "cpu-build",
		"torch %s has no code for %s, although the plan expected it\nIts binaries hold %s.",
		lock->stack.torch, capability_sm(arena, gaps.items[0]),
		cubins.count ? strings_in_words(arena, &cubins, "and") : "no GPU code at all");
	return error_advice(err,
			    "Ask for another version, or check which build your index serves.");
}

static struct strings top_level_modules(struct arena *arena, const struct stocked *item)
{
	const struct store_entry *wheel = item->entry;
	struct strings modules = {0};
	struct error unread;
	struct slice text;

	/* An editable's wheel holds only their names. */
	VEC_EACH(file, &wheel->files)
		if (item->package->artifact.is_editable &&
		    text_ends(file->path, ".dist-info/top_level.txt") &&
		    store_entry_read(arena, wheel, file->path, &text, &unread) == 0)
			return strings_split(arena, text.data, "\r\n");
	VEC_EACH(file, &wheel->files)
		if ((fnmatch("*/__init__.py", file->path, FNM_PATHNAME) == 0 ||
		     fnmatch("*.so", file->path, FNM_PATHNAME) == 0) &&
		    !text_starts(file->path, "test"))
			strings_add_once(
				arena, &modules,
				arena_strndup(arena, file->path, strcspn(file->path, "/.")));
	return modules;
}

/*
 * Without a recipe, an import may also fail for want of something that the package never declared.
 */
static int verify_extension(struct job *job, const struct lock *lock, const struct stocked *item,
			    const char *prefix, struct error *err)
{
	const struct locked_package *package = item->package;
	struct strings modules;
	const cJSON *recipe, *source = NULL;

	/* The check of a project loads its modules, and does so confined. */
	if (strings_contain(&lock->request.own, package->name))
		return 0;
	if ((package->build
		     ? compile_recipe(job, package->build, &recipe, err)
		     : matrix_recipe(job->arena, job->matrix, package->name, &recipe, err)) < 0)
		return -1;
	if (package->build)
		source = recipe_source(recipe, package->build->label);
	modules = recipe ? recipe_list(job->arena, recipe, source, "imports")
			 : top_level_modules(job->arena, item);
	if (check_imports(prefix, &modules, true, IMPORT_SECONDS, err) == 0) {
		report_note(job->reporter, "ran on the CPU: %s %s imports", package->name,
			    package->version);
		return 0;
	}
	error_context(err, "%s %s", package->name, package->version);
	if (recipe || err->status != STATUS_BUILD || strstr(err->message, "undefined symbol"))
		return -1;
	report_warning(job->reporter, err->code, "%s", err->message);
	return 0;
}

static bool is_extension(const struct locked_package *package)
{
	return package->build ? package->build->uses_torch
			      : text_equal(package->artifact.source, SOURCE_PREBUILT);
}

int verify(struct job *job, const struct lock *lock, const struct stock *arrived,
	   const char *prefix, struct error *err)
{
	if (lock->stack.cuda && lock->host.gpus.count && verify_torch(job, lock, prefix, err) < 0)
		return -1;
	VEC_EACH(item, arrived)
		if (is_extension(item->package) &&
		    (verify_wheel_code(job, lock, item, err) < 0 ||
		     verify_extension(job, lock, item, prefix, err) < 0))
			return error_blame(err, item->package->name, item->package->version);
	return verify_on_gpu(job, lock, prefix, err);
}
