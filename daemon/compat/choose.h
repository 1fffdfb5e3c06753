/* Which host a command plans for: the detected one, or the one that its options describe. */
#pragma once

#include "base/events.h"
#include "compat/detect.h"
#include "db/matrix.h"

struct host_options {
	struct strings files;          /* --host */
	struct strings gpus;           /* --gpu */
	struct VEC(struct host) nodes; /* the kinds of node of --partition */
	const char *driver, *glibc;
	bool cpu;
};

/* Whether they describe other machines, which then stand in for this one. */
bool host_options_describe(const struct host_options *options);

/*
 * Fills in what detection or a host file left open: a GPU's capability and name, from its PCI id or
 * its name, and the driver's branch, from the CUDA version that the driver reports. A GPU that the
 * matrix does not know keeps the capability 0.
 */
void host_complete(struct arena *arena, const struct matrix *matrix, struct host *host);

/* Fails with CAUSE_DRIVER_BROKEN, the evidence and advice if a card has no working driver. */
int detection_check(struct arena *arena, const struct detection *detection, struct error *err);

/*
 * Every GPU of the result has a capability, and no two have the same. With no GPU and no option, it
 * warns and gives a host for the CPU. It refuses three things with STATUS_PROBLEM: a card with no
 * working driver, a cluster's login node, and a driver that is too old or too new for the GPU
 * beside it. A bad option or host file is STATUS_USAGE.
 */
int host_choose(struct arena *arena, const struct matrix *matrix, const struct detection *detection,
		const struct host_options *options, const struct reporter *reporter,
		struct host *out, struct error *err);
