/*
 * Makes the CUDA_HOME that build scripts expect (bin/nvcc, include/, lib64/) out of a toolkit in
 * any of the shapes that it comes in. It is made of links and small scripts, so the toolkit's
 * trees have to outlive it; they are only read.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum toolkit_layout {
	TOOLKIT_DEBIAN, /* unpacked packages, each with usr/ at its top */
	TOOLKIT_REDIST, /* NVIDIA's unpacked archives, with or without their one top folder */
	TOOLKIT_CONDA,  /* one prefix that holds nvcc 12 or later */
	TOOLKIT_LOCAL,  /* one installed toolkit: the folder that holds bin/nvcc */
};

struct cuda_toolkit {
	enum toolkit_layout layout;
	struct strings trees; /* absolute */
};

/*
 * Fills `home`, which must not exist. There -lcudart finds the runtime that the torch in `prefix`
 * loads, so that what is built needs no toolkit to run; with no such runtime, the toolkit's own.
 * Fails with "toolkit-missing" when the trees lack nvcc or its headers.
 */
int cuda_home_assemble(struct arena *arena, const struct cuda_toolkit *toolkit, const char *prefix,
		       const char *home, struct error *err);

/*
 * torch_libraries.c: makes `folder`, and in it a link to each of the CUDA libraries of the prefix's
 * torch, under the name that a linker looks for: libcudart.so for libcudart-80664282.so.10.2. Of
 * two with the same name, it takes the one that torch loads.
 */
int torch_libraries_link(const char *prefix, const char *folder, struct error *err);
