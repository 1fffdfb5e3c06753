/* Whether a Python works only with $LD_LIBRARY_PATH, as many that a cluster's modules load do. */
#pragma once

#include "base/arena.h"

/*
 * The folders of that variable which it cannot do without, joined by colons; NULL if there are
 * none. Safe on any thread, given that thread's own arena.
 */
const char *library_path_needed(struct arena *arena, const char *python);
