/* Proves that installed modules load, in a confined child process. Safe on any thread. */
#pragma once

#include "base/events.h"
#include "build/sandbox/confined.h"

struct import_check {
	struct confinement confinement;
	/*
	 * Imported in order. A compiled module may be given by its path, and is then only loaded.
	 */
	struct strings modules;
	bool torch_first; /* import torch before them, as its extensions need */
	int timeout_seconds;
	const char *glibc;   /* of the hosts that the modules are for; may be NULL */
	const char *subject; /* the package, as warnings name it */
	const struct reporter *reporter;
};

enum import_outcome {
	/* The check could not run, or it lacks what the package will have in use, such as a GPU. */
	IMPORT_UNDECIDED,
	IMPORT_WORKS,
	/* The compiled code does not fit this machine or this torch. Another build of it may. */
	IMPORT_BINARY_UNFIT,
	IMPORT_BROKEN, /* any other exception, or the timeout */
};

struct import_result {
	enum import_outcome outcome;
	bool lacks_module; /* the failure was that some module is not installed */
};

/*
 * Fills *out even when it fails. An unfit or broken import fails with "import-failed". Where no
 * sandbox works, or the failure is the check's own fault, it only warns, and leaves it undecided.
 */
int import_check_run(const struct import_check *check, struct import_result *out,
		     struct error *err);
