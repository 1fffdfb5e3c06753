/*
 * Builds one wheel from a source tree, with no root, GPU or installed toolkit. It makes a workspace
 * (build/workspace.h), runs the source's backend there, and checks and repacks the wheel. The
 * spec's strings are only borrowed, and results live in the arena. Builds may run side by side.
 */
#pragma once

#include "base/events.h"
#include "build/cuda_home.h"
#include "config/settings.h"
#include "inspect/binary.h"
#include "project/extensions.h"

/* A Python file that the source's own build leaves out of its wheel. */
struct recipe_module {
	const char *name; /* "dcn_v2.py": where it is in the source's top folder and the wheel */
	struct slice shipped; /* used when the source has no such file; data may be NULL */
};

struct recipe_modules VEC(struct recipe_module);

/*
 * A backend whose wheel holds only the modules that `setup.py build_ext --inplace` leaves in the
 * source, compiled or generated, named from the source's top.
 */
#define BACKEND_IN_PLACE "envd-in-place"

/* Libraries from conda-forge, for the headers that the compiler lacks. */
struct build_libraries {
	const char *prefix;   /* where they are linked together; NULL if there are none */
	struct strings trees; /* the same packages as they came, with no prefix written into them */
	struct strings folders; /* of headers */
	const char *bundle; /* the name of the folder, beside a module, for those that it loads */
};

#define COMPILED_FILES "*.@(c|cc|cpp|cxx|cu)"

/* What a build needs in order to reuse compiled objects (build/object_cache.h). */
struct build_objects {
	const char *ccache; /* the program; NULL to compile everything */
	const char *home;   /* envd's */
	const char *tools;  /* a hash of the build's inputs, other than its source and its GPUs */
	const char *folder; /* the user's, for an editable or a build in place; else NULL */
};

enum {
	FAULT_NAME_SIZE = 256
};

/* What a backend's failure shows about how it might be mended. All is zero if none has failed. */
struct build_fault {
	char module[FAULT_NAME_SIZE]; /* that it could not import */
	char header[FAULT_NAME_SIZE]; /* that its compiler did not find, and the matrix has a row
					 for */
	bool depends_on_tools; /* other versions of the build's requirements may not fail so */
	int progress;          /* from 1; higher the further it came */
};

/* Paths are absolute. */
struct build_spec {
	const char *name;         /* for messages */
	const char *source;       /* only read, unless editable */
	const char *subdirectory; /* of the project within the source; NULL for its top */
	const char *backend;      /* pyproject's build-backend; NULL for setuptools' legacy one */
	struct strings backend_path;
	const char *git_folder; /* becomes the .git of the source's copy; may be NULL */
	bool editable;          /* leaves its modules in the source, where the wheel points */

	const char *prefix;                 /* bin/python, with the build requirements */
	const struct cuda_toolkit *toolkit; /* NULL to build without CUDA */
	const char *compiler_prefix;        /* conda's GCC; NULL for this machine's compiler */
	const char *torch_version;          /* NULL when the prefix has no torch */
	const char *torch_prefix;           /* another environment whose torch is used; or NULL */
	struct capabilities targets;        /* to compile for: nvcc and torch must know each */
	bool needs_cuda;                    /* modules with no cubin for a target are a failure */
	bool has_recipe;                    /* with needs_cuda, no compiled module is one too */
	const struct matrix *matrix;        /* needed only with torch, needs_cuda or `fault` */

	struct build_libraries libraries;
	struct build_objects objects;

	struct strings variables; /* NAME=VALUE, which override envd's own */
	struct recipe_modules modules;
	const cJSON *recipe_source; /* the recipe's row, for its patches; may be NULL */

	size_t jobs; /* 0 goes by cores and free memory */
	enum sandbox_wish sandbox;
	struct strings readable; /* further paths that the sandbox shows */
	bool follows_links; /* the source is the user's folder, so its links lead to inputs too */

	const char *output_folder; /* gets the wheel, and holds the scratch folder meanwhile */
	const char *log_path;      /* replaced */
	const struct reporter *reporter;
	struct build_fault *fault; /* filled if the backend fails; may be NULL */
};

/*
 * Sets *wheel to the new file's path. Failures of the source have STATUS_BUILD and the code
 * "build-failed", "cpu-build" or "extension-arch".
 */
int build_wheel(struct arena *arena, const struct build_spec *spec, const char **wheel,
		struct error *err);

#define ASK_REQUIRES "requires" /* what the backend needs beyond what is declared, one a line */
#define ASK_METADATA "metadata" /* the METADATA that the wheel would have */

/* Puts one of these questions to the backend, which may have to build to answer. */
int build_ask(struct arena *arena, const struct build_spec *spec, const char *question,
	      struct slice *answer, struct error *err);

/*
 * generated_setup.c: writes a setup.py and a pyproject.toml into `folder`, a copy of an
 * extension's, over any that are there. `has_torch` is about the environment that the build is for.
 */
int generated_setup_write(enum extension_kind kind, const char *folder, bool has_torch,
			  struct error *err);

/* shims.c: the files of shims/, which take part in builds and are compiled into the binary. */

/* The content of the one with this path; empty if there is none. It is NUL-terminated. */
struct slice shim_text(const char *path);
/* Writes them all below `folder`. */
int shims_write(const char *folder, struct error *err);
/* A SHA-256 over them all, for the build key. */
NEVER_NULL const char *build_shims_digest(struct arena *arena);
