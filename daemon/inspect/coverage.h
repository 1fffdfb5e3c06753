/*
 * The GPU code of many files together, and whether it serves a GPU. Results live in the arena.
 * Safe on any thread, given that thread's own arena.
 */
#pragma once

#include "db/matrix.h"
#include "formats/binary/fatbin.h"

/* Adds the targets of each file to *code. Every one has to be an ELF file. */
int coverage_of_files(struct arena *arena, const struct strings *paths, struct gpu_code *code,
		      struct error *err);

/* Those of `wanted` that no cubin runs on. PTX does not count. */
struct capabilities coverage_gaps(struct arena *arena, const struct matrix *matrix,
				  const struct gpu_code *code, const struct capabilities *wanted);
