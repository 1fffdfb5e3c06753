#include "install/bundle_contents.h"

#include <stdio.h>

#include "base/file.h"
#include "formats/web/url.h"
#include "install/build_run.h"
#include "install/fetch_list.h"
#include "install/kept_build.h"
#include "install/lock_files.h"
#include "store/bundle.h"
#include "store/usage.h"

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
	size_t place = 0;

	VEC_EACH(set, lock)
		VEC_EACH(each, &set->packages) {
			if (each == package)
				return arena_printf(arena, "builds/%zu", place);
			place++;
		}
	return "builds";
}

bool is_bundled_as_wheel(const struct locked_package *package)
{
	return package->build && !package->artifact.is_editable;
}

static int lacks(const struct locked_package *package, struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE,
			 "it lacks %s %s, which its lock names", package->name, package->version);
}

static int import_archives(struct context *context, const struct locked_set *set,
			   const char *folder, struct error *err)
{
	struct arena *arena = context->arena;
	const struct fetch_list ready = fetch_list_for_sync(arena, set);

	VEC_EACH(item, &ready) {
		struct artifact *artifact = &item->package->artifact;
		const char *carried = arena_printf(arena, "%s/files/%s", folder,
						   artifact->sha256 ? artifact->sha256 : "");
		const struct strings names = folder_names(arena, carried);

		/* A variable may hide the file's name from the lock. */
		if (!artifact->sha256 || !names.count)
			return lacks(item->package, err);
		artifact->url = url_from_path(arena, path_join(arena, carried, names.items[0]));
	}
	if (fetch_list_download(context->catalog, &ready, err) < 0)
		return -1;
	VEC_EACH(item, &ready)
		item->package->artifact.url = NULL;
	return 0;
}

static int import_build(struct context *context, const struct locked_set *set,
			const struct locked_package *package, const char *carried,
			struct error *err)
{
	const char *wheel = kept_build_wheel(context->arena, carried);
	const struct store_entry *present;
	struct build_record record;
	const char *fresh;

	if (!wheel || !package->build->key)
		return lacks(package, err);
	AUTO_CLOSE int held = kept_build_lock(context->catalog, package->build->key, err);

	if (held < 0 || kept_build_load(context->catalog,
					kept_build_folder(context->catalog, package->build->key),
					&present, err) < 0)
		return -1;
	if (present)
		return 0;
	/*
	 * Only the wheel is taken, so that no record in the bundle can claim that it was built
	 * here.
	 */
	if (kept_build_describe(context->catalog, set, package, wheel, &record, err) < 0 ||
	    scratch_make(context->arena, context->settings.home, "carried", &fresh, err) < 0)
		return -1;
	if (rename(wheel, path_join(context->arena, fresh, record.filename)) < 0)
		return error_errno(err, "cannot move '%s'", wheel);
	return kept_build_add(context->catalog, fresh, &record, err);
}

static int read_lock(struct context *context, const char *folder, struct lock *out,
		     struct error *err)
{
	struct slice text;

	if (file_read(context->arena, path_join(context->arena, folder, BUNDLED_LOCK), LOCK_LIMIT,
		      &text, err) < 0)
		return error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE, "it holds no lock");
	if (lock_parse(context->arena, text.data, out, err) < 0)
		return error_context(err, "in its lock");
	*out = lock_placed_in(context->arena, out,
			      lock_file_folder(context->arena, context_lock_path(context)));
	return 0;
}

/* Keys are made anew, since this machine may have another compiler, or none. */
static int import_set(struct context *context, const char *folder, const struct lock *lock,
		      struct locked_set *set, struct error *err)
{
	struct arena *arena = context->arena;

	context_open_sources(context, set->host.machine);
	if (import_archives(context, set, folder, err) < 0 ||
	    build_keys_assign(context->catalog, set, NULL, err) < 0)
		return -1;
	VEC_EACH(package, &set->packages)
		if (is_bundled_as_wheel(package) &&
		    import_build(context, set, package,
				 path_join(arena, folder, bundled_build(arena, lock, package)),
				 err) < 0)
			return -1;
	return 0;
}

static int choose_set(struct context *context, const struct lock *lock,
		      const struct locked_set *wanted, const struct locked_set *installed,
		      struct locked_set **out, struct error *err)
{
	*out = lock->count == 1 ? lock->items : wanted ? lock_find_for(lock, &wanted->host) : NULL;
	return *out ? 0 : set_choose(context, lock, &context->options.hosts, installed, out, err);
}

int bundle_import(struct context *context, const char *path, const struct locked_set *wanted,
		  const struct locked_set *installed, struct locked_set *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct locked_set *set;
	const char *folder;
	struct lock lock;

	if (scratch_make(scratch, context->settings.home, "bundle", &folder, err) < 0 ||
	    bundle_extract(path, folder, err) < 0)
		return -1;
	if (read_lock(context, folder, &lock, err) < 0 ||
	    choose_set(context, &lock, wanted, installed, &set, err) < 0 ||
	    import_set(context, folder, &lock, set, err) < 0)
		return error_context(err, "cannot use the bundle '%s'", path);
	*out = *set;
	return 0;
}
