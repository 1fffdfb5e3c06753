/* Which host a command plans for: the detected one, or the one that its options describe. */
#pragma once

#include "base/events.h"
#include "compat/detect.h"
#include "db/matrix.h"

struct host_options {
	struct strings files; /* --host */
	struct strings gpus;  /* --gpu */
	const char *driver, *glibc;
	bool cpu;
};

/*
 * Fills in what detection or a host file left open: capabilities and names, from PCI ids or names,
 * and the driver's branch, from the CUDA version that it reports. A GPU that the matrix cannot
 * place keeps the capability 0.
 */
int host_complete(struct arena *arena, const struct matrix *matrix, struct host *host,
		  struct error *err);

/* Fails with CAUSE_DRIVER_BROKEN, the evidence and advice if a card has no working driver. */
int detection_check(struct arena *arena, const struct detection *detection, struct error *err);

/*
 * Every GPU of the result has a capability, and no two have the same. With no GPU and no option it
 * warns (CAUSE_NO_GPU) and gives the CPU. It refuses, with STATUS_PROBLEM, a card with no working
 * driver
 * (CAUSE_DRIVER_BROKEN), a login node (CAUSE_NO_GPU), and a driver that cannot run the GPU beside
 * it (CAUSE_DRIVER_TOO_OLD, CAUSE_DRIVER_TOO_NEW). Bad options and files are STATUS_USAGE.
 */
int host_choose(struct arena *arena, const struct matrix *matrix, const struct detection *detection,
		const struct host_options *options, const struct reporter *reporter,
		struct host *out, struct error *err);
