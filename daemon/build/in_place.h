/*
 * The modules, compiled or generated, that an editable's build leaves in the user's folder. Its
 * wheel is worth nothing without them, so a list of them, with their hashes, is kept beside it.
 */
#pragma once

#include "sources/folder.h"

/* The paths of the modules that have been written since `before`, a scan of FOLDER_MODULES. */
int in_place_find(struct arena *arena, const struct folder *before, struct strings *out,
		  struct error *err);
int in_place_record(const struct strings *modules, const char *wheel_folder, struct error *err);
/* False once one of them has been deleted, or a compiled one replaced by another build's. */
bool in_place_is_intact(const char *wheel_folder);
