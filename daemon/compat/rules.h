/*
 * The compatibility rules, each written once, for the planner and the diagnostics alike. They only
 * read the matrix, so any thread may call them with its own arena.
 *
 * A CUDA or nvcc version may have a patch level ("11.8.89"). A CUDA or cuDNN that is newer than
 * the matrix is judged as the newest known of its major.
 */
#pragma once

#include "compat/host.h"
#include "db/matrix.h"
#include "formats/binary/fatbin.h"

/* Device code and GPUs. `suffix` is 'a', 'f' or 0; `cuda` compiled the code, and may be NULL. */

bool cubin_runs_on(const struct matrix *matrix, int cubin, char suffix, const char *cuda, int gpu);
bool any_cubin_runs_on(const struct matrix *matrix, const struct capabilities *cubins,
		       const char *cuda, int gpu);
bool ptx_runs_on(int ptx, char suffix, int gpu);

/* How some GPU code can run on a GPU, from worst to best. */
enum gpu_support {
	SUPPORT_NONE,
	SUPPORT_PTX,
	SUPPORT_CUBIN,
};

enum gpu_support gpu_code_support(const struct matrix *matrix, const struct gpu_code *code,
				  const char *cuda, int gpu);
/* The CUDA that a driver has to cover to compile this version of PTX; NULL if any does. */
const char *cuda_of_ptx(struct arena *arena, int language);
bool toolkit_knows(const struct matrix *matrix, const char *cuda, int gpu);
/* NULL for a major that the matrix lacks. */
const struct toolkit *toolkit_for(const struct matrix *matrix, const char *cuda);

enum cudnn_fit {
	CUDNN_FITS,
	CUDNN_GPU_TOO_OLD,
	CUDNN_GPU_TOO_NEW,
};

/* A major alone ("9") fits if any of its releases does. `cuda` may be NULL. */
enum cudnn_fit cudnn_fit(const struct matrix *matrix, const char *cudnn, const char *cuda, int gpu);

/* CUDA and drivers. A bare branch ("470") stands for its newest release. */

enum driver_fit {
	DRIVER_COVERS,       /* also when the driver is unknown */
	DRIVER_MINOR_COMPAT, /* cubins run, but this CUDA's PTX does not load */
	DRIVER_TOO_OLD,
};

enum driver_fit driver_fit(const struct matrix *matrix, const char *cuda, const struct host *host);
/* The lowest driver that runs this CUDA and knows the GPUs; NULL if the matrix cannot say. */
const char *minimum_driver(struct arena *arena, const struct matrix *matrix, const char *cuda,
			   const struct host *host);
/* The CUDA version that the host's driver reports; NULL when that is unknown. */
const char *driver_highest_cuda(const struct matrix *matrix, const struct host *host);

/* Builds of a GPU package, such as torch. */

/* Whether a build runs on a host, and what ranks it among the others. */
struct verdict {
	const struct torch_build *build;
	/*
	 * CAUSE_NONE if the build runs. Otherwise the first obstacle, of CAUSE_CPU_BUILD,
	 * CAUSE_ARCH_UNSUPPORTED, CAUSE_CUDNN_MISMATCH, CAUSE_KNOWN_DEFECT, CAUSE_DRIVER_TOO_OLD
	 * and CAUSE_GLIBC_TOO_OLD.
	 */
	enum cause cause;
	const char *reason;          /* with a cause or a defect: a sentence, with no final stop */
	const struct gpu *gpu;       /* the one concerned, if any; it points into the host */
	const struct defect *defect; /* a partial one if it runs, or the fatal one */
	bool toolkit_knows_gpus;
	bool driver_covers;
	bool needless_cuda; /* a CUDA build, on a host with no GPU */
	int origin_rank;    /* the place of its origin among its package's; lower is better */
};

/* If a CPU build was asked for, judge it against a copy of the host that has no GPUs. */
struct verdict torch_build_judge(struct arena *arena, const struct matrix *matrix,
				 const struct torch_build *build, const struct host *host);
/*
 * Negative if a is the better. These count, in this order: it runs; it has no defect; the newer
 * version; no needless CUDA; a toolkit that knows the GPUs; a driver that covers it; the newer
 * CUDA; the better origin.
 */
int torch_build_compare(const struct verdict *a, const struct verdict *b);
/*
 * A row for a build that the matrix lacks, with the confidence "assumed": it takes its cubins and
 * the rest from the nearest known build of the same CUDA major, less what its toolkit dropped.
 * It has no pythons. `cuda` is NULL for a CPU build, and `cudnn` NULL if unknown. Gives NULL
 * when nothing is near enough.
 */
const struct torch_build *torch_build_assume(struct arena *arena, const struct matrix *matrix,
					     const char *version, const char *machine,
					     const char *origin, const char *cuda,
					     const char *cudnn);

/*
 * Tells a person why none of these builds can run. They are those that the request allows for the
 * host's machine, and there is at least one. If they are of several versions, `subject`
 * ("torch<1.7", or NULL) names them in the headline. Always fails, with STATUS_PROBLEM and the
 * cause, and leaves the advice and the fix to the caller.
 */
int refusal_explain(struct arena *arena, const struct matrix *matrix, const char *subject,
		    const struct torch_builds *builds, const struct host *host, struct error *err);
/* Sorts them, and gives "1.1.0 and 1.2.0" or, for more than `most_listed`, "1.1.0 to 1.6.0". */
NEVER_NULL const char *versions_in_words(struct arena *arena, struct strings *versions,
					 size_t most_listed, const char *conjunction);

/* Compiling extensions. */

/*
 * The cubins to compile: for each GPU its own, or else the highest that runs on it and that both
 * nvcc and torch accept. Fails with CAUSE_TOOLKIT_ARCH if a GPU has none.
 */
int extension_targets(struct arena *arena, const struct matrix *matrix, const char *torch,
		      const char *nvcc, const struct host *host, struct capabilities *out,
		      struct error *err);
bool nvcc_fits(const struct matrix *matrix, const struct torch_build *build, const char *nvcc);
/* For an nvcc that fits; lower is better: torch's own minor, those above it, then those below. */
int nvcc_rank(const struct torch_build *build, const char *nvcc);

struct gcc_majors {
	struct VEC(int) best_first;
	int lowest, highest;
};

/*
 * The majors that torch and nvcc both accept, best first: the preferred one, upward to the limit,
 * then downward. `nvcc` is NULL where there is no CUDA to compile, and `build` where there is no
 * torch.
 */
struct gcc_majors gcc_choices(struct arena *arena, const struct matrix *matrix,
			      const struct torch_build *build, const char *nvcc);
