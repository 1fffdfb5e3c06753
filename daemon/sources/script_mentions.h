/*
 * Which modules and files a project's build scripts mention, read without running them. It errs
 * toward too many, but misses a name that is wholly computed. Everything lives in the arena.
 */
#pragma once

#include "base/map.h"

/* Start with `struct script_mentions m = {.arena = arena}`. The maps are sets. */
struct script_mentions {
	struct arena *arena;
	struct map modules; /* "a/b" for the module a.b */
	struct map paths;   /* the ends of paths, such as "flags.txt" or "pkg/version.py" */
	struct map written; /* the same, of files that a script replaces whenever it runs */
	struct map folders; /* the names of folders that may be on the search path */
};

/* Adds what a Python file, a project's configuration, or a file of CMake's or make's mentions. */
void script_mentions_add(struct script_mentions *mentions, const char *name, const char *text);

enum script_use {
	SCRIPT_IGNORES,
	SCRIPT_READS,
	SCRIPT_MAY_RUN, /* so what that file mentions counts too */
};

/* `name` is a file's path from the project's root, here and above. */
enum script_use script_use_of(const struct script_mentions *mentions, const char *name);
/* Whether the file is a build's result, even if a script then reads it. */
bool script_writes(const struct script_mentions *mentions, const char *name);
