/*
 * Which GPUs a CUDA fat binary has code for, from its headers alone: no payload is read, so a
 * gigabyte of kernels takes milliseconds. Safe on any thread, given that thread's own arena.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct gpu_target {
	int capability; /* 86 for sm_86, 100 for sm_100 */
	char suffix;    /* 'a' for that chip alone, 'f' for its family, or 0 */
};

/* Sorted, with no repeats. */
struct gpu_targets VEC(struct gpu_target);

/* A zeroed one is empty. */
struct gpu_code {
	struct gpu_targets cubins;
	struct gpu_targets ptx;
	int ptx_language; /* the newest version among that PTX: 78 for 7.8; 0 for none */
};

void gpu_targets_add(struct arena *arena, struct gpu_targets *list, struct gpu_target target);
/* Each as people write it: "8.6", "9.0a". */
struct strings gpu_targets_spell(struct arena *arena, const struct gpu_targets *list);
/* The reverse. It passes over a text that is no target. */
struct gpu_targets gpu_targets_parse(struct arena *arena, const struct strings *texts);

/* Adds to *code the targets of the containers that fill `size` bytes of the file from `offset`. */
int fatbin_scan(struct arena *arena, int fd, uint64_t offset, uint64_t size, struct gpu_code *code,
		struct error *err);
