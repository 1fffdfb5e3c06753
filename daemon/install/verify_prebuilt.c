/*
 * A prebuilt wheel's name tells which torch it is for. Only its binaries tell which GPUs and glibc.
 */
#include "base/file.h"
#include "db/recipe.h"
#include "formats/python/version.h"
#include "inspect/binary.h"
#include "install/loop.h"
#include "install/verify.h"
#include "sources/wheel_faults.h"

bool is_prebuilt_extension(const struct context *context, const struct locked_set *set,
			   const struct locked_package *package)
{
	const cJSON *recipe = matrix_find_recipe(context->matrix, package->name);

	if (package->build || !set->stack.torch)
		return false;
	if (text_equal(package->artifact.source, SOURCE_PREBUILT))
		return true;
	return recipe && !matrix_is_companion(context->matrix, package->name) &&
	       text_ends(package->artifact.path, ".whl") &&
	       !text_ends(package->artifact.path, "-any.whl") &&

	       recipe_covers(recipe, package->version);
}

int advise_planning_again(struct error *err)
{
	error_advice(err, "To plan again without this wheel:");
	return error_fix(err, "envd install --refresh");
}

static int check_glibc(const struct context *context, const struct locked_package *package,
		       const char *newest, struct error *err)
{
	const char *glibc = context->host.glibc;

	if (!newest || !glibc || version_text_compare(newest, glibc) <= 0)
		return 0;
	wheel_glibc_keep(context->catalog, &package->artifact, newest);
	error_set(err, STATUS_PROBLEM, CAUSE_GLIBC_TOO_OLD,
		  "the prebuilt wheel of %s %s needs glibc %s, and the host has %s", package->name,
		  package->version, newest, glibc);
	return advise_planning_again(err);
}

static int check_gpu_code(const struct context *context, const struct locked_set *set,
			  const struct locked_package *package, const struct gpu_code *code,
			  struct error *err)
{
	struct arena *arena = context->arena;
	const struct capabilities gpus = host_capabilities(arena, &set->host);
	const struct capabilities gaps = coverage_gaps(arena, context->matrix, code, &gpus);
	const struct strings cubins = gpu_targets_spell(arena, &code->cubins);

	if (!gaps.count)
		return 0;
	wheel_gaps_keep(context->catalog, &package->artifact, &gaps);
	error_set(err, STATUS_PROBLEM, CAUSE_EXTENSION_ARCH,
		  "the prebuilt wheel of %s %s has no code for %s: its binaries hold %s",
		  package->name, package->version, capability_sm(arena, gaps.items[0]),
		  cubins.count ? strings_in_words(arena, &cubins, "and") : "no GPU code at all");
	return advise_planning_again(err);
}

int verify_wheel_code(const struct context *context, const struct locked_set *set,
		      const struct fetch_item *item, struct error *err)
{
	const struct locked_package *package = item->package;
	/* A wheel from elsewhere may be meant for the CPU, or compile its kernels when they run. */
	const bool needs_code = text_equal(package->artifact.source, SOURCE_PREBUILT) &&
				set->stack.cuda && set->host.gpus.count;
	struct strings libraries = {0};
	struct gpu_code code = {0};
	const char *glibc = NULL;

	if (!is_prebuilt_extension(context, set, package))
		return 0;
	VEC_EACH(file, &item->entry->files)
		if (text_ends(file->path, ".so"))
			VEC_PUSH(context->arena, &libraries,
				 path_join(context->arena, item->entry->tree, file->path));
	if (binaries_read(context->arena, &libraries, needs_code ? &code : NULL, &glibc, err) < 0) {
		if (err->status != STATUS_CANCELLED)
			error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
		return error_context(err, "the prebuilt wheel of %s", package->name);
	}
	if (check_glibc(context, package, glibc, err) < 0)
		return -1;
	return needs_code ? check_gpu_code(context, set, package, &code, err) : 0;
}

/* Whether the next plan will pass this wheel over. */
static bool is_known_unfit(const struct context *context, const struct locked_set *set,
			   const struct artifact *wheel, const struct error *failure)
{
	if (failure->cause == CAUSE_GLIBC_TOO_OLD)
		return wheel_glibc_recall(context->catalog, wheel);
	return wheel_gap_recall(context->catalog, wheel, &set->host);
}

/* Such a wheel is not downloaded only to be read. verify() reads it if it has to be linked. */
static bool is_installed_and_evicted(const struct context *context,
				     const struct locked_set *earlier,
				     const struct locked_package *package)
{
	const struct locked_package *before =
		earlier ? locked_find(&earlier->packages, package->name, package->kind) : NULL;
	const char *hash = package->artifact.sha256;

	return before && hash && text_equal(before->artifact.sha256, hash) &&
	       !store_lookup(context->arena, &context->catalog->store, hash);
}

int verify_prebuilt(const struct context *context, const struct locked_set *set,
		    const struct locked_set *earlier, struct error *err)
{
	int reason = REPLAN_NONE;

	VEC_EACH(package, &set->packages) {
		const struct artifact as_planned = package->artifact;
		struct fetch_item item = {.package = package};

		if (!is_prebuilt_extension(context, set, package) ||
		    is_installed_and_evicted(context, earlier, package))
			continue;
		if (artifact_fetch(context->catalog, &package->artifact, &item.entry, err) < 0)
			return -1;
		if (verify_wheel_code(context, set, &item, err) == 0)
			continue;
		if (!is_known_unfit(context, set, &as_planned, err))
			return -1;
		report_warning(context->reporter, "prebuilt-unfit", "%s", err->message);
		reason = REPLAN_UNFIT_WHEEL;
	}
	return reason;
}
