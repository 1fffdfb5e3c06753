/*
 * The files in which projects list what they need: manifests and other tools' locks, as
 * docs/project-files.md has them. Each is read into needs. Results live as long as the arena.
 */
#pragma once

#include "project/requirements_file.h"

/* Optional parts of a project, by normalised name. */
struct project_parts {
	struct strings wanted;
	struct strings offered; /* by the files read so far */
};

struct project_choice {
	struct project_parts extras, groups;
};

/* Adds the file to *out. Its kind is told by its name, or else by its content. */
int project_file_read(struct arena *arena, const char *path, struct project_choice *choice,
		      struct project_needs *out, struct error *err);
