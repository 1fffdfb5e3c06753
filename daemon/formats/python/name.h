/* The names of Python projects and of their extras (PEP 503, 508 and 685). */
#pragma once

#include "base/text.h"

/* Letters, digits and ".-_", with a letter or a digit at each end. */
bool name_is_valid(const char *name);
/* Lower case, with each run of ".-_" as one '-'. */
NEVER_NULL char *name_normalise(struct arena *arena, const char *name);
