/* Where people's files go when they cannot keep their place in a prefix; private to this layer. */
#pragma once

#include "base/report.h"
#include "base/text.h"

/* The first folder of STATE_REPLACED that the prefix does not have, relative to it. */
NEVER_NULL const char *replaced_next_folder(struct arena *arena, const char *prefix);
/* Names the files, if there are any. */
void replaced_warn(const struct reporter *reporter, const char *prefix, const char *folder,
		   struct strings *saved);
