/* The bracket form of a match spec, which the records of repodata's revision 3 have (CEP 48). */
#pragma once

#include "base/text.h"

/*
 * Turns NAME[version=">=1",build="py*"] into "NAME >=1 py*", and gives NULL where its condition is
 * another system. Text that the plain form cannot say is returned as it is, and fails to parse.
 */
const char *conda_spec_without_brackets(struct arena *arena, const char *text);
