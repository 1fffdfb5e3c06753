/* --require-hashes. Private to plan/. */
#pragma once

#include "plan/graph.h"

/*
 * If the request requires hashes, fails unless it names the content of every Python package in the
 * solution. That has to be known before any source's code runs.
 */
int hashes_check(struct graph *graph, const struct locked_set *solution, struct error *err);
