/* The git working tree that a folder of the user's lies in. It is only read. One thread. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct git_work;

/*
 * NULL when the folder, an absolute path, is in none that can be read, or is itself ignored there.
 * It lives as long as the arena.
 */
struct git_work *git_work_find(struct arena *arena, const char *folder);
/* An absolute path in the tree, from its top; "" for the top itself. */
NEVER_NULL const char *git_work_relative(const struct git_work *work, const char *path);
/* What git tracks is never ignored. False when `work` is NULL. */
bool git_work_ignores(const struct git_work *work, const char *path);
/* libgit2's handle, which belongs to `work`. */
NEVER_NULL struct git_repository *git_work_repository(const struct git_work *work);

/* The commit that the index records for a submodule; NULL for any other path, or `work`. */
const char *git_work_submodule_commit(const struct git_work *work, const char *path);
/* The URL of the remote "origin"; NULL when there is none, or `work` is NULL. */
const char *git_work_origin(const struct git_work *work);

/* A hash of the commit and the tags; NULL when `work` is, and before the first commit. */
const char *git_work_history(struct arena *arena, const struct git_work *work);
/* Makes a .git for `copy`, which has some of the tree's files. See sources/git/git_folder.c. */
int git_work_write_git_folder(const struct git_work *work, const char *copy, const char *git_folder,
			      struct error *err);
