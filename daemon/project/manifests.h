/*
 * A project's manifests and other tools' locks, as docs/reference/projects.md describes them.
 * manifests/ finds them and chooses which to read, and readers/ has a file for each format. Results
 * live as long as the arena.
 */
#pragma once

#include "project/needs.h"
#include "project/tree.h"

/* Extras or dependency groups, by normalised name. */
struct project_parts {
	struct strings wanted;
	struct strings offered; /* by the files read so far */
};

struct project_choice {
	struct project_parts extras, groups;
};

/* Adds the needs of one file to *out. Its format is told by its name, or else by its content. */
int project_file_read(struct arena *arena, const char *path, struct project_choice *choice,
		      struct project_needs *out, struct error *err);

/* A file that was not read, since it is for something else or another says the same. */
struct passed_file {
	const char *path;
	const char *reason; /* completes "it is ...", such as "for the docs" */
};

struct manifests {
	struct VEC(struct passed_file) passed;
	const char *lock_date; /* YYYY-MM-DD of the newest upload that a lock records, or NULL */
	struct strings notes; /* other choices that were made, each a sentence with no final stop */
};

/*
 * Fills *needs, which starts zeroed, from all the files that apply together, and lists those in
 * needs->paths. One package may come from several files: the caller merges them, and of two with
 * equal strength the earlier wins. The project's own package is not among the needs unless a file
 * asks for it, as "-e ." does. `documented` are the files that the install instructions name, in
 * their order.
 */
int manifests_read(struct arena *arena, const struct project_tree *tree,
		   const struct strings *documented, bool has_gpu, struct project_choice *choice,
		   struct project_needs *needs, struct manifests *out, struct error *err);

/*
 * Adds a requirements file of pip's, and those it includes, to *out, which starts zeroed. An error
 * names the file and the line. Includes by URL are refused. "URL#egg=NAME" becomes "NAME @ URL".
 */
int requirements_file_read(struct arena *arena, const char *path, bool as_constraints,
			   struct project_needs *out, struct error *err);