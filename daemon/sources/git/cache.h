/*
 * The repository that holds a URL's commits: a bare one under HOME/cache/git, fetched into on
 * demand, or for a file: URL the repository itself, which is only read. Private to this folder.
 */
#pragma once

#include <git2.h>

#include "net/http.h"

struct git_cache {
	struct arena *arena;
	struct http *http;
	const char *url;
	const char *name; /* the URL without credentials */
	bool local;
	git_repository *repository;
};

/* It stays open and locked until the arena is freed, and is not evicted until the process ends. */
int git_cache_open(struct arena *arena, struct http *http, const char *url, struct git_cache *out,
		   struct error *err);
/* The same without keeping it from eviction, for a server, whose process does not end. */
int git_cache_open_unheld(struct arena *arena, struct http *http, const char *url,
			  struct git_cache *out, struct error *err);
/* Finds the commit that a ref names, NULL being the default branch, and fetches what it needs. */
int git_cache_find(struct git_cache *cache, const char *ref, git_oid *out, struct error *err);
/* Offline, the tags stay as they were last fetched. */
int git_cache_fetch_tags(struct git_cache *cache, struct error *err);
/* Reports libgit2's last failure, and returns -1. */
int git_cache_failed(const struct git_cache *cache, struct error *err);
/* Spells "USER@HOST:PATH" as an ssh:// URL, and leaves anything else as it is. */
NEVER_NULL const char *git_url_of(struct arena *arena, const char *address);
/* Opens a user's own repository. The flags and the result are git_repository_open_ext's. */
int git_open_local(git_repository **out, const char *path, unsigned flags);

/* pack.c */

/* False, with the repository as it was, unless the lab's cache has supplied all of the commit. */
bool git_cache_take_from_lab(struct git_cache *cache, const char *commit);
/* Gives `folder`, which holds the commit's files, a .git of its own with the commit checked out. */
int git_cache_write_repository(const struct git_cache *cache, const git_oid *commit,
			       const char *folder, struct error *err);
/* False for a bare repository with a pack or an index that a power cut has damaged. */
bool git_packs_are_whole(const char *repository);

/* git_folder.c */

/* The commit and every tag, as the lines of a packed-refs file: all that a version can rest on. */
NEVER_NULL const char *git_history_text(struct arena *arena, git_repository *repository,
					const git_oid *head);
/*
 * Makes a .git that borrows the repository's objects, with `head` checked out and the entries of
 * `index`. git takes an entry as unchanged, without looking, unless `may_differ` has its path.
 */
int git_folder_write(git_repository *repository, const git_oid *head, git_index *index,
		     const struct strings *may_differ, const char *git_folder, struct error *err);
