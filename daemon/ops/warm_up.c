#include "ops/warm_up.h"

#include "base/hash.h"

void ops_warm_up(void)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	/* Loads libcrypto, and has it find its algorithms. */
	sha256_of(scratch, slice_of(""));
}
