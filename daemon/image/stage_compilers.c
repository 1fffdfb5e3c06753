/*
 * Gives the image the compilers of an environment that compiles at import. They are installed for
 * the scratch folder, since their wrappers are made by running them, and are then pointed at the
 * image's prefix.
 */
#include <limits.h>

#include "base/file.h"
#include "env/elsewhere.h"
#include "image/stage.h"
#include "install/fetch_list.h"
#include "install/prefix_compilers.h"

enum {
	SCRIPT_LIMIT = 1 << 20
};

/* A link to anything else of this machine's is dropped. */
static int redirect_link(struct arena *arena, const char *path, const char *staged,
			 struct error *err)
{
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) < 0)
		return error_errno(err, "cannot read '%s'", path);
	if (*target != '/')
		return 0;
	if (unlink(path) < 0 ||
	    (path_is_within(target, staged) &&
	     symlink(text_replace(arena, target, staged, IMAGE_PREFIX), path) < 0))
		return error_errno(err, "cannot replace '%s'", path);
	return 0;
}

/* The wrappers hide the paths of the toolkit's store entries from what they compile, and so hold
 * them. */
static const char *without_store_paths(struct arena *arena, const char *script,
				       const struct fetch_list *toolchain)
{
	VEC_EACH(item, toolchain) {
		const char *map =
			text_shell_word(arena, arena_printf(arena, "%s=cuda", item->entry->tree));

		script = text_replace(arena, script,
				      arena_printf(arena, " -ffile-prefix-map=%s", map), "");
	}
	return script;
}

static int redirect(const char *path, const char *staged, const struct fetch_list *toolchain,
		    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct stat status;
	const char *script;
	struct slice text;

	if (lstat(path, &status) < 0)
		return error_errno(err, "cannot read '%s'", path);
	if (S_ISLNK(status.st_mode))
		return redirect_link(scratch, path, staged, err);
	text = file_read_or_empty(scratch, path, SCRIPT_LIMIT);
	if (strlen(text.data) != text.length || !strstr(text.data, staged))
		return 0;
	script = without_store_paths(
		scratch, text_replace(scratch, text.data, staged, IMAGE_PREFIX), toolchain);
	return file_publish_unsynced(path, slice_of(script), status.st_mode & ACCESSPERMS, err);
}

/* conda's packages have their prefix in binaries too, so they are linked anew. */
static int relink_conda(struct arena *arena, const struct fetch_list *toolchain, const char *folder,
			struct error *err)
{
	struct env_spec spec = {0};

	VEC_EACH(item, toolchain)
		if (text_equal(item->package->artifact.source, SOURCE_CONDA))
			VEC_PUSH(arena, &spec.packages, fetch_item_for_env(item));
	return env_populate_elsewhere(arena, folder, IMAGE_PREFIX "/" STAGED_TOOLCHAIN "/conda",
				      &spec, NULL, &(struct map){0}, err);
}

int stage_add_compilers(struct catalog *catalog, const struct stage *stage, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *root = path_join(arena, stage->folder, STAGED_TOOLCHAIN),
		   *conda = path_join(arena, root, "conda");
	struct fetch_list toolchain = {0};
	struct strings paths;

	if (!stage->set.toolchain.is_installed)
		return 0;
	fetch_list_add(arena, &toolchain, &stage->set.toolchain.packages);
	if (fetch_list_download(catalog, &toolchain, err) < 0 ||
	    compilers_install(catalog, &stage->set, stage->folder, err) < 0)
		return -1;
	/* The inventory's first line is a hash over the scratch folder's path. */
	if (tree_remove(conda) < 0 || tree_remove(path_join(arena, root, "inventory")) < 0)
		return error_errno(err, "cannot change '%s'", root);
	if (tree_list(arena, root, &paths, err) < 0)
		return -1;
	VEC_EACH(path, &paths)
		if (redirect(path_join(arena, root, *path), stage->folder, &toolchain, err) < 0)
			return -1;
	return relink_conda(arena, &toolchain, conda, err);
}
