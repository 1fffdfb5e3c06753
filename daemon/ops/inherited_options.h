/* The settings of pip and uv that change what is installed, other than where it comes from. */
#pragma once

#include "ops/job.h"
#include "project/needs.h"

/* Adds those that envd honours to *needs, with a note, and warns of the rest. */
int inherited_options_read(struct job *job, struct project_needs *needs, struct error *err);
