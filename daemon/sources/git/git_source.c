#include "sources/git/git_source.h"

#include <strings.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/web/url.h"
#include "sources/git/cache.h"
#include "sources/git/gitmodules.h"

enum {
	FOLDER_DEPTH_LIMIT = 200,
	SUBMODULE_DEPTH_LIMIT = 10,
};

/* A tree's entry for a submodule. */
struct gitlink {
	const char *path, *commit;
};

struct checkout {
	struct arena *arena; /* outlives the repository's lock */
	const char *folder;
	bool with_repository;
	struct git_cache cache;
	struct VEC(struct gitlink) submodules;
};

int git_source_parse(struct arena *arena, const char *text, struct git_source *out,
		     struct error *err)
{
	const char *address = text + (text_starts(text, "git+") ? strlen("git+") : 0);
	char *url = arena_strndup(arena, address, strcspn(address, "#"));
	const char *server = strstr(url, "//");
	const char *path = server ? strchr(server + 2, '/') : url;
	char *at = path ? strrchr(path, '@') : NULL;

	if (url_check(url, err) < 0)
		return error_advice(
			err,
			"Write it as git+https://HOST/PATH@REF, or git+ssh://USER@HOST/PATH@REF.");
	*out = (struct git_source){url, NULL, url_fragment_value(arena, text, "subdirectory")};
	if (at) {
		*at = '\0';
		out->ref = url_decode(arena, at + 1);
	}
	if (out->ref && !*out->ref)
		return error_input(err, "the '@' after '%s' names no branch, tag or commit",
				   url_without_credentials(arena, url));
	if (out->subdirectory && !path_stays_inside(out->subdirectory))
		return error_input(err, "the subdirectory '%s' is not inside the repository",
				   out->subdirectory);
	return 0;
}

int git_source_resolve(struct arena *arena, struct http *http, const struct git_source *source,
		       const char **commit, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct git_cache cache;
	git_oid id;

	if (git_cache_open(scratch, http, source->url, &cache, err) < 0 ||
	    git_cache_find(&cache, source->ref, &id, err) < 0)
		return -1;
	*commit = arena_strdup(arena, git_oid_tostr_s(&id));
	return 0;
}

bool git_source_is_moving(const struct git_source *source)
{
	return !source->ref || path_matches("@(HEAD|main|master|develop|dev)", source->ref);
}

int git_source_go_back(struct arena *arena, struct http *http, const char *url, int64_t time,
		       const char **commit, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct git_cache cache;
	git_commit *at, *parent;
	git_oid id;

	if (git_cache_open(scratch, http, url, &cache, err) < 0 ||
	    git_cache_find(&cache, *commit, &id, err) < 0)
		return -1;
	if (git_commit_lookup(&at, cache.repository, &id) < 0)
		return git_cache_failed(&cache, err);
	while (git_commit_time(at) > time && git_commit_parent(&parent, at, 0) == 0) {
		git_commit_free(at);
		at = parent;
	}
	if (git_commit_time(at) <= time)
		*commit = arena_strdup(arena, git_oid_tostr_s(git_commit_id(at)));
	git_commit_free(at);
	return 0;
}

int git_source_time(struct http *http, const char *url, const char *commit, int64_t *out,
		    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct git_cache cache;
	git_commit *found;
	git_oid id;

	if (git_cache_open(scratch, http, url, &cache, err) < 0 ||
	    git_cache_find(&cache, commit, &id, err) < 0)
		return -1;
	if (git_commit_lookup(&found, cache.repository, &id) < 0)
		return git_cache_failed(&cache, err);
	*out = git_commit_time(found);
	git_commit_free(found);
	return 0;
}

static int write_blob(const struct checkout *checkout, const git_tree_entry *entry,
		      const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const git_filemode_t mode = git_tree_entry_filemode(entry);
	struct slice content;
	git_blob *blob;
	int result = 0;

	if (git_blob_lookup(&blob, checkout->cache.repository, git_tree_entry_id(entry)) < 0)
		return git_cache_failed(&checkout->cache, err);
	content = (struct slice){git_blob_rawcontent(blob), git_blob_rawsize(blob)};
	if (mode != GIT_FILEMODE_LINK)
		result = file_write(path, content,
				    mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0777 : 0666, err);
	else if (symlink(slice_dup(scratch, content), path) < 0)
		result = error_errno(err, "cannot create the link '%s'", path);
	git_blob_free(blob);
	return result;
}

static bool is_plain_name(const char *name)
{
	return path_stays_inside(name) && !strchr(name, '/') && !text_equal(name, ".") &&
	       strcasecmp(name, ".git") != 0;
}

static int write_tree(struct checkout *checkout, const git_oid *id, const char *below, int depth,
		      struct error *err);

static int write_entry(struct checkout *checkout, const git_tree_entry *entry, const char *below,
		       int depth, struct error *err)
{
	struct arena *arena = checkout->arena;
	const char *name = git_tree_entry_name(entry), *inside = path_join(arena, below, name);
	const char *path = path_join(arena, checkout->folder, inside);
	const git_oid *id = git_tree_entry_id(entry);

	if (!is_plain_name(name) || depth > FOLDER_DEPTH_LIMIT)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "'%s' holds the unsafe path '%s'", checkout->cache.name, inside);
	if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
		return write_blob(checkout, entry, path, err);
	/*
	 * The folder must be new, since an earlier link of the same name could lead out of the
	 * tree.
	 */
	if (mkdir(path, 0777) < 0)
		return error_errno(err, "cannot create the folder '%s'", path);
	if (git_tree_entry_type(entry) == GIT_OBJECT_TREE)
		return write_tree(checkout, id, inside, depth + 1, err);
	VEC_PUSH(arena, &checkout->submodules,
		 (struct gitlink){inside, arena_strdup(arena, git_oid_tostr_s(id))});
	return 0;
}

