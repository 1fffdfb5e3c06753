/*
 * Which files glibc's loader would map into a process, worked out without running any of them:
 * LD_PRELOAD, what is loaded already, RPATH, LD_LIBRARY_PATH, RUNPATH, ld.so.cache and the default
 * folders, in that order. The variables are this process's own. A loader lives in its arena and
 * belongs to one thread.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "formats/binary/elf.h"

enum found_by {
	FOUND_BY_PATH, /* it was asked for by its path */
	FOUND_BY_PRELOAD,
	FOUND_BY_RPATH,
	FOUND_BY_LIBRARY_PATH,
	FOUND_BY_RUNPATH,
	FOUND_BY_CACHE,
	FOUND_BY_DEFAULT,
};

struct library {
	const char *name; /* as it was first asked for */
	const char *path; /* as it was found, with links unresolved */
	enum found_by found_by;
	const struct library *asker; /* NULL for the program and for what was opened by path */
	bool is_late;                /* its asker opens it with dlopen(), and is not linked to it */
	/* The module or program whose dependencies led to it; NULL if a dlopen() is on the way. */
	const struct library *needed_for;
	struct elf_info elf;
	dev_t device;
	ino_t inode;
};

struct absent_library {
	const char *name;
	const struct library *asker;
};

struct loader {
	struct arena *arena;
	struct VEC(const struct library *) libraries; /* in order, the program first */
	struct VEC(struct absent_library) absent;
	struct map by_name;
	struct strings library_path;
	struct slice cache;
	size_t resolved; /* how many of the libraries have had their own dependencies loaded */
};

/* Loads a program and what it needs. NULL if it is no ELF file. */
struct loader *loader_start(struct arena *arena, const char *program);
/* As dlopen() from `caller`, which may be NULL for a path. NULL if there is no such library. */
const struct library *loader_open(struct loader *loader, const struct library *caller,
				  const char *name);
/* The loaded library that has this soname, or was asked for by this name; or NULL. */
const struct library *loader_find(const struct loader *loader, const char *name);

/* "LD_LIBRARY_PATH", "RPATH" and so on. */
NEVER_NULL const char *found_by_name(enum found_by found_by);
