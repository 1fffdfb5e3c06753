#include "project/submodules.h"

#include <stdio.h>

#include "base/file.h"
#include "formats/web/url.h"
#include "sources/git/git_source.h"
#include "sources/git/git_work.h"
#include "sources/git/gitmodules.h"

/* A link in the path could lead outside the project, and a .git holds programs that git runs. */
static bool is_safe_place(struct arena *arena, const char *root, const char *path)
{
	const char *place = path_join(arena, root, path);
	const struct strings parts = strings_split(arena, text_lower(arena, path), "/");

	return path_stays_inside(path) && !strings_contain(&parts, ".git") &&
	       !strings_contain(&parts, ".") && text_equal(path_absolute(arena, place), place);
}

static bool is_empty(struct arena *arena, const char *place)
{
	return !path_exists(place) || (path_is_folder(place) && !folder_names(arena, place).count);
}

struct submodules submodules_list(struct arena *arena, const char *root)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct submodules found = {0};
	const struct git_work *git;
	struct gitmodules modules;
	const char *parent;

	root = path_absolute(scratch, root);
	if (gitmodules_read(scratch, root, &modules, IGNORE_ERROR) < 0 || !modules.count)
		return found;
	git = git_work_find(scratch, root);
	parent = git_work_origin(git);
	if (!parent)
		parent = url_from_path(scratch, root);
	VEC_EACH(module, &modules) {
		const struct strings parts =
			strings_split(scratch, module->path ? module->path : "", "/");
		const char *path = strings_join(scratch, &parts, "/");
		const char *place = path_join(scratch, root, path), *url;

		if (!module->url || module->is_skipped || !is_safe_place(scratch, root, path) ||
		    (git && !git_work_submodule_commit(git, place)) ||
		    gitmodules_locate(scratch, parent, module->url, &url, IGNORE_ERROR) < 0)
			continue;
		VEC_PUSH(arena, &found,
			 (struct submodule){.path = arena_strdup(arena, path),
					    .url = arena_strdup(arena, url),
					    .commit = arena_strdup(
						    arena, git_work_submodule_commit(git, place)),
					    .is_empty = is_empty(scratch, place)});
	}
	return found;
}

int submodule_fill(struct catalog *catalog, const char *root, const struct submodule *submodule,
		   struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *place, *aside, *clone;

	root = path_absolute(scratch, root);
	place = path_join(scratch, root, submodule->path);
	if (!is_safe_place(scratch, root, submodule->path))
		return error_input(err, "the submodule '%s' is not a folder of the project",
				   submodule->path);
	if (!is_empty(scratch, place))
		return 0;
	if (folder_make(path_parent(scratch, place), err) < 0 ||
	    folder_make_temporary(scratch, path_beside(scratch, place, ".submodule.envd-"), &aside,
				  err) < 0)
		return -1;
	clone = path_join(scratch, aside, "clone");
	if (git_source_clone(catalog->http, submodule->url, submodule->commit, clone, err) < 0)
		return error_context(err, "cannot fill the submodule '%s'", submodule->path);
	/* This replaces only an empty folder. Another job may have filled it meanwhile. */
	if (rename(clone, place) < 0 && errno != ENOTEMPTY && errno != EEXIST)
		return error_errno(err, "cannot fill the submodule '%s'", submodule->path);
	return 0;
}
