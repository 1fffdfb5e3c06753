/* Follows imports from a project's entry points, to find how surely each one is reached. */
#pragma once

#include "project/code_entry_points.h"
#include "project/code_findings.h"

/* Sets the reach of every file, and adds what each uses. Only a cancel fails. */
int code_reach(struct code_modules *modules, const struct code_starts *starts,
	       struct code_findings *findings, struct error *err);
