#include "install/build_prefix.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "build/workspace.h"
#include "store/integrity.h"
#include "store/usage.h"

/* It changes whenever the same packages come to give another prefix. */
#define LAYOUT "1"

static int fill(struct arena *arena, const struct build_prefix *wanted, const char *folder,
		const char *final, struct error *err)
{
	if (env_populate(folder, final, wanted->spec, NULL, err) < 0)
		return -1;
	if (!wanted->foreign_folders.count)
		return 0;
	return file_write(arena_printf(arena, "%s/lib/python%s/site-packages/envd-foreign.pth",
				       folder, wanted->spec->python_version),
			  slice_of(strings_join(arena, &wanted->foreign_folders, "\n")), 0666, err);
}

/* A prefix has its own path written into it, and machines may mount the home at different ones. */
static const char *identity_of(struct arena *arena, const struct build_prefix *wanted,
			       const char *parent)
{
	const struct env_spec *spec = wanted->spec;
	struct buffer identity = {.arena = arena};

	buffer_printf(&identity, LAYOUT " %s\n%s\n", parent,
		      spec->python_version ? spec->python_version : "");
	if (spec->base_python)
		buffer_printf(&identity, "%s %s\n", spec->base_python, spec->base_version);
	VEC_EACH(package, &spec->packages)
		buffer_printf(&identity, "%s %d %" PRId64 "\n", package->id,
			      entry_is_repacked(path_parent(arena, package->entry->tree)),
			      package->repacked_until);
	buffer_puts(&identity, strings_join(arena, &wanted->foreign_folders, "\n"));
	return sha256_of(arena, buffer_slice(&identity));
}

static int keep(const struct build_prefix *wanted, const char *kept, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE int held = file_lock(arena_printf(scratch, "%s.lock", kept), true, err);
	char *aside = arena_printf(scratch, "%s.%s.tmp", kept, random_hex(scratch));

	if (held < 0)
		return -1;
	if (path_exists(kept))
		return 0;
	if (fill(scratch, wanted, aside, kept, err) == 0 && env_sync_tree(aside, NULL, err) == 0) {
		if (rename(aside, kept) == 0)
			return 0;
		error_errno(err, "cannot create '%s'", kept);
	}
	tree_remove(aside);
	return -1;
}

int build_prefix_make(struct catalog *catalog, const struct build_prefix *wanted,
		      const char **folder, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *parent = path_absolute(arena, catalog_home_path(catalog, "cache", "tools"));
	const char *name;

	if (!wanted->is_kept || !path_suits_compilers(parent))
		return fill(arena, wanted, *folder, NULL, err);
	name = identity_of(arena, wanted, parent);
	usage_hold(catalog->settings->home, catalog_home_path(catalog, "cache/tools", name));
	*folder = path_join(arena, parent, name);
	return path_exists(*folder) ? 0 : keep(wanted, *folder, err);
}
