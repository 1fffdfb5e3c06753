/*
 * The files of the project in the current folder that can say what it needs, listed once for all
 * readers. Paths are relative to that folder, which is the root and is written as "". Results live
 * in the arena.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

struct project_tree {
	const char *root; /* absolute */
	/*
	 * Code, notebooks, documents, manifests, locks, scripts and Dockerfiles, sorted. Data,
	 * environments, hidden folders and folders that git ignores are left out.
	 */
	struct strings files;
	struct map index;  /* from each of the files to itself */
	const char *stamp; /* a hash that changes whenever one of the files does */
};

int project_tree_list(struct arena *arena, struct project_tree *out, struct error *err);
bool project_tree_has(const struct project_tree *tree, const char *path);
/* The file's text as UTF-8, or NULL if it cannot be read or has more than `limit` bytes. */
const char *project_text(struct arena *arena, const char *path, size_t limit);

/* Whether the path is the folder or lies below it. Everything lies below the root. */
bool tree_is_within(const char *path, const char *folder);
/* The folders that .gitmodules names, whether or not git would accept their entries. */
struct strings tree_submodule_folders(struct arena *arena, const struct project_tree *tree);
