/* The libraries that an environment's Python would have loaded once it has used torch. */
#pragma once

#include "inspect/environment.h"
#include "inspect/loader.h"

struct absent_libraries VEC(struct absent_library);

/* The environment must have a torch. NULL if its Python is a script, and so cannot be read. */
struct loader *torch_process(struct arena *arena, const struct environment *environment);
/*
 * What that torch needs and the loader would not find, each name once. `for_gpus` adds what it
 * opens only when it uses a GPU. The driver's libraries are left out. It opens more in the loader.
 */
struct absent_libraries
torch_absent_libraries(struct loader *loader, const struct environment *environment, bool for_gpus);

/* Whether it comes with NVIDIA's driver, and so is only where a GPU is. */
bool library_is_of_driver(const char *name);
