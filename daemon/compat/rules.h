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

/* Device code and GPUs. `suffix` is 'a', 'f' or 0; `cuda` compiled the code, and may be NULL. */

bool cubin_runs_on(const struct matrix *matrix, int cubin, char suffix, const char *cuda, int gpu);
bool ptx_runs_on(int ptx, char suffix, int gpu);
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
/*
 * The lowest driver that runs this CUDA and knows the host's GPUs; NULL if the matrix cannot say.
 */
const char *minimum_driver(struct arena *arena, const struct matrix *matrix, const char *cuda,
			   const struct host *host);
/* The CUDA version that the host's driver reports; NULL when that is unknown. */
const char *driver_highest_cuda(const struct matrix *matrix, const struct host *host);

/* Builds of torch. */

struct verdict {
	const struct torch_build *build;
	/*
	 * CAUSE_NONE if it runs. Otherwise CAUSE_ARCH_UNSUPPORTED, CAUSE_DRIVER_TOO_OLD,
	 * CAUSE_CUDNN_MISMATCH, CAUSE_GLIBC_TOO_OLD, CAUSE_CPU_BUILD or CAUSE_KNOWN_DEFECT.
	 */
	enum cause cause;
	const char *reason;          /* with a cause or a defect: a sentence, with no final stop */
	const struct gpu *gpu;       /* the one concerned, if any; it points into the host */
	const struct defect *defect; /* a partial one if it runs, or the fatal one */
	bool toolkit_knows_gpus;
	bool driver_covers;
	bool needless_cuda; /* a CUDA build, on a host with no GPU */
};

/* A CPU build that was asked for is to be judged against a copy of the host with no GPUs. */
struct verdict torch_build_judge(struct arena *arena, const struct matrix *matrix,
				 const struct torch_build *build, const struct host *host);
/*
 * Negative if a is the better: it runs; no defect; the newer version; no needless CUDA; a toolkit
 * that knows the GPUs; a driver that covers it; the newer CUDA; PyPI, PyTorch's index, conda-forge.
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

struct gcc_majors VEC(int);

/*
 * The majors that torch and nvcc both accept, best first: the preferred one, upward to the limit,
 * then downward. `nvcc` is NULL where there is no CUDA to compile, and `build` where there is no
 * torch.
 */
struct gcc_majors gcc_choices(struct arena *arena, const struct matrix *matrix,
			      const struct torch_build *build, const char *nvcc);
