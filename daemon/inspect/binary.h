/*
 * What a binary really holds and needs: its GPU code, libraries, symbol versions and C++ ABI.
 * Results live in the arena. Safe on any thread, given that thread's own arena.
 */
#pragma once

#include "base/pattern.h"
#include "compat/rules.h"
#include "formats/binary/elf.h"
#include "formats/binary/fatbin.h"

/* Which of libstdc++'s two std::string types. They are bits, since one binary can use both. */
enum cxx_abi {
	CXX_ABI_NONE = 0,
	CXX_ABI_OLD = 1,
	CXX_ABI_11 = 2,
	CXX_ABI_BOTH = CXX_ABI_OLD | CXX_ABI_11,
};

struct binary {
	const char *path;
	struct elf_info elf;
	struct gpu_code code;
	struct strings torch_symbols; /* those that it leaves for torch to define */
	enum cxx_abi cxx_abi;         /* by torch's symbols if they show one, else by the others */
	bool is_module;               /* Python can import it */
};

/* What one binary, or all those of a wheel, hold and need. It starts zeroed. */
struct binary_summary {
	const char *machine;
	struct gpu_code code;
	const char *cuda_runtime, *glibc, *libstdcxx; /* the newest that is needed, or NULL */
	enum cxx_abi cxx_abi;
	struct strings needed;
	bool uses_torch;
};

/* A file that is not ELF, or is cut off, is bad input. */
int binary_read(struct arena *arena, const char *path, struct binary *out, struct error *err);
/* The same without the symbols, and so without `torch_symbols`, `cxx_abi` and `is_module`. */
int binary_read_headers(struct arena *arena, const char *path, struct binary *out,
			struct error *err);
void binary_summary_add(struct arena *arena, struct binary_summary *summary,
			const struct binary *binary);

/*
 * Adds the GPU code of some ELF files to *code, and raises *glibc to the newest that they need.
 * Either may be NULL. It reads no symbols, which take most of binary_read()'s time.
 */
int binaries_read(struct arena *arena, const struct strings *paths, struct gpu_code *code,
		  const char **glibc, struct error *err);

/* The GPUs of `wanted` that no cubin runs on. PTX does not count. */
struct capabilities coverage_gaps(struct arena *arena, const struct matrix *matrix,
				  const struct gpu_code *code, const struct capabilities *wanted);

/* The newest symbol version of a family that the file needs: "2.17" for "GLIBC_". NULL for none. */
const char *binary_version_needed(const struct elf_info *elf, const char *family);
/* The CUDA version in a name of libcudart: "10.2", or "11". NULL for any other library. */
const char *library_cuda_runtime(struct arena *arena, const char *name);
/* The first string constant that matches, or NULL. */
const char *binary_find_text(struct arena *arena, const struct binary *binary,
			     const struct pattern *pattern);

static inline bool binary_has_gpu_code(const struct binary *binary)
{
	return binary->code.cubins.count || binary->code.ptx.count;
}

/* symbol.c: what a symbol's mangled name says. */

enum cxx_abi symbol_cxx_abi(const char *symbol);
/* "cxx11", "pre-cxx11", "both" or NULL. */
const char *cxx_abi_name(enum cxx_abi abi);

/* Whether it is in one of torch's namespaces, or of its C interface. */
bool symbol_is_torch(const char *symbol);
/* "c10::detail::torchCheckFail", without parameters; the symbol itself if it has no such name. */
NEVER_NULL const char *symbol_readable(struct arena *arena, const char *symbol);
