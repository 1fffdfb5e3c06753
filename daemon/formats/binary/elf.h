/* What envd reads and changes in ELF files. Safe on any thread, given that thread's own arena. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct elf_section {
	const char *name;
	uint64_t offset, size;
};

/* A symbol version that the file asks a library for: "GLIBC_2.17" of "libc.so.6". */
struct elf_version_need {
	const char *library, *version;
};

struct elf_sections VEC(struct elf_section);
struct elf_version_needs VEC(struct elf_version_need);

struct elf_info {
	const char *machine;          /* as uname has it, or "other" */
	struct elf_sections sections; /* those with bytes in the file, all of which are there */
	const char *soname;           /* NULL when it has none */
	struct strings needed;
	struct strings search_path;             /* the folders of RPATH and RUNPATH */
	struct strings runpath;                 /* with any, the loader ignores the RPATH */
	struct elf_version_needs version_needs; /* less the weak ones */
	struct strings versions;                /* those that it defines */
};

struct elf_symbol {
	const char *name;
	bool is_defined;
	bool is_needed; /* undefined, and not weak */
};

struct elf_symbols VEC(struct elf_symbol);

/* By its first bytes. False for what cannot be read. */
bool elf_is_file(const char *path);
/* A file that is not ELF, or is cut off, is bad input. */
int elf_read(struct arena *arena, const char *path, struct elf_info *out, struct error *err);
/* The dynamic symbols that are not local. The file stays open as long as the arena. */
int elf_read_symbols(struct arena *arena, const char *path, struct elf_symbols *out,
		     struct error *err);
/* Erases, in place, the absolute folders of RPATH and RUNPATH; $ORIGIN's stay. */
int elf_drop_absolute_search_path(const char *path, struct error *err);

/*
 * ld_cache.c reads /etc/ld.so.cache, the list of a machine's libraries that ldconfig writes.
 *
 * Gives the paths listed under a name, in the loader's order and for every architecture, less the
 * copies tuned for one processor. They point into `cache`, which must be NUL-terminated. As for the
 * loader, a damaged cache lists nothing.
 */
struct strings ld_cache_find(struct arena *arena, struct slice cache, const char *name);
