/* The next step after a fault of this machine's disks, wherever it was met. Private to ops/. */
#pragma once

#include "base/error.h"

/* Adds advice to an error that has none, and returns -1. `home` may be NULL. */
int advise_on_local_fault(const char *home, struct error *err);
