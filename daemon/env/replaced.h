/* Where people's files go when they cannot keep their place in a prefix; private to this layer. */
#pragma once

#include "base/events.h"
#include "base/text.h"

/* The first folder of STATE_REPLACED that the prefix does not have, relative to it. */
NEVER_NULL const char *replaced_next_folder(struct arena *arena, const char *prefix);
/*
 * Whether a file holds just the start of another, or all of it, as one does that a power cut has
 * left of a package's. It is nobody's work then.
 */
bool replaced_is_remnant(const char *path, const char *whole);
/* Takes the remnants of a tree's files out of `folder` in it, and out of *saved. */
void replaced_drop_remnants(const char *tree, const char *folder, struct strings *saved);
/* Names the files, if there are any. */
void replaced_warn(const struct reporter *reporter, const char *prefix, const char *folder,
		   struct strings *saved);
