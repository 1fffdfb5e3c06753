/* Proves that installed modules load, in a child process. Safe on any thread. */
#pragma once

#include "build/confined.h"

/*
 * Imports the modules in order with the prefix's Python, confined; with `torch_first`, torch before
 * them, as its extensions need. A compiled module may be given by its path, and is then only
 * loaded. Fails with STATUS_BUILD and "import-failed" on an exception, a crash or the timeout.
 * Where no sandbox works it fails with "no-sandbox", and runs nothing.
 */
int check_imports_confined(const struct confinement *confinement, const struct strings *modules,
			   bool torch_first, int timeout_seconds, struct error *err);
