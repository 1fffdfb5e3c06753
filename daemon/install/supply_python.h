/*
 * Puts conda-forge's Python into a set in place of a machine's own: the same release if the channel
 * has it, and otherwise the newest of that minor version. The set gets new lists, so one that it
 * was copied from stays as it is. Both leave a set alone that has conda-forge's already.
 */
#pragma once

#include "install/context.h"

int supply_python(const struct context *context, struct locked_set *set, struct error *err);
/* Only if this machine lacks that version. `installed` is what the prefix holds, or NULL. */
int supply_missing_python(const struct context *context, const struct locked_set *installed,
			  struct locked_set *set, struct error *err);
