/*
 * Decodes one block of a bzip2 file; private to the store. Decoding is most of the time that an
 * older conda package takes, and libbz2 spends most of that waiting for memory.
 */
#pragma once

#include <stdint.h>

#include "base/text.h"

enum {
	BZIP2_BLOCK_BYTES = 900000, /* at most, with its runs packed */
	BZIP2_READ_AHEAD = 8,       /* so many bytes of the file must follow a block */
};

/* Working memory, of about 7 MB, for one thread at a time. */
struct bzip2_decoder;

NEVER_NULL struct bzip2_decoder *bzip2_decoder_new(struct arena *arena);

/*
 * Decodes the bits from just after a block's mark up to the next mark, into `packed`. Returns the
 * length, or 0 unless they are exactly one block, whose checksum holds.
 */
size_t bzip2_block_decode(struct bzip2_decoder *decoder, const uint8_t *file, size_t first_bit,
			  size_t end_bit, char packed[BZIP2_BLOCK_BYTES]);
/*
 * Unpacks the start of *rest, which it moves along, and returns how much it wrote. The room must be
 * at least 1 KiB. A whole block may grow fiftyfold.
 */
size_t bzip2_unpack_runs(struct slice *rest, char *out, size_t room);
