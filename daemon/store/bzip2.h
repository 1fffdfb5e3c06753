/*
 * Decodes a bzip2 file on every core; private to the store. libbz2 can only read a stream from its
 * start, but a stream's blocks are independent, so each is given to it as a stream of its own.
 *
 * Blocks are found by the 48-bit mark that starts them, at any bit offset. Compressed data can hold
 * the same bits by chance, so a failure here does not prove the file damaged: the caller then reads
 * it in order. No byte is given out before its block's CRC has been checked.
 *
 * One thread calls, and the arena owns everything.
 */
#pragma once

#include "base/text.h"
#include "store/meter.h"

struct bzip2;

/* NULL when the file cannot be read this way. */
struct bzip2 *bzip2_open(struct arena *arena, const char *path, struct meter *meter);
/* The next bytes, valid until the next call and empty at the end. False on failure. */
bool bzip2_next(struct bzip2 *file, struct slice *out);
