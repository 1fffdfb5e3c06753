/*
 * The programs and libraries that the matrix knows Python packages to use. They are supplied from
 * conda-forge where this machine lacks them. Private to plan/.
 */
#pragma once

#include "plan/graph.h"

/*
 * Given a solution whose packages lack some, replaces it by one that has them. A need that cannot
 * be met is only a warning, and never a reason to take another torch or another minor version of
 * Python.
 */
int native_needs_supply(struct graph **solution, struct error *err);
/* Adds the facts for the problem's `supplied`, before a solve. */
int native_needs_add(struct graph *graph, struct error *err);
