/* What a sandboxed build has to see beyond the system's own folders. Private to build/. */
#pragma once

#include "build/workspace.h"

/*
 * Absolute paths, some of which may not exist, with a folder before what it holds. None is the
 * user's home, or holds it.
 */
int sandbox_view(struct arena *arena, const struct build_job *job, const struct workspace *space,
		 struct strings *out, struct error *err);
