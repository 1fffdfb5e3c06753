#include "sources/git/git_work.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/web/url.h"
#include "sources/git/cache.h"

struct git_work {
	struct arena *arena;
	git_repository *repository;
	git_index *index;
	const char *top;
	git_oid head; /* zero before the first commit */
};

static void release(void *object)
{
	struct git_work *work = object;

	git_index_free(work->index);
	git_repository_free(work->repository);
	git_libgit2_shutdown();
}

/*
 * A cheap test first, since starting libgit2 parses every certificate of the system, and so takes
 * longer than most commands do.
 */
static bool may_be_in_git(struct arena *arena, const char *folder)
{
	for (folder = path_absolute(arena, folder); !path_exists(path_join(arena, folder, ".git"));
	     folder = path_parent(arena, folder))
		if (text_equal(folder, "/"))
			return false;
	return true;
}

struct git_work *git_work_find(struct arena *arena, const char *folder)
{
	struct git_work *work = NEW(arena, struct git_work);

	if (!may_be_in_git(arena, folder) || git_libgit2_init() < 0)
		return NULL;
	work->arena = arena;
	arena_defer(arena, release, work);
	if (git_open_local(&work->repository, folder, 0) < 0 ||
	    !git_repository_workdir(work->repository) ||
	    git_repository_index(&work->index, work->repository) < 0)
		return NULL;
	work->top = path_absolute(arena, git_repository_workdir(work->repository));
	git_reference_name_to_id(&work->head, work->repository, "HEAD");
	return text_starts(folder, work->top) && !git_work_ignores(work, folder) ? work : NULL;
}

const char *git_work_relative(const struct git_work *work, const char *path)
{
	path += strlen(work->top);
	return path + (*path == '/');
}

bool git_work_ignores(const struct git_work *work, const char *path)
{
	const char *name = work ? git_work_relative(work, path) : "";
	int ignored = 0;
	size_t place;

	return *name && git_index_find(&place, work->index, name) < 0 &&
	       git_index_find_prefix(&place, work->index, arena_printf(work->arena, "%s/", name)) <
		       0 &&
	       git_ignore_path_is_ignored(&ignored, work->repository, name) == 0 && ignored;
}

const char *git_work_submodule_commit(const struct git_work *work, const char *path)
{
	const git_index_entry *entry =
		work ? git_index_get_bypath(work->index, git_work_relative(work, path), 0) : NULL;

	return entry && entry->mode == GIT_FILEMODE_COMMIT
		       ? arena_strdup(work->arena, git_oid_tostr_s(&entry->id))
		       : NULL;
}

const char *git_work_origin(const struct git_work *work)
{
	git_config *config = NULL;
	const char *address, *url = NULL;

	if (work && git_repository_config_snapshot(&config, work->repository) == 0 &&
	    git_config_get_string(&address, config, "remote.origin.url") == 0)
		url = git_url_of(work->arena, arena_strdup(work->arena, address));
	git_config_free(config);
	if (!url || url_scheme(work->arena, url))
		return url;
	return url_from_path(work->arena,
			     *url == '/' ? url : path_join(work->arena, work->top, url));
}

struct git_repository *git_work_repository(const struct git_work *work)
{
	return work->repository;
}

const char *git_work_history(struct arena *arena, const struct git_work *work)
{
	if (!work || git_oid_is_zero(&work->head))
		return NULL;
	return sha256_of(arena, slice_of(git_history_text(arena, work->repository, &work->head)));
}

/* Whether git must look at the copy's file. One that was left out must not make the copy dirty. */
static bool may_differ(const struct git_work *work, const char *copy, const git_index_entry *entry)
{
	struct stat real, copied;

	if (lstat(path_join(work->arena, work->top, entry->path), &real) < 0)
		return true;
	return lstat(path_join(work->arena, copy, entry->path), &copied) == 0 &&
	       S_ISREG(copied.st_mode) &&
	       (real.st_size != entry->file_size || real.st_mtim.tv_sec != entry->mtime.seconds ||
		real.st_mtim.tv_nsec != entry->mtime.nanoseconds);
}

int git_work_write_git_folder(const struct git_work *work, const char *copy, const char *git_folder,
			      struct error *err)
{
	struct strings touched = {0};

	for (size_t i = 0; i < git_index_entrycount(work->index); i++) {
		const git_index_entry *entry = git_index_get_byindex(work->index, i);

		if (may_differ(work, copy, entry))
			VEC_PUSH(work->arena, &touched, entry->path);
	}
	return git_folder_write(work->repository, &work->head, work->index, &touched, git_folder,
				err);
}
