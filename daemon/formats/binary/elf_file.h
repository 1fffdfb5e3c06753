/* An open ELF file. Private to elf.c and elf_symbols.c. */
#pragma once

#include <gelf.h>

#include "formats/binary/elf.h"

struct elf_file {
	const char *path;
	Elf *elf;
	GElf_Ehdr header;
	uint64_t size;
};

/* The file stays open as long as `scratch`. */
int elf_file_open(struct arena *scratch, const char *path, bool writable, struct elf_file *file,
		  struct error *err);
int elf_file_damaged(const struct elf_file *file, struct error *err);
/* Fills in `version_needs` and `versions`. */
int elf_file_versions(struct arena *arena, const struct elf_file *file, struct elf_info *out,
		      struct error *err);
