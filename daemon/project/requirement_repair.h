/* Lines of a requirements file that pip would refuse, read as their authors meant them. */
#pragma once

#include "project/needs.h"

/*
 * Adds to *out what a line of the file at `path` means, with any relative path starting at the
 * current folder. Fails if the meaning is in doubt.
 */
int requirement_repair(struct arena *arena, const char *path, struct project_need need,
		       struct project_needs *out, struct error *err);

/* Without "." parts, and without ".." parts but at the start. The current folder is ".". */
NEVER_NULL const char *path_tidy(struct arena *arena, const char *path);
