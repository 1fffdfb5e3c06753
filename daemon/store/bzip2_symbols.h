/* The first half of decoding a bzip2 block: from its bits to the last column of its rotations. */
#pragma once

#include "store/bzip2_block.h"

enum {
	BZIP2_SHORT_RUN = 16 /* any shorter one is written as if it were this long */
};

struct bzip2_column {
	uint32_t crc;    /* of the block's text */
	uint32_t origin; /* the row at which that starts; below the length */
	uint32_t length;
	uint32_t counts[256];
	uint8_t bytes[BZIP2_BLOCK_BYTES + BZIP2_SHORT_RUN];
};

/* False unless the bits are exactly one block. */
bool bzip2_read_column(const uint8_t *file, size_t first_bit, size_t end_bit,
		       struct bzip2_column *out);
