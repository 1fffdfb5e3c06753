/* GPU names, as people type them and as messages show them. */
#pragma once

#include "compat/host.h"
#include "db/matrix.h"

/*
 * Takes "3090", "rtx a5000", "RTX3090Ti" or "A100-SXM4-40GB", and also "sm_86" or "8.6", for which
 * the result has no name. A name that is unknown, or that fits GPUs of different capabilities,
 * is STATUS_USAGE, with the candidates listed.
 */
int gpu_from_name(struct arena *arena, const struct matrix *matrix, const char *typed,
		  struct gpu *out, struct error *err);

/* To follow "the": "RTX A5000" for "NVIDIA RTX A5000", and "sm_86 GPU" for one with no name. */
NEVER_NULL const char *gpu_label(struct arena *arena, const struct gpu *gpu);
