/*
 * The scratch folder of one build, the environment that its backend runs in, and the steps that
 * work there. Nothing is inherited from the caller, so the same spec builds the same way for
 * anyone.
 */
#pragma once

#include "build/editable.h"
#include "build/wheel_build.h"

struct workspace {
	const char *root;
	const char *source;         /* a copy, except for an editable without a sandbox */
	const char *project;        /* the project's subdirectory of it */
	struct editable_copy *copy; /* only for an editable in a sandbox */
	struct strings git_folders; /* those of envd's making, which borrow their objects */
	const char *shims;
	const char *cuda_home; /* NULL with no toolkit */
	struct strings environment;
	bool has_compiler;
};

/*
 * The workspace that a prefix keeps, for whatever a person compiles against it. It has no source,
 * and its environment is only what the compilers need. Nothing is written before
 * workspace_write_tools().
 */
struct workspace workspace_for_prefix(struct arena *arena, const struct build_spec *spec,
				      const char *root, bool with_cuda);
/* Writes the shims, the CUDA home and the compilers' wrappers. */
int workspace_write_tools(struct arena *arena, const struct build_spec *spec,
			  struct workspace *space, struct error *err);

/*
 * False for spaces or punctuation: setuptools, torch, ninja and nvcc pass paths to a shell
 * unquoted.
 */
bool path_suits_compilers(const char *path);
/*
 * The wanted folder if its path suits compilers. Else a private one in $TMPDIR or /var/tmp, which
 * arena_free() removes.
 */
int workspace_plain_folder(struct arena *arena, const char *wanted, const char **out,
			   struct error *err);

/* Makes it in the output folder, if that path suits compilers. arena_free() removes it. */
int workspace_make(struct arena *arena, const struct build_spec *spec, struct workspace *out,
		   struct error *err);

/* source_copy.c */

/*
 * `to` must not exist, and may lie inside `from`. Left out: environments kept in the tree, and
 * the output of earlier setuptools builds, which would be packed as if it were new.
 */
int source_copy(const char *from, const char *to, struct error *err);

/* The tops of a tree and of its copy, both with their links resolved. */
struct copy_roots {
	const char *from, *to;
};

/* Times are kept, since they decide whether generated files are generated again. */
int copy_with_times(const char *from, const struct stat *status, mode_t mode, const char *to,
		    struct error *err);
/*
 * Makes `to` a link to where `from` leads. A link within the tree stays within the copy, and one
 * that leads nowhere is left out.
 */
int copy_as_link(struct arena *arena, const struct copy_roots *roots, const char *from,
		 const char *to, struct error *err);

/*
 * compiler_wrappers.c: fills bin/. A missing compiler is no failure, as the source may need none.
 */
int compiler_wrappers_write(struct arena *arena, const struct build_spec *spec,
			    struct workspace *space, struct error *err);

/* launcher.c: the program through which the wrappers start the compilers. */

/* NULL where they start them directly. */
const char *launcher_path(struct arena *arena, const struct build_spec *spec,
			  const struct workspace *space);
/* After the CUDA home has been assembled. */
int launcher_write(struct arena *arena, const struct build_spec *spec,
		   const struct workspace *space, struct error *err);
/* Changes whenever its scripts do. */
NEVER_NULL const char *launcher_digest(void);

/*
 * compile_jobs.c: at least 1, and at most what the cores and the free memory allow, within the
 * limits of this process's control groups. /proc and /sys are looked for below `root`.
 */
size_t compile_jobs_allowed(const char *root, size_t cores, int64_t bytes_per_job);

/* backend.c */

/* Sets *wheel to the wheel as the backend made it, inside the workspace. */
int backend_run(struct arena *arena, const struct build_spec *spec, const struct workspace *space,
		const char **wheel, struct error *err);
/* See build_ask(). */
int backend_ask(struct arena *arena, const struct build_spec *spec, const struct workspace *space,
		const char *question, struct slice *answer, struct error *err);
/* Fails with STATUS_BUILD: "NAME HEADLINE", the lines of `detail`, and where the log is. */
int backend_failure(const struct build_spec *spec, enum cause cause, const char *headline,
		    const char *detail, struct error *err);

/*
 * library_bundle.c: copies the build's libraries that these binaries load, and those that they load
 * in turn, into a folder beside each binary. The new files' paths are added to `copies`.
 */
int libraries_bundle(struct arena *arena, const struct build_libraries *libraries,
		     struct strings binaries, struct strings *copies, struct error *err);

/* The same file: makes a folder of links to the libraries, less those that a compiler has itself.
 */
int libraries_offer_to_linker(const struct build_libraries *libraries, const char *folder,
			      struct error *err);

/* wheel_repack.c */

/* Unpacks into a new folder, with every file writable. A damaged wheel is bad input. */
int wheel_unpack(const char *wheel, const char *tree, struct error *err);
/* Rewrites the tree's RECORD and creates the wheel. The same files give the same bytes. */
int wheel_pack(const char *tree, const char *wheel, struct error *err);
