/* The order of conda's versions, read straight from their text: nothing here allocates. */
#pragma once

#include <stdbool.h>

/* Negative, zero or positive, as strcmp(). Any text has a place in the order. */
int conda_version_compare(const char *a, const char *b);
/* Whether the version is one of "PREFIX.*": 1.2 and 1.2.3 start with 1.2, but 1.20 does not. */
bool conda_version_starts(const char *version, const char *prefix);
