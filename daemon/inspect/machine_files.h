/* The programs and libraries that this machine has, outside envd's own environments. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* By PATH. */
bool machine_has_program(struct arena *arena, const char *name);
/* By the loader's usual search for this soname. */
bool machine_has_library(struct arena *arena, const char *soname);
