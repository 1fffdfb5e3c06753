/* When a project's Python code was written, by its git history. Nothing is fetched or changed. */
#pragma once

#include "base/text.h"

/* Author dates of the commits that touch a .py file, as YYYY-MM-DD; NULL where there is none. */
struct project_history {
	const char *median; /* NULL in a shallow clone */
	const char *latest;
	bool is_shallow;
};

/* `root` is absolute. One of which git tracks nothing has no history. */
struct project_history project_history_read(struct arena *arena, const char *root);
