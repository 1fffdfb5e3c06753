#include "ops/compile.h"

#include "base/file.h"
#include "build/in_place.h"
#include "build/sandbox.h"
#include "ops/kept_build.h"
#include "ops/shared_builds.h"

static int load_kept(struct job *job, struct stocked *item, struct error *err)
{
	const char *folder = kept_build_folder(job, item->package->build->key);

	if (item->package->artifact.is_editable && !in_place_is_intact(folder))
		return 0;
	if (kept_build_load(job, folder, &item->entry, err) < 0)
		return -1;
	return item->entry ? shared_build_offer(job, item->package, err) : 0;
}

/* The caller holds the key's lock, and another job may have done the work meanwhile. */
static int load_kept_or_shared(struct job *job, struct stocked *item, struct error *err)
{
	if (load_kept(job, item, err) < 0)
		return -1;
	if (item->entry)
		return 0;
	if (shared_build_take(job, item->package, item->package->build->key, err) < 0)
		return -1;
	return load_kept(job, item, err);
}

int compile_look_up(struct job *job, struct stocked *item, struct error *err)
{
	if (load_kept(job, item, err) < 0)
		return -1;
	if (item->entry || !job->settings.lab.url)
		return 0;
	AUTO_CLOSE int held = kept_build_lock(job, item->package->build->key, true, err);

	return held < 0 ? -1 : load_kept_or_shared(job, item, err);
}

static int run_build(struct job *job, const struct lock *lock, struct locked_package *package,
		     struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct build_record record;
	struct build_job work;
	const char *wheel;
	int64_t start;

	if (compile_prepare(job, arena, lock, package, &work, err) < 0)
		return -1;
	report_note(job->reporter, "building %s", work.name);
	start = clock_ms();
	if (build_wheel(arena, &work, &wheel, err) < 0 ||
	    kept_build_describe(job, lock, package, wheel, &record, err) < 0)
		return -1;
	record.seconds = (clock_ms() - start) / 1000;
	record.sandboxed = sandbox_made(work.output_folder);
	return kept_build_add(job, work.output_folder, &record, err);
}

int compile(struct job *job, const struct lock *lock, struct stocked *item, struct error *err)
{
	AUTO_CLOSE int held = kept_build_lock(job, item->package->build->key, true, err);

	if (held < 0 || load_kept_or_shared(job, item, err) < 0)
		return -1;
	if (!item->entry &&
	    (run_build(job, lock, item->package, err) < 0 || load_kept(job, item, err) < 0))
		return -1;
	if (!item->entry)
		return error_reclassify(err, STATUS_BUILD, CAUSE_BUILD_FAILED);
	return 0;
}
