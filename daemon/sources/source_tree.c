#include "sources/source_tree.h"

#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/python/wheel.h"
#include "formats/web/url.h"
#include "sources/folder.h"
#include "sources/git/git_source.h"
#include "sources/git/git_work.h"
#include "sources/locate.h"
#include "store/cache_items.h"
#include "store/integrity.h"
#include "store/usage.h"

bool location_is_direct(const char *text)
{
	const char *before_marker = text + strcspn(text, "@;");
	const char *slash = strchr(text, '/');

	return *text == '.' || (slash && slash < before_marker) ||
	       (!*before_marker && (text_ends(text, ".whl") || sdist_has_suffix(text)));
}

static bool is_folder(const struct artifact *artifact)
{
	return text_equal(artifact->source, SOURCE_PATH) && path_is_folder(artifact->path);
}

int artifact_pin_folder(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct folder folder;

	if (!is_folder(artifact))
		return error_input(err, "there is no folder '%s'", artifact->path);
	map_put(catalog->arena, &catalog->folder_histories,
		arena_strdup(catalog->arena, artifact->path),
		git_work_history(catalog->arena, git_work_find(scratch, artifact->path)));
	if (folder_scan(scratch, artifact->path,
			artifact->is_editable ? FOLDER_BUILD_INPUTS : FOLDER_SOURCE, &folder,
			err) < 0)
		return -1;
	return folder_hash(catalog->arena, catalog->settings->home, &folder, &artifact->sha256,
			   err);
}

/* A file is hashed here. A folder is not, since only some callers need that. */
static int pin_path(struct arena *arena, const char *path, struct artifact *out, struct error *err)
{
	char *sha256 = NEW_ARRAY(arena, char, SHA256_HEX_SIZE);

	if (access(path, F_OK) < 0)
		return error_input(err, "there is no file or folder '%s'", path);
	*out = (struct artifact){.source = SOURCE_PATH, .path = path_absolute(arena, path)};
	if (path_is_folder(path))
		return 0;
	out->sha256 = sha256;
	return sha256_of_file(path, sha256, err);
}

static int pin_git(struct catalog *catalog, const char *location, struct artifact *out,
		   struct error *err)
{
	struct git_source git;

	if (git_source_parse(catalog->arena, location, &git, err) < 0)
		return -1;
	*out = (struct artifact){.source = SOURCE_GIT,
				 .path = url_without_credentials(catalog->arena, git.url),
				 .url = git.url};
	return git_source_resolve(catalog->arena, catalog->http, &git, &out->commit, err);
}

int artifact_of_location(struct catalog *catalog, const char *location, struct artifact *out,
			 const char **subdirectory, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *url = url_without_fragment(arena, location);
	const char *sha256 = url_fragment_value(arena, location, "sha256");

	*subdirectory = NULL;
	if (!url_scheme(arena, location))
		return pin_path(arena, location, out, err);
	*subdirectory = url_fragment_value(arena, location, "subdirectory");
	if (*subdirectory && !path_stays_inside(*subdirectory))
		return error_input(err, "the subdirectory '%s' is outside its source",
				   *subdirectory);
	if (sha256 && !sha256_is_valid(sha256))
		return error_input(err, "'%s' is not a SHA-256", sha256);
	if (text_starts(location, "git+"))
		return pin_git(catalog, location, out, err);
	if (url_to_path(arena, url) && !sha256)
		return pin_path(arena, url_to_path(arena, url), out, err);
	if (url_check_download(url, err) < 0)
		return -1;
	*out = (struct artifact){.source = SOURCE_URL,
				 .path = url_without_credentials(arena, url),
				 .sha256 = sha256,
				 .url = url};
	return 0;
}

int artifact_from_location(struct catalog *catalog, const char *location, bool editable,
			   struct artifact *out, const char **subdirectory, struct error *err)
{
	if (artifact_of_location(catalog, location, out, subdirectory, err) < 0)
		return -1;
	if (!is_folder(out))
		return 0;
	out->is_editable = editable;
	return artifact_pin_folder(catalog, out, err);
}

static int make_scratch(struct catalog *catalog, const char **out, struct error *err)
{
	return scratch_make(catalog->arena, catalog->settings->home, "source", out, err);
}

static int open_commit(struct catalog *catalog, struct artifact *artifact, const char **out,
		       struct error *err)
{
	const char *trees = path_join(catalog->arena, catalog->settings->home, "cache/trees");
	const char *aside;

