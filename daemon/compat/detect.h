/*
 * Finding out what this machine has. It runs in the client, needs no matrix and cannot fail; the
 * result travels to the daemon as JSON, where compat/choose.h takes it up.
 *
 * It asks NVML, the CUDA driver API, nvidia-smi, and last the kernel's files, below $ENVD_SYSROOT
 * if that is set. The driver's libraries stay loaded, so do not fork a job afterwards and ask
 * again.
 */
#pragma once

#include "compat/host.h"

/* The faults are in order of gravity. */
enum detection_state {
	DETECTED_GPU,
	DETECTED_NO_GPU,
	DETECTED_DRIVER_MISSING,  /* a card, and no driver */
	DETECTED_DRIVER_BROKEN,   /* a driver that gives an error or sees no card */
	DETECTED_DRIVER_MISMATCH, /* the kernel module and the libraries differ */
};

struct detection {
	struct host host; /* with a faulty driver, the cards as far as they could be seen */
	enum detection_state state;
	const char *method;   /* "nvml", "cuda", "nvidia-smi" or "kernel"; NULL with no card */
	const char *evidence; /* what shows the driver's fault; otherwise NULL */
	bool login_node;      /* a batch scheduler is installed, and this is not one of its jobs */
};

void detect_host(struct arena *arena, struct detection *out);

/* The processor: "x86_64". */
NEVER_NULL const char *detect_machine(struct arena *arena);
/* Whether CUDA starts in this process, where it then stays loaded. */
bool detect_cuda_starts(struct arena *arena);
/* The path of libcuda.so.1 on a machine whose loader does not know it as libcuda.so; else NULL. */
const char *detect_driver_without_plain_name(struct arena *arena);

/* Fills an empty object. */
void detection_to_json(struct arena *arena, const struct detection *detection, cJSON *object);
int detection_from_json(struct arena *arena, const cJSON *object, struct detection *out,
			struct error *err);
