/* Some private indexes and channels take their token as a part of the path. */
#pragma once

#include "base/text.h"

/*
 * For the address of a source or a repository, and not that of a file, which may hold a hash. True
 * for conda's "/t/TOKEN/", and for a part whose letters and digits read as no name.
 */
bool url_path_has_token(const char *url);
