/*
 * Decodes a bzip2 file on every core; private to the store. Its blocks are independent, and each
 * starts with a 48-bit mark at any bit offset. Data can mimic that mark, so a failure here does not
 * prove the file damaged. One thread calls, and the arena owns everything.
 */
#pragma once

#include "base/text.h"
#include "store/meter.h"

struct bzip2;

/* NULL when the file cannot be read this way. */
struct bzip2 *bzip2_open(struct arena *arena, const char *path, struct meter *meter);
/* The next bytes, valid until the next call and empty at the end. False on failure. */
bool bzip2_next(struct bzip2 *file, struct slice *out);
