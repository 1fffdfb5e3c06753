/*
 * The scratch folder of one build, and the environment that its backend runs in. Nothing is
 * inherited from the caller, so the same job builds the same way for anyone.
 */
#pragma once

#include "build/editable_copy.h"
#include "build/wheel_build.h"

struct workspace {
	const char *root;
	const char *source;         /* a copy, unless the job is editable and has no sandbox */
	const char *project;        /* the job's subdirectory of it */
	struct editable_copy *copy; /* NULL unless the job is editable and has a sandbox */
	struct strings git_folders; /* those of envd's making, which borrow their objects */
	const char *shims;
	const char *cuda_home; /* NULL with no toolkit */
	struct strings environment;
	bool has_compiler;
};

/*
 * One that lasts and has no source, for whatever a person compiles against the job's prefix. Its
 * environment is only what the compilers need. Nothing is written until it is furnished.
 */
struct workspace workspace_lasting(struct arena *arena, const struct build_job *job,
				   const char *root, bool with_cuda);
/* Writes the shims, the CUDA home and the compilers' wrappers. */
int workspace_furnish(struct arena *arena, const struct build_job *job, struct workspace *space,
		      struct error *err);

/* setuptools, torch, ninja and nvcc each pass some paths to a shell as they are. */
bool path_suits_compilers(const char *path);
/*
 * The wanted folder if its path suits compilers. Else a private one in $TMPDIR or /var/tmp, which
 * arena_free() removes.
 */
int workspace_plain_folder(struct arena *arena, const char *wanted, const char **out,
			   struct error *err);

/* Makes it inside the job's output folder, if that is plain. arena_free() removes it. */
int workspace_make(struct arena *arena, const struct build_job *job, struct workspace *out,
		   struct error *err);
