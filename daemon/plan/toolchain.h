/* Choosing the nvcc and the host compiler that a plan's extensions are built with. */
#pragma once

#include "plan/problem.h"
#include "project/package_info.h"

/* A library of CUDA's that a toolchain leaves out, since torch's own headers do not need it. */
struct cuda_library {
	const char *name;
	const char *header;    /* one that a toolkit with this library has */
	const char *includes;  /* an expression for the headers that need it */
	const char *conda;     /* conda-forge's package */
	const char *component; /* in NVIDIA's manifests; "a|b" takes whichever they have */
};

/* A library whose headers one of the lock's builds includes. */
struct header_need {
	const struct locked_package *package;
	const struct cuda_library *library;
	const char *place; /* "csrc/walk.cu:4 includes curand.h" */
	bool is_certain;   /* it is under no #if */
};

struct header_needs VEC(struct header_need);

/* library_headers.c: adds a need for each library that the source uses, a certain one if it can. */
void header_needs_scan(struct arena *arena, const struct locked_package *package,
		       const struct package_info *source, struct header_needs *out);

/*
 * The same file: adds the headers with a row in the matrix that the modules of a setup.py include
 * under no #if, unless the source has a copy of its own.
 */
void system_headers_scan(struct arena *arena, const struct name_tables *names,
			 const struct package_info *source, struct strings *out);

/*
 * Whether an nvcc that fits this torch and the GPUs is here, or on a source that is not turned off.
 */
bool toolchain_has_nvcc(const struct problem *problem, const struct torch_build *build);

/*
 * Takes the best toolchain that can really be had, and sets the stack's targets to match. `build`
 * is the torch to build against, or NULL. In the stack's scope no source is asked.
 *
 * Packages with the headers that a build needs are added to that build's own requirements, so that
 * the keys of the other builds do not change.
 */
int toolchain_choose(const struct problem *problem, const struct torch_build *build, bool with_cuda,
		     const struct header_needs *headers, struct locked_set *set, struct error *err);
