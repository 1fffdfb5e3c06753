/*
 * The rules about packages with GPU code whose builds the matrix does not list: all but torch. What
 * a release holds is known from its row in gpu_wheels, or from its binaries once they have been
 * read (inspect/wheel_code.h). As in compat/rules.h, any thread may call these with its own arena.
 */
#pragma once

#include "compat/rules.h"

/* What the binaries of one wheel hold and need. A zeroed one has nothing to do with GPUs. */
struct wheel_code {
	struct gpu_code code; /* only such PTX as would make the whole package run */
	const char *cuda;     /* by the libraries that it links; NULL for none, or for several */
	struct strings
		libraries; /* the sonames in cuda_libraries that it needs, and lacks itself */
	bool uses_torch;
	/* The GPU code is in a Python module, or in a file that cannot load without CUDA. */
	bool is_central;
};

struct wheel_verdict {
	const struct gpu_wheel *row; /* NULL where the matrix knows nothing of the release */
	const char *cuda;            /* that it is for, as "12" or "11.8"; NULL if unknown */
	/*
	 * CAUSE_NONE, CAUSE_ARCH_UNSUPPORTED, CAUSE_CUDNN_MISMATCH, CAUSE_DRIVER_TOO_OLD or
	 * CAUSE_KNOWN_DEFECT.
	 */
	enum cause cause;
	const char *reason;  /* with a cause: the words after its name, as in "has no code for" */
	bool is_gpu_too_new; /* newer than all its code, so that no older release will do */
	const struct gpu
		*ptx; /* one that it runs on only once the driver has compiled it; or NULL */
};

/* Whether anything that is built for this CUDA can run on the host. */
struct wheel_verdict cuda_judge(struct arena *arena, const struct matrix *matrix, const char *cuda,
				const struct host *host);
/* Whether any row is about this normalised name. */
bool wheel_has_rules(const struct matrix *matrix, const char *name);
/*
 * By the release's row. An extra's name is "NAME-EXTRA". With a NULL version, only rows for all
 * versions count. A host with no GPU takes any release that has no defect.
 */
struct wheel_verdict wheel_judge(struct arena *arena, const struct matrix *matrix, const char *name,
				 const char *version, const struct host *host);
/* The same for a given row. `cuda` is what its field comes to, and may be NULL. */
struct wheel_verdict wheel_row_judge(struct arena *arena, const struct matrix *matrix,
				     const struct gpu_wheel *row, const char *cuda,
				     const struct host *host);
/* By its binaries. The verdict has no row. */
struct wheel_verdict wheel_code_judge(struct arena *arena, const struct matrix *matrix,
				      const struct wheel_code *wheel, const struct host *host);

/* What follows if a package's GPU code cannot run. */
enum gpu_code_need {
	GPU_CODE_OPTIONAL, /* nothing */
	GPU_CODE_WANTED, /* a nearby release is taken if one runs, and otherwise it is a warning */
	GPU_CODE_REQUIRED, /* the release is ruled out */
};

/* Who has asked for a package. */
enum asker {
	ASKED_BY_PACKAGES, /* only other packages */
	ASKED_BY_PROJECT,
	ASKED_BY_USER,
};

/* Whether a verdict by this row rules the release out. */
bool wheel_row_blocks(const struct gpu_wheel *row, enum asker asker);
/* For a verdict by the binaries. `row` is the release's, and may be NULL. */
enum gpu_code_need wheel_code_need(const struct gpu_wheel *row, const struct wheel_code *wheel,
				   enum asker asker);

/* A variant of a family as rows name it: "jax-cuda12" for "jax[cuda12]". */
NEVER_NULL const char *variant_row_name(struct arena *arena, const char *variant);
/* The family that a name, or a "NAME-EXTRA", is a variant of; or NULL. */
const struct gpu_family *family_of_variant(const struct matrix *matrix, const char *name);
