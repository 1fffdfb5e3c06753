#include "ops/bundled.h"

#include <stdio.h>

#include "base/file.h"
#include "formats/url.h"
#include "ops/cargo.h"
#include "ops/compile.h"
#include "ops/kept_build.h"
#include "store/bundle.h"
#include "store/scratch.h"

enum {
	LOCK_LIMIT = 256 << 20
};

const char *bundled_file_name(struct arena *arena, const struct artifact *artifact)
{
	return path_name(text_equal(artifact->source, SOURCE_URL)
				 ? url_file_name(arena, artifact->url)
				 : artifact->path);
}

const char *bundled_archive(struct arena *arena, const struct artifact *artifact)
{
	return arena_printf(arena, "files/%s/%s", artifact->sha256,
			    bundled_file_name(arena, artifact));
}

const char *bundled_build(struct arena *arena, const struct lock *lock,
			  const struct locked_package *package)
{
	return arena_printf(arena, "builds/%td", package - lock->packages.items);
}

bool is_bundled_as_wheel(const struct locked_package *package)
{
	return package->build && !package->artifact.is_editable;
}

const char *bundled_lock_folder(struct job *job)
{
	return path_absolute(job->arena, path_parent(job->arena, job_lock_path(job)));
}

static int lacks(const struct locked_package *package, struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE,
			 "it lacks %s %s, which its lock names", package->name, package->version);
}

static int unload_archives(struct job *job, const struct lock *lock, const char *folder,
			   struct error *err)
{
	struct arena *arena = job->arena;
	const struct stock cargo = cargo_of(arena, lock);

	VEC_EACH(item, &cargo) {
		struct artifact *artifact = &item->package->artifact;
		const char *carried = arena_printf(arena, "%s/files/%s", folder,
						   artifact->sha256 ? artifact->sha256 : "");
		const struct strings names = folder_names(arena, carried);

		/* A variable may hide the file's name from the lock. */
		if (!artifact->sha256 || !names.count)
			return lacks(item->package, err);
		artifact->url = url_from_path(arena, path_join(arena, carried, names.items[0]));
	}
	if (stock_fetch(job, &cargo, err) < 0)
		return -1;
	VEC_EACH(item, &cargo)
		item->package->artifact.url = NULL;
	return 0;
}

static int unload_build(struct job *job, const struct lock *lock,
			const struct locked_package *package, const char *folder, struct error *err)
{
	const char *carried =
		path_join(job->arena, folder, bundled_build(job->arena, lock, package));
	const char *wheel = kept_build_wheel(job->arena, carried);
	const struct store_entry *present;
	struct build_record record;
	const char *fresh;

	if (!wheel || !package->build->key)
		return lacks(package, err);
	AUTO_CLOSE int held = kept_build_lock(job, package->build->key, true, err);

	if (held < 0 ||
	    kept_build_load(job, kept_build_folder(job, package->build->key), &present, err) < 0)
		return -1;
	if (present)
		return 0;
	/* Only the wheel is taken: nothing beside it may claim that it was built here. */
	if (kept_build_describe(job, lock, package, wheel, &record, err) < 0 ||
	    scratch_make(job->arena, job->settings.home, "carried", &fresh, err) < 0)
		return -1;
	if (rename(wheel, path_join(job->arena, fresh, record.filename)) < 0)
		return error_errno(err, "cannot move '%s'", wheel);
	return kept_build_add(job, fresh, &record, err);
}

/* Keys are made anew, since this machine may have another compiler, or none. */
static int unload(struct job *job, const char *folder, struct lock *out, struct error *err)
{
	struct slice text;

	if (file_read(job->arena, path_join(job->arena, folder, BUNDLED_LOCK), LOCK_LIMIT, &text,
		      err) < 0)
		return error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE, "it holds no lock");
	if (lock_parse(job->arena, text.data, out, err) < 0)
		return error_context(err, "in its lock");
	*out = lock_placed_in(job->arena, out, bundled_lock_folder(job));
	job->catalog = catalog_new(job->arena, &job->settings, out->host.machine, job->reporter);
	job->catalog->matrix = job->matrix;
	if (unload_archives(job, out, folder, err) < 0 || compile_name_builds(job, out, err) < 0)
		return -1;
	VEC_EACH(package, &out->packages)
		if (is_bundled_as_wheel(package) &&
		    unload_build(job, out, package, folder, err) < 0)
			return -1;
	return 0;
}

int bundle_unload(struct job *job, const char *path, struct lock *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder;

	if (scratch_make(scratch, job->settings.home, "bundle", &folder, err) < 0 ||
	    bundle_extract(path, folder, err) < 0)
		return -1;
	if (unload(job, folder, out, err) < 0)
		return error_context(err, "cannot use the bundle '%s'", path);
	return 0;
}
