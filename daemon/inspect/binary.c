#include "inspect/binary.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "formats/python/version.h"

enum {
	CONSTANTS_LIMIT = 64 << 20,
	SHORTEST_TEXT = 8,
	/* From CUDA 11 on, libcudart's name has only the major version. */
	MAJOR_ONLY_FROM = 11,
};

static int scan_gpu_code(struct arena *arena, const char *path, const struct elf_info *info,
			 struct gpu_code *code, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot open '%s'", path);
	/* The headers are far apart, and reading ahead would fetch the payloads between them. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	/* __nv_relfatbin is left out: it holds code that awaits a device link, and cannot run. */
	VEC_EACH(section, &info->sections)
		if (text_equal(section->name, ".nv_fatbin") &&
		    fatbin_scan(arena, fd, section->offset, section->size, code, err) < 0)
			return error_context(err, "in '%s'", path);
	return 0;
}

int binary_read_headers(struct arena *arena, const char *path, struct binary *out,
			struct error *err)
{
	*out = (struct binary){.path = path};
	if (elf_read(arena, path, &out->elf, err) < 0)
		return -1;
	return scan_gpu_code(arena, path, &out->elf, &out->code, err);
}

int binary_read(struct arena *arena, const char *path, struct binary *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	enum cxx_abi in_torch = CXX_ABI_NONE, elsewhere = CXX_ABI_NONE;
	struct elf_symbols symbols;

	if (binary_read_headers(arena, path, out, err) < 0 ||
	    elf_read_symbols(scratch, path, &symbols, err) < 0)
		return -1;
	VEC_EACH(symbol, &symbols) {
		const bool is_torch = symbol_is_torch(symbol->name);

		*(is_torch ? &in_torch : &elsewhere) |= symbol_cxx_abi(symbol->name);
		if (is_torch && symbol->is_needed)
			VEC_PUSH(arena, &out->torch_symbols, arena_strdup(arena, symbol->name));
		out->is_module |= symbol->is_defined && text_starts(symbol->name, "PyInit_");
	}
	out->cxx_abi = in_torch ? in_torch : elsewhere;
	return 0;
}

const char *binary_version_needed(const struct elf_info *elf, const char *family)
{
	const char *newest = NULL;

	VEC_EACH(need, &elf->version_needs)
		if (text_starts(need->version, family) &&
		    isdigit((unsigned char)need->version[strlen(family)]))
			newest = version_newer(newest, need->version + strlen(family));
	return newest;
}

const char *library_cuda_runtime(struct arena *arena, const char *name)
{
	const char *version;
	long major;

	/* A wheel's own copy has a hash in its name. */
	if (!path_matches("libcudart*([-.]+([0-9a-f])).so.[0-9]*", name))
		return NULL;
	version = strstr(name, ".so.") + strlen(".so.");
	major = strtol(version, NULL, 10);
	return major >= MAJOR_ONLY_FROM ? arena_printf(arena, "%ld", major)
					: version_minor(arena, version);
}

const char *binary_find_text(struct arena *arena, const struct binary *binary,
			     const struct pattern *pattern)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE int fd = open(binary->path, O_RDONLY | O_CLOEXEC);

	VEC_EACH(section, &binary->elf.sections) {
		struct slice rest = {.length = section->size}, text;
		char *bytes;

		if (fd < 0 || !text_equal(section->name, ".rodata") ||
		    section->size > CONSTANTS_LIMIT)
			continue;
		rest.data = bytes = arena_alloc(scratch, rest.length + 1, 1);
		if (pread(fd, bytes, rest.length, (off_t)section->offset) != (ssize_t)rest.length)
			return NULL;
		while (slice_next(&rest, '\0', &text))
			if (text.length >= SHORTEST_TEXT && pattern_find(pattern, text, NULL))
				return slice_dup(arena, text);
	}
	return NULL;
}

int binaries_read(struct arena *arena, const struct strings *paths, struct gpu_code *code,
		  const char **glibc, struct error *err)
{
	VEC_EACH(path, paths) {
		struct elf_info elf;

		if (cancel_check(err) < 0 || elf_read(arena, *path, &elf, err) < 0 ||
		    (code && scan_gpu_code(arena, *path, &elf, code, err) < 0))
			return -1;
		if (glibc)
			*glibc = version_newer(*glibc, binary_version_needed(&elf, "GLIBC_"));
	}
	return 0;
}

struct capabilities coverage_gaps(struct arena *arena, const struct matrix *matrix,
				  const struct gpu_code *code, const struct capabilities *wanted)
{
	struct capabilities gaps = {0};

	VEC_EACH(capability, wanted)
		if (gpu_code_support(matrix, code, NULL, *capability) != SUPPORT_CUBIN)
			VEC_PUSH(arena, &gaps, *capability);
	return gaps;
}

void binary_summary_add(struct arena *arena, struct binary_summary *summary,
			const struct binary *binary)
{
	summary->machine = summary->machine ? summary->machine : binary->elf.machine;
	VEC_EACH(target, &binary->code.cubins)
		gpu_targets_add(arena, &summary->code.cubins, *target);
	VEC_EACH(target, &binary->code.ptx)
		gpu_targets_add(arena, &summary->code.ptx, *target);
	VEC_EACH(name, &binary->elf.needed) {
		strings_add_once(arena, &summary->needed, *name);
		summary->cuda_runtime =
			version_newer(summary->cuda_runtime, library_cuda_runtime(arena, *name));
	}
	summary->glibc =
		version_newer(summary->glibc, binary_version_needed(&binary->elf, "GLIBC_"));
	summary->libstdcxx =
		version_newer(summary->libstdcxx, binary_version_needed(&binary->elf, "GLIBCXX_"));
	/* Only the binaries that call torch decide a wheel's ABI: others may use the other one. */
	if (binary->torch_symbols.count && !summary->uses_torch)
		summary->cxx_abi = CXX_ABI_NONE;
	summary->uses_torch |= binary->torch_symbols.count > 0;
	if (binary->torch_symbols.count || !summary->uses_torch)
		summary->cxx_abi |= binary->cxx_abi;
}
