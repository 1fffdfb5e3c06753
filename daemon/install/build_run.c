#include "install/build_run.h"

#include "base/file.h"
#include "build/editable.h"
#include "build/sandbox/sandbox.h"
#include "install/build_retry.h"
#include "install/kept_build.h"
#include "install/node_work.h"

static int load_kept(struct catalog *catalog, const struct locked_package *package,
		     const struct store_entry **entry, struct error *err)
{
	const char *folder = kept_build_folder(catalog, package->build->key);

	if (package->artifact.is_editable && !editable_modules_are_intact(folder))
		return 0;
	if (kept_build_load(catalog, folder, entry, err) < 0)
		return -1;
	return *entry ? shared_build_offer(catalog, package, err) : 0;
}

/* The caller holds the key's file lock, and another command may have done the work meanwhile. */
static int load_kept_or_shared(struct catalog *catalog, const struct locked_package *package,
			       const struct store_entry **entry, struct error *err)
{
	if (load_kept(catalog, package, entry, err) < 0)
		return -1;
	if (*entry)
		return 0;
	if (shared_build_take(catalog, package, package->build->key, err) < 0)
		return -1;
	return load_kept(catalog, package, entry, err);
}

int build_look_up(struct catalog *catalog, const struct locked_package *package,
		  const struct store_entry **entry, struct error *err)
{
	if (load_kept(catalog, package, entry, err) < 0)
		return -1;
	if (*entry || !catalog->settings->lab.url)
		return 0;
	AUTO_CLOSE int held = kept_build_lock(catalog, package->build->key, err);

	return held < 0 ? -1 : load_kept_or_shared(catalog, package, entry, err);
}

static int make_wheel(struct catalog *catalog, const struct source_build *source, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct build_record record;
	struct build_spec work;
	const char *wheel;
	int64_t start;

	if (build_prepare(catalog, arena, source, &work, err) < 0)
		return -1;
	report_note(catalog->reporter, "building %s", work.name);
	start = clock_ms();
	if (build_wheel(arena, &work, &wheel, err) < 0 ||
	    kept_build_describe(catalog, source->set, source->package, wheel, &record, err) < 0)
		return -1;
	build_note_success(catalog, source);
	record.seconds = (clock_ms() - start) / 1000;
	record.sandboxed = sandbox_made(work.output_folder);
	return kept_build_add(catalog, work.output_folder, &record, err);
}

int build_run(struct catalog *catalog, const struct source_build *source,
	      const struct store_entry **entry, struct error *err)
{
	const struct locked_package *package = source->package;

	/* The node takes the key's lock, and leaves the wheel where the next step finds it. */
	if (node_build_await(catalog, source, err) < 0)
		return -1;
	AUTO_CLOSE int held = kept_build_lock(catalog, package->build->key, err);

	if (held < 0 || load_kept_or_shared(catalog, package, entry, err) < 0)
		return -1;
	if (!*entry &&
	    (make_wheel(catalog, source, err) < 0 || load_kept(catalog, package, entry, err) < 0))
		return -1;
	if (!*entry)
		return error_reclassify(err, STATUS_BUILD, CAUSE_BUILD_FAILED);
	shared_build_note_editable(catalog, package);
	return 0;
}
