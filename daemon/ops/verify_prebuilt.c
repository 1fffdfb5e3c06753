/* A prebuilt wheel's name says which torch it is for, and nothing of GPUs or glibc. Its binaries
 * do. */
#include "base/file.h"
#include "db/recipe.h"
#include "formats/version.h"
#include "inspect/binary.h"
#include "inspect/coverage.h"
#include "ops/verify.h"
#include "sources/wheel_code.h"

bool is_prebuilt_extension(struct job *job, const struct lock *lock,
			   const struct locked_package *package)
{
	const cJSON *recipe = NULL;

	if (package->build || !lock->stack.torch)
		return false;
	if (text_equal(package->artifact.source, SOURCE_PREBUILT))
		return true;
	return matrix_has_recipe(job->matrix, package->name) &&
	       !matrix_is_companion(job->matrix, package->name) &&
	       text_ends(package->artifact.path, ".whl") &&
	       !text_ends(package->artifact.path, "-any.whl") &&
	       matrix_recipe(job->arena, job->matrix, package->name, &recipe, IGNORE_ERROR) == 0 &&
	       recipe_covers(recipe, package->version);
}

int advise_planning_again(struct error *err)
{
	error_advice(err, "To plan again without this wheel:");
	return error_fix(err, "envd install --refresh");
}

static int refuse_unreadable(const struct locked_package *package, struct error *err)
{
	error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
	return error_context(err, "the prebuilt wheel of %s", package->name);
}

static int check_glibc(struct job *job, const struct locked_package *package,
		       const struct strings *libraries, struct error *err)
{
	const char *newest = NULL, *glibc = job->host.glibc;

	VEC_EACH(library, libraries) {
		struct elf_info elf;
		const char *needed;

		if (elf_read(job->arena, *library, &elf, err) < 0)
			return refuse_unreadable(package, err);
		needed = binary_version_needed(&elf, "GLIBC_");
		if (needed && (!newest || version_text_compare(needed, newest) > 0))
			newest = needed;
	}
	if (!newest || !glibc || version_text_compare(newest, glibc) <= 0)
		return 0;
	wheel_glibc_keep(job->catalog, &package->artifact, newest);
	error_set(err, STATUS_PROBLEM, CAUSE_GLIBC_TOO_OLD,
		  "the prebuilt wheel of %s %s needs glibc %s, and the host has %s", package->name,
		  package->version, newest, glibc);
	return advise_planning_again(err);
}

static int check_gpu_code(struct job *job, const struct lock *lock,
			  const struct locked_package *package, const struct strings *libraries,
			  struct error *err)
{
	struct arena *arena = job->arena;
	const struct capabilities gpus = host_capabilities(arena, &lock->host);
	struct gpu_code code = {0};
	struct capabilities gaps;
	struct strings cubins;

	if (coverage_of_files(arena, libraries, &code, err) < 0)
		return refuse_unreadable(package, err);
	gaps = coverage_gaps(arena, job->matrix, &code, &gpus);
	if (!gaps.count)
		return 0;
	cubins = gpu_targets_spell(arena, &code.cubins);
	wheel_gaps_keep(job->catalog, &package->artifact, &gaps);
	error_set(err, STATUS_PROBLEM, CAUSE_EXTENSION_ARCH,
		  "the prebuilt wheel of %s %s has no code for %s: its binaries hold %s",
		  package->name, package->version, capability_sm(arena, gaps.items[0]),
		  cubins.count ? strings_in_words(arena, &cubins, "and") : "no GPU code at all");
	return advise_planning_again(err);
}

int verify_wheel_code(struct job *job, const struct lock *lock, const struct stocked *item,
		      struct error *err)
{
	const struct locked_package *package = item->package;
	struct strings libraries = {0};

	if (!is_prebuilt_extension(job, lock, package))
		return 0;
	VEC_EACH(file, &item->entry->files)
		if (text_ends(file->path, ".so"))
			VEC_PUSH(job->arena, &libraries,
				 path_join(job->arena, item->entry->tree, file->path));
	if (check_glibc(job, package, &libraries, err) < 0)
		return -1;
	/* A wheel from elsewhere may be meant for the CPU, or compile its kernels when they run. */
	if (!text_equal(package->artifact.source, SOURCE_PREBUILT) || !lock->stack.cuda ||
	    !lock->host.gpus.count)
		return 0;
	return check_gpu_code(job, lock, package, &libraries, err);
}

/* Whether the next plan will pass this wheel over. */
static bool is_known_unfit(struct job *job, const struct lock *lock, const struct artifact *wheel,
			   const struct error *failure)
{
	if (failure->cause == CAUSE_GLIBC_TOO_OLD)
		return wheel_glibc_recall(job->catalog, wheel);
	return wheel_gap_recall(job->catalog, wheel, &lock->host);
}

/* What an earlier lock had is not fetched again for this: verify() reads it if it arrives. */
static bool is_out_of_hand(struct job *job, const struct lock *earlier,
			   const struct locked_package *package)
{
	const struct locked_package *before =
		earlier ? locked_find(&earlier->packages, package->name, package->kind) : NULL;
	const char *hash = package->artifact.sha256;

	return before && hash && text_equal(before->artifact.sha256, hash) &&
	       !store_lookup(job->arena, &job->catalog->store, hash);
}

int verify_prebuilt(struct job *job, const struct lock *lock, const struct lock *earlier,
		    struct error *err)
{
	int news = 0;

	VEC_EACH(package, &lock->packages) {
		const struct artifact as_planned = package->artifact;
		struct stocked item = {.package = package};

		if (!is_prebuilt_extension(job, lock, package) ||
		    is_out_of_hand(job, earlier, package))
			continue;
		if (artifact_fetch(job->catalog, &package->artifact, &item.entry, err) < 0)
			return -1;
		if (verify_wheel_code(job, lock, &item, err) == 0)
			continue;
		if (!is_known_unfit(job, lock, &as_planned, err))
			return -1;
		report_warning(job->reporter, "prebuilt-unfit", "%s", err->message);
		news = 1;
	}
	return news;
}
