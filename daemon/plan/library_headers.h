/*
 * The libraries of CUDA's that a source includes and that a toolchain leaves out, since torch's own
 * headers do not need them. Results live in the arena. Private to plan/.
 */
#pragma once

#include "project/package_info.h"

struct cuda_library {
	const char *name;
	const char *header;    /* one that a toolkit with this library has */
	const char *includes;  /* an expression for the headers that need it */
	const char *conda;     /* conda-forge's package */
	const char *component; /* in NVIDIA's manifests; "a|b" takes whichever they have */
};

struct library_use {
	const struct cuda_library *library;
	const char *place; /* "csrc/walk.cu:4 includes curand.h" */
	bool is_certain;   /* it is under no #if */
};

struct library_uses VEC(struct library_use);

/* One use of each library, a certain one if there is any. */
struct library_uses library_uses_scan(struct arena *arena, const struct package_info *source);