	*out = arena_printf(catalog->arena, "%s/" GIT_TREE_PREFIX "%s", trees, artifact->commit);
	usage_hold(catalog->settings->home, *out);
	if (path_is_folder(*out))
		return 0;
	if (artifact_locate(catalog, artifact, err) < 0 || make_scratch(catalog, &aside, err) < 0 ||
	    folder_make(trees, err) < 0 ||
	    git_source_export(catalog->http, artifact->url, artifact->commit, aside, err) < 0 ||
	    filesystem_sync(aside, err) < 0)
		return -1;
	if (rename(aside, *out) < 0 && !path_is_folder(*out))
		return error_errno(err, "cannot create '%s'", *out);
	return 0;
}

static int open_archive(struct catalog *catalog, struct artifact *artifact, const char **out,
			struct error *err)
{
	const struct store_entry *entry;
	struct strings names;

	if (artifact_fetch(catalog, artifact, &entry, err) < 0 ||
	    folder_list(catalog->arena, entry->tree, &names, err) < 0)
		return -1;
	*out = names.count == 1 ? path_join(catalog->arena, entry->tree, names.items[0]) : NULL;
	if (!*out || !path_is_folder(*out))
		*out = entry->tree;
	return 0;
}

/* Opens a git commit or an archive. */
static int open_tree(struct catalog *catalog, struct artifact *artifact, const char **out,
		     struct error *err)
{
	return artifact->commit ? open_commit(catalog, artifact, out, err)
				: open_archive(catalog, artifact, out, err);
}

int source_list(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		const char **folder, struct strings *files, struct error *err)
{
	*folder = artifact->path;
	*files = (struct strings){0};
	if (!is_folder(artifact) && open_tree(catalog, artifact, folder, err) < 0)
		return -1;
	if (subdirectory)
		*folder = path_join(catalog->arena, *folder, subdirectory);
	return is_folder(artifact) ? folder_list_source(catalog->arena, *folder, files, err)
				   : tree_list(catalog->arena, *folder, files, err);
}

static int check_unchanged(struct catalog *catalog, const struct artifact *artifact,
			   const struct folder *folder, struct error *err)
{
	const char *sha256;

	if (folder_hash(catalog->arena, catalog->settings->home, folder, &sha256, err) < 0)
		return -1;
	if (text_equal(sha256, artifact->sha256))
		return 0;
	error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH, "'%s' has changed since it was locked",
		  artifact->path);
	error_advice(err, "To build it as it is now:");
	return error_fix(err, "envd install");
}

/*
 * The copy lies as deep below its .git as the folder does in its working tree, so that git sees the
 * same paths.
 */
static int copy_folder(struct catalog *catalog, const struct artifact *artifact,
		       struct source_tree *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct git_work *git = git_work_find(scratch, artifact->path);
	const bool has_history = git_work_history(scratch, git);
	const char *below = has_history ? git_work_relative(git, artifact->path) : "";
	struct folder folder;

	if (*below)
		out->subdirectory = path_join(catalog->arena, below,
					      out->subdirectory ? out->subdirectory : "");
	if (folder_scan(scratch, artifact->path, FOLDER_SOURCE, &folder, err) < 0 ||
	    check_unchanged(catalog, artifact, &folder, err) < 0 ||
	    make_scratch(catalog, &out->top, err) < 0 ||
	    folder_copy(&folder, path_join(scratch, out->top, below), err) < 0)
		return -1;
	return has_history ? git_work_write_git_folder(git, out->top,
						       path_join(scratch, out->top, ".git"), err)
			   : 0;
}

int source_tree_open(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		     struct source_tree *out, struct error *err)
{
	*out = (struct source_tree){.top = artifact->path, .subdirectory = subdirectory};
	if (artifact->is_editable)
		return 0;
	if (is_folder(artifact))
		return copy_folder(catalog, artifact, out, err);
	if (open_tree(catalog, artifact, &out->top, err) < 0)
		return -1;
	if (!artifact->commit)
		return 0;
	if (artifact_locate(catalog, artifact, err) < 0 ||
	    make_scratch(catalog, &out->git_folder, err) < 0)
		return -1;
	if (git_source_write_git_folder(catalog->http, artifact->url, artifact->commit,
					out->git_folder, err) == 0)
		return 0;
	/* The history is optional: the files are here already, and most builds never run git. */
	out->git_folder = NULL;
	if (err->status != STATUS_SOURCE)
		return -1;
	report_warning(catalog->reporter, "no-history", "building without git's history: %s",
		       err->message);
	return 0;
}
