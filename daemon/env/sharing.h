/*
 * Which files may be hard links to the store; private to this layer. A write through such a link
 * would reach every other environment, so only compiled libraries are, and they are read-only.
 */
#pragma once

#include <stdbool.h>

/*
 * Whether the open file is an ELF shared object or an ar archive, which it then makes read-only.
 * False for a library that has to stay writable, since it is another user's.
 */
bool sharing_protect_library(int fd);
/* Whether the file has other hard links and must not. A library is made read-only instead. */
bool sharing_needs_copy(const char *path);
