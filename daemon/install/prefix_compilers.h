/*
 * The toolchain that an environment keeps in .envd/toolchain/, for code that compiles at import. It
 * needs nothing of the store, and passes to the prefix's successors for as long as it is the right
 * one.
 */
#pragma once

#include "env/env.h"
#include "lock/lock.h"

/*
 * Adds the variables and programs that activation has to provide, if the set has such a toolchain.
 */
void compilers_expose(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct env_spec *spec);
/*
 * Takes an activated environment's toolchain out of this process's variables, or a plan would take
 * it for the machine's own. Call it before any thread starts.
 */
void compilers_hide_active(struct arena *arena);
/*
 * Whether the prefix has the set's toolchain with all its files, or has none where the set has
 * none.
 */
bool compilers_are_current(struct catalog *catalog, const struct locked_set *set,
			   const char *prefix);
/* Installs, replaces or removes the toolchain, in a prefix that is committed and not yet kept. */
int compilers_install(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct error *err);
/* What activation sets CUDA_HOME to; NULL if the prefix has no nvcc. */
const char *compilers_cuda_home(struct catalog *catalog, const struct locked_set *set,
				const char *prefix);
