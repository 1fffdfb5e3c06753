/*
 * cuDNN 8 opens the driver's library as "libcuda.so", and aborts without it. WSL and some
 * containers let the loader find only "libcuda.so.1". Private to ops/.
 */
#pragma once

#include "ops/stock.h"

/* On such a machine, adds a link of that name beside cuDNN 8's libraries, where they look first. */
void driver_link_add(struct job *job, const struct lock *lock, struct env_spec *spec);
