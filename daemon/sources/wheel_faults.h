/*
 * What a wheel has turned out to be unfit for: a GPU, a glibc, or a torch on this machine.
 * Only its binaries can tell, so this is kept for later plans (sources/learned.h). What is known
 * of a wheel by its address alone lapses after a week, since the file there may be replaced.
 */
#pragma once

#include "compat/rules_wheel.h"
#include "sources/catalog.h"

/* What its binaries hold and need, from which compat/rules_wheel.h tells where it runs. */
void wheel_code_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct wheel_code *code);
/* False until that has been kept. */
bool wheel_code_recall(struct catalog *catalog, const struct artifact *wheel,
		       struct wheel_code *out);

/* For a recipe's prebuilt wheel, `gaps` are the compute capabilities that its binaries have no code
 * for. */
void wheel_gaps_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct capabilities *gaps);
/* One of the host's GPUs that the wheel is known not to serve, or NULL. */
const struct gpu *wheel_gap_recall(struct catalog *catalog, const struct artifact *wheel,
				   const struct host *host);

/* The oldest glibc that its binaries load with. It is NULL until it has been kept. */
void wheel_glibc_keep(struct catalog *catalog, const struct artifact *wheel, const char *glibc);
const char *wheel_glibc_recall(struct catalog *catalog, const struct artifact *wheel);

/* The wheel did not load beside this build of torch. */
struct load_failure {
	const char *torch, *origin, *variant;
	const char *reason;
};

struct load_failures VEC(struct load_failure);

/* A failure holds until this machine's libraries, LD_LIBRARY_PATH or the matrix change. */
void wheel_failure_keep(struct catalog *catalog, const struct artifact *wheel,
			const struct load_failure *failure);
struct load_failures wheel_failures_recall(struct catalog *catalog, const struct artifact *wheel);
