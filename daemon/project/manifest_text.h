/* Private to project/: the text of a file that lists a project's needs. */
#pragma once

#include "base/text.h"

/*
 * As text_decode() gives it, which mends pasted spaces. A word that names an existing file or
 * folder, from the current folder or from that of `path`, stays as it was written.
 */
NEVER_NULL const char *manifest_text(struct arena *arena, const char *path, struct slice bytes);
