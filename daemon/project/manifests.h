/* A project's locks and manifests, wherever it keeps them: which to read, and what they ask for. */
#pragma once

#include "project/project_file.h"
#include "project/tree.h"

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

/* What is known beforehand that tells alternatives apart. */
struct manifest_hints {
	struct strings documented; /* files that the install instructions name, in their order */
	bool has_gpu;
};

/*
 * Adds to *needs all the files that apply together, and lists them in needs->paths. A lock's pins
 * are needs of STRENGTH_LOCK. One name may come from several files: the caller weighs them, and
 * of equal strength the earlier leads. The project's own package is not among the needs unless a
 * file asks for it, as "-e ." does.
 */
int manifests_read(struct arena *arena, const struct project_tree *tree,
		   const struct manifest_hints *hints, struct project_choice *choice,
		   struct project_needs *needs, struct manifests *out, struct error *err);
