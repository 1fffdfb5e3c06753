/* The modules that come with Python. */
#pragma once

#include "base/text.h"

/* Whether a dotted name lies in the standard library of any version of Python. */
bool module_is_standard(const char *module);
/* Whether only older versions have it, as with "cPickle" and "imp". */
bool module_was_removed(const char *module);
