/* Refuses work that is sure to fill a disk, before it starts. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * `bytes` is the least that `what` ("the downloads") will take below `folder`, which need not
 * exist. Fails with STATUS_LOCAL and "disk-full".
 */
int room_require(const char *folder, int64_t bytes, const char *what, struct error *err);
