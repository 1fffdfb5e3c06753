/*
 * What a project's READMEs, INSTALL pages, Dockerfiles and shell scripts say about installing and
 * starting it. Commands are parsed and never run. Results live in the arena.
 */
#pragma once

#include "db/matrix.h"
#include "project/needs.h"
#include "project/tree.h"

/* A command that starts the project. */
struct documented_run {
	const char *file;    /* the project's Python file that it runs, from the root */
	const char *command; /* with no launcher or options: "python train.py", "python -m a.b" */
	const char *folder;  /* where it is run from; "" for the root */
	const char *origin;
};

struct documented_runs VEC(struct documented_run);

/* A folder of the project that the instructions install or compile. */
struct documented_build {
	const char *folder; /* "" for the root */
	bool in_place;      /* build_ext --inplace or make, as against pip or setup.py install */
	struct strings variables; /* NAME=VALUE, written before the command or exported */
	struct strings extras;    /* of "pip install -e .[a,b]" */
	bool is_optional;
	const char *origin;
};

struct documents {
	/*
	 * All have STRENGTH_DOCUMENTATION, and the most trustworthy come first. `paths` lists only
	 * the files that gave a need. No index is taken from a document, but PyTorch's becomes a
	 * NEED_CUDA. Entries for the same package, for Python or for CUDA are alternatives and must
	 * not be combined: the first that has a version wins, even if it is optional.
	 */
	struct project_needs needs;
	struct strings manifests;    /* existing files that "pip install -r" or "conda env" name */
	struct documented_runs runs; /* in the README's order, each file once */
	/* The programs unknown to envd that come before all of those. Console scripts are among
	 * them. */
	struct strings first_programs;
	struct VEC(struct documented_build) builds;
	/* YYYY-MM-DD from an arXiv number, a citation or a copyright line; or NULL. */
	const char *date, *date_origin;
};

/* Text that makes no sense is passed over, so only a cancel fails. */
int documents_read(struct arena *arena, const struct matrix *matrix,
		   const struct project_tree *tree, struct documents *out, struct error *err);
