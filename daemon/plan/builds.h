/* What a solution's sources are built with. Private to plan/. */
#pragma once

#include "plan/graph.h"

/* Solves each build's requirements and the toolchain, and adds them to the solution's lock. */
int builds_plan(struct graph *graph, struct locked_set *set, struct error *err);
