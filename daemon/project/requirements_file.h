/*
 * pip's requirements files. This module reads files and environment variables. Results live as long
 * as the arena.
 */
#pragma once

#include "project/needs.h"

/*
 * Adds the file, and those it includes, to *out: zero it before the first call. An error names the
 * file and the line. Includes by URL are refused. "URL#egg=NAME" is given as "NAME @ URL".
 */
int requirements_file_read(struct arena *arena, const char *path, bool as_constraints,
			   struct project_needs *out, struct error *err);
/* The same for decoded text that stands in the file at `path` after `lines_before` lines. */
int requirements_text_read(struct arena *arena, const char *path, size_t lines_before,
			   const char *text, struct project_needs *out, struct error *err);
