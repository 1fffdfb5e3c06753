/* What can be typed next on a command line, from the tables of commands and options. */
#pragma once

#include "client.h"

/*
 * The words are those after "envd", up to the cursor. Gives a line for each candidate for the last,
 * with a tab before any description; or one of ":files", ":folders" and ":programs", which the
 * shell knows better.
 */
NEVER_NULL const char *suggest(struct arena *arena, const struct strings *words);