static int write_tree(struct checkout *checkout, const git_oid *id, const char *below, int depth,
		      struct error *err)
{
	git_tree *tree;
	int result = cancel_check(err);

	if (git_tree_lookup(&tree, checkout->cache.repository, id) < 0)
		return git_cache_failed(&checkout->cache, err);
	for (size_t i = 0; result == 0 && i < git_tree_entrycount(tree); i++)
		result = write_entry(checkout, git_tree_entry_byindex(tree, i), below, depth, err);
	git_tree_free(tree);
	return result;
}

/* The repository is unlocked on return, since a submodule may come from the same one. */
static int write_commit(struct checkout *checkout, struct http *http, const char *url,
			const char *ref, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	git_commit *commit;
	git_oid id, tree;

	if (git_cache_open(scratch, http, url, &checkout->cache, err) < 0 ||
	    git_cache_find(&checkout->cache, ref, &id, err) < 0 ||
	    folder_make(checkout->folder, err) < 0)
		return -1;
	if (git_commit_lookup(&commit, checkout->cache.repository, &id) < 0)
		return git_cache_failed(&checkout->cache, err);
	tree = *git_commit_tree_id(commit);
	git_commit_free(commit);
	if (write_tree(checkout, &tree, "", 0, err) < 0)
		return -1;
	return checkout->with_repository
		       ? git_cache_write_repository(&checkout->cache, &id, checkout->folder, err)
		       : 0;
}

/*
 * A .gitmodules often holds the ssh address that its author pushes to. Others have no key for that,
 * so the same repository is tried over HTTPS first.
 */
static const char *public_address(struct http *http, const char *url, const char *commit,
				  struct arena *arena)
{
	const char *rest = text_starts(url, "ssh://git@") ? url + strlen("ssh://git@") : NULL,
		   *found;
	struct git_source source = {.ref = commit};

	if (!rest || rest[strcspn(rest, ":/")] != '/')
		return url;
	source.url = arena_printf(arena, "https://%s", rest);
	return git_source_resolve(arena, http, &source, &found, IGNORE_ERROR) == 0 ? source.url
										   : url;
}

static const struct gitmodule *gitmodule_at(const struct gitmodules *modules, const char *path)
{
	VEC_EACH(module, modules)
		if (text_equal(module->path, path))
			return module;
	return NULL;
}

static int export_with_submodules(struct http *http, const char *url, const char *commit,
				  const char *folder, bool with_repository, int depth,
				  struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct checkout checkout = {
		.arena = arena, .folder = folder, .with_repository = with_repository};
	struct gitmodules modules = {0};

	if (depth > SUBMODULE_DEPTH_LIMIT)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "submodules nest more than %d deep", SUBMODULE_DEPTH_LIMIT);
	if (depth || with_repository)
		url = public_address(http, url, commit, arena);
	if (write_commit(&checkout, http, url, commit, err) < 0 ||
	    (checkout.submodules.count && gitmodules_read(arena, folder, &modules, err) < 0))
		return -1;
	VEC_EACH(submodule, &checkout.submodules) {
		const struct gitmodule *module = gitmodule_at(&modules, submodule->path);
		const char *address;

		/* As with git, these stay empty folders. */
		if (!module || !module->url || module->is_skipped)
			continue;
		if (gitmodules_locate(arena, url, module->url, &address, err) < 0 ||
		    export_with_submodules(http, address, submodule->commit,
					   path_join(arena, folder, submodule->path),
					   with_repository, depth + 1, err) < 0)
			return error_context(err, "in the submodule '%s'", submodule->path);
	}
	return 0;
}

int git_source_export(struct http *http, const char *url, const char *commit, const char *folder,
		      struct error *err)
{
	return export_with_submodules(http, url, commit, folder, false, 0, err);
}

int git_source_clone(struct http *http, const char *url, const char *commit, const char *folder,
		     struct error *err)
{
	return export_with_submodules(http, url, commit, folder, true, 0, err);
}

int git_source_write_git_folder(struct http *http, const char *url, const char *commit,
				const char *git_folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	git_commit *found = NULL;
	git_index *index = NULL;
	git_tree *tree = NULL;
	struct git_cache cache;
	git_oid id;
	int result;

	if (git_cache_open(scratch, http, url, &cache, err) < 0 ||
	    git_cache_find(&cache, commit, &id, err) < 0 || git_cache_fetch_tags(&cache, err) < 0)
		return -1;
	if (git_commit_lookup(&found, cache.repository, &id) < 0 ||
	    git_commit_tree(&tree, found) < 0 || git_index_new(&index) < 0 ||
	    git_index_read_tree(index, tree) < 0)
		result = git_cache_failed(&cache, err);
	else
		result = git_folder_write(cache.repository, &id, index, &(struct strings){0},
					  git_folder, err);
	git_index_free(index);
	git_tree_free(tree);
	git_commit_free(found);
	return result;
}
