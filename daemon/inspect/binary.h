/*
 * What one binary really holds and needs. Results live in the arena. Safe on any thread, given that
 * thread's own arena.
 */
#pragma once

#include "base/pattern.h"
#include "formats/binary/elf.h"
#include "formats/binary/fatbin.h"
#include "inspect/symbol.h"

struct binary {
	const char *path;
	struct elf_info elf;
	struct gpu_code code;
	struct strings torch_symbols; /* those that it leaves for torch to define */
	enum cxx_abi cxx_abi;         /* of what it shares with torch, where that shows one */
	bool is_module;               /* Python can import it */
};

/* A file that is not ELF, or is cut off, is bad input. */
int binary_read(struct arena *arena, const char *path, struct binary *out, struct error *err);
/* Only adds its targets to *code. An ELF file with no GPU code adds nothing. */
int binary_gpu_code(struct arena *arena, const char *path, struct gpu_code *code,
		    struct error *err);

/* The newest that it asks for of the versions that start with `family`: "2.17" for "GLIBC_". */
const char *binary_version_needed(const struct elf_info *elf, const char *family);
/* For a name of the CUDA runtime's library, "10.2", or from 11 on the major alone; else NULL. */
const char *library_cuda_runtime(struct arena *arena, const char *name);
/* The first text among its constants that matches, or NULL. */
const char *binary_find_text(struct arena *arena, const struct binary *binary,
			     const struct pattern *pattern);

static inline bool binary_has_gpu_code(const struct binary *binary)
{
	return binary->code.cubins.count || binary->code.ptx.count;
}
