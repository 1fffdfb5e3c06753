/* Whether installed parcels still have all their files; private to this layer. */
#pragma once

#include "env/state.h"

/*
 * Those of `parcels` whose files are all in the prefix, and with `unedited` are as they were
 * placed. Costs one stat a file, on all cores; but without `unedited`, a folder that last changed
 * while the prefix was being `filled` has lost none. A cancel makes the answer short.
 */
struct parcels parcels_intact(struct arena *arena, const char *prefix, struct period filled,
			      const struct parcels *parcels, bool unedited);
