/*
 * Source trees from git, through bare repositories under HOME/cache/git that are locked while in
 * use. HTTP goes through the job's struct http, so its settings and error codes hold here too,
 * and ssh through the user's own program.
 * Any thread may call.
 */
#pragma once

#include "net/http.h"

struct git_source {
	const char *url;          /* with any credentials, and without "git+" */
	const char *ref;          /* a branch, tag or commit; NULL for the default branch */
	const char *subdirectory; /* NULL for the root; it cannot climb */
};

/* Reads pip's "git+URL@REF#subdirectory=FOLDER", in which all but the URL is optional. */
int git_source_parse(struct arena *arena, const char *text, struct git_source *out,
		     struct error *err);

/*
 * The 40 hex digits of the commit that the ref names now, or offline when last fetched. A full
 * commit that is in the cache needs no network. An unknown ref is "not-found".
 */
int git_source_resolve(struct arena *arena, struct http *http, const struct git_source *source,
		       const char **commit, struct error *err);

/* Whether it follows a repository's main line, as against naming a release or a commit. */
bool git_source_is_moving(const struct git_source *source);
/*
 * Replaces *commit by the last of its first parents that had been made by then. It stays if the
 * whole history is later.
 */
int git_source_go_back(struct arena *arena, struct http *http, const char *url, int64_t time,
		       const char **commit, struct error *err);

/* When the commit was made, in seconds since 1970. */
int git_source_time(struct http *http, const char *url, const char *commit, int64_t *out,
		    struct error *err);

/* Writes the commit's whole tree, with its submodules and no .git, into a new or empty folder. */
int git_source_export(struct http *http, const char *url, const char *commit, const char *folder,
		      struct error *err);
/*
 * The same, but the folder and each submodule get a .git that needs nothing of the cache. A NULL
 * commit is the default branch's.
 */
int git_source_clone(struct http *http, const char *url, const char *commit, const char *folder,
		     struct error *err);
/* Makes a .git for an exported tree, with the repository's tags. See sources/git/git_folder.c. */
int git_source_write_git_folder(struct http *http, const char *url, const char *commit,
				const char *git_folder, struct error *err);
/*
 * Writes the commit and its history as a packfile, without tags or submodules. `path` is created or
 * overwritten, in a folder that exists, and may be left incomplete by a failure. Nobody may
 * evict from the home meanwhile.
 */
int git_source_pack(struct http *http, const char *url, const char *commit, const char *path,
		    struct error *err);
