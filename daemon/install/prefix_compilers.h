/*
 * The toolchain that an environment keeps in .envd/toolchain/, for code that compiles at import. It
 * needs nothing of the store, and passes to the prefix's successors for as long as it is the right
 * one.
 */
#pragma once

#include "env/env.h"
#include "lock/lock.h"

/* Adds what activation has to set, if the lock has such a toolchain. */
void compilers_expose(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct env_spec *spec);
/*
 * Takes an activated environment's toolchain out of this process's variables, or a plan would take
 * it for the machine's own. Call it before any thread starts.
 */
void compilers_hide_active(struct arena *arena);
/* Whether the prefix has the lock's toolchain, whole, or else rightly has none. */
bool compilers_are_current(struct catalog *catalog, const struct locked_set *set,
			   const char *prefix);
/* Makes that so, in a prefix that has been committed and can still be reverted. */
int compilers_install(struct catalog *catalog, const struct locked_set *set, const char *prefix,
		      struct error *err);
