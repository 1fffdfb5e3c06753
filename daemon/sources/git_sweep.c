/*
 * An earlier release named a tree by its commit alone, as a user might too. It is envd's if one of
 * the repositories that envd has fetched holds that commit.
 */
#include <git2.h>

#include "base/file.h"
#include "sources/git.h"
#include "store/ownership.h"
#include "store/usage.h"

static bool holds_commit(const char *path, const char *commit)
{
	git_repository *repository = NULL;
	git_commit *found = NULL;
	git_oid id;
	const bool holds = git_oid_fromstr(&id, commit) == 0 &&
			   git_repository_open_bare(&repository, path) == 0 &&
			   git_commit_lookup(&found, repository, &id) == 0;

	git_commit_free(found);
	git_repository_free(repository);
	return holds;
}

static bool was_fetched(struct arena *arena, const char *home, const char *commit)
{
	const char *folder = path_join(arena, home, "cache/git");
	const struct strings names = folder_names(arena, folder);
	bool is_found = false;

	if (git_libgit2_init() < 0)
		return false;
	VEC_EACH(name, &names) {
		const char *path = path_join(arena, folder, *name);

		is_found = is_found || (path_matches(HEX_64, *name) && is_own_repository(path) &&
					holds_commit(path, commit));
	}
	git_libgit2_shutdown();
	return is_found;
}

void git_sweep_unsynced_trees(const char *home)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const char *folder = path_join(arena, home, "cache/trees");
	const struct strings names = folder_names(arena, folder);

	VEC_EACH(name, &names) {
		const char *path = path_join(arena, folder, *name);

		if (path_matches(HEX_40, *name) && !path_exists(path_join(arena, path, ".git")) &&
		    was_fetched(arena, home, *name))
			usage_evict(home, path, IGNORE_ERROR);
	}
}
