/* What the client prints when it, or a job that it runs itself, is out of memory. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Makes the texts now, in an arena that lasts as long as the program. */
void out_of_memory_prepare(struct arena *arena, bool as_json);
