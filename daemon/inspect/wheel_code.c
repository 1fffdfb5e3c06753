#include "inspect/wheel_code.h"

#include "base/file.h"

/* A copy of one of NVIDIA's libraries, under its own name or with auditwheel's hash in it. */
#define NVIDIA_LIBRARY                                                                             \
	"lib@(cublas|cudart|cudnn|cufft|curand|cusolver|cusparse|nccl|npp|nvjpeg|nvrtc)*.so*"

/* Kernels for a single generation are extras, which a package uses only where they run. */
static bool is_for_several_generations(const struct gpu_code *code)
{
	const struct gpu_targets *cubins = &code->cubins;

	VEC_EACH(cubin, cubins)
		if (!cubin->suffix && !cubins->items[0].suffix &&
		    capability_major(cubin->capability) !=
			    capability_major(cubins->items[0].capability))
			return true;
	return false;
}

static bool needs_library(const struct binary *binary, const char *pattern)
{
	VEC_EACH(name, &binary->elf.needed)
		if (path_matches(pattern, *name))
			return true;
	return false;
}

static bool is_own_code(const struct binary *binary)
{
	return binary_has_gpu_code(binary) &&
	       !path_matches(NVIDIA_LIBRARY, path_name(binary->path));
}

/*
 * A library of NVIDIA's has code for every GPU, and would hide a gap in the package's own. It
 * counts only where there is nothing else, and not with cubins for one generation: cuFFT has such,
 * and keeps the rest of its code in a form of its own.
 */
static void sum_up_code(struct arena *arena, const struct binaries *binaries,
			struct wheel_code *out)
{
	bool has_own = false, ptx_suffices = true;

	VEC_EACH(each, binaries)
		has_own |= is_own_code(*each);
	VEC_EACH(each, binaries) {
		const struct gpu_code *code = &(*each)->code;

		if (has_own ? !is_own_code(*each) : !is_for_several_generations(code))
			continue;
		VEC_EACH(target, &code->cubins)
			gpu_targets_add(arena, &out->code.cubins, *target);
		VEC_EACH(target, &code->ptx)
			gpu_targets_add(arena, &out->code.ptx, *target);
		if (code->ptx_language > out->code.ptx_language)
			out->code.ptx_language = code->ptx_language;
		ptx_suffices &= code->ptx.count || !is_for_several_generations(code);
		out->is_central |= has_own && (!text_starts(path_name((*each)->path), "lib") ||
					       needs_library(*each, NVIDIA_LIBRARY) ||
					       needs_library(*each, "lib@(cuda|torch*|c10*).so*"));
	}
	if (!ptx_suffices)
		out->code = (struct gpu_code){.cubins = out->code.cubins};
}

static bool has_library(const struct binaries *binaries, const char *soname)
{
	VEC_EACH(each, binaries)
		if (text_equal(path_name((*each)->path), soname) ||
		    text_equal((*each)->elf.soname, soname))
			return true;
	return false;
}

/* The CUDA that the name alone tells: none for libcurand.so.10, which several majors have. */
static const char *cuda_of_library(struct arena *arena, const struct matrix *matrix,
				   const char *soname)
{
	const char *cuda = library_cuda_runtime(arena, soname);
	int rows = 0, major = 0;

	VEC_EACH(row, &matrix->cuda_libraries) {
		if (text_equal(row->library, soname)) {
			rows++;
			major = row->cuda_major;
		}
	}
	/* The table starts at CUDA 11, and names that end in 10 may be from before. */
	if (cuda || rows != 1 || text_ends(soname, ".so.10"))
		return cuda;
	return arena_printf(arena, "%d", major);
}

/* A package with a library for each of several CUDAs picks one when it runs, as it sees fit. */
static void sum_up_needs(struct arena *arena, const struct matrix *matrix,
			 const struct binaries *binaries, struct wheel_code *out)
{
	struct strings needed = {0}, cudas = {0};

	VEC_EACH(each, binaries) {
		out->uses_torch |= needs_library(*each, "lib@(torch*|c10*).so");
		VEC_EACH(name, &(*each)->elf.needed)
			if (path_matches(NVIDIA_LIBRARY, *name) ||
			    matrix_cuda_library(matrix, *name, NULL))
				strings_add_once(arena, &needed, *name);
	}
	VEC_EACH(name, &needed) {
		const char *cuda = cuda_of_library(arena, matrix, *name);

		if (cuda)
			strings_add_once(arena, &cudas, cuda);
	}
	if (cudas.count > 1)
		return;
	out->cuda = cudas.count ? cudas.items[0] : NULL;
	VEC_EACH(name, &needed)
		if (matrix_cuda_library(matrix, *name, out->cuda) && !has_library(binaries, *name))
			VEC_PUSH(arena, &out->libraries, *name);
	strings_sort(&out->libraries);
}

struct wheel_code wheel_code_of(struct arena *arena, const struct matrix *matrix,
				const struct binaries *binaries)
{
	struct wheel_code wheel = {0};

	sum_up_code(arena, binaries, &wheel);
	sum_up_needs(arena, matrix, binaries, &wheel);
	return wheel;
}

struct wheel_code wheel_code_read(struct arena *arena, const struct matrix *matrix,
				  const struct store_entry *entry, const char *machine)
{
	struct binaries binaries = {0};

	VEC_EACH(file, &entry->files) {
		struct binary *binary;

		if (file->kind != STORE_FILE || !strstr(file->path, ".so") ||
		    !path_matches("*.so*(.+([0-9]))", path_name(file->path)))
			continue;
		binary = NEW(arena, struct binary);
		if (binary_read_headers(arena, path_join(arena, entry->tree, file->path), binary,
					IGNORE_ERROR) == 0 &&
		    text_equal(binary->elf.machine, machine))
			VEC_PUSH(arena, &binaries, binary);
	}
	return wheel_code_of(arena, matrix, &binaries);
}

/* Files in NAME.data/purelib and NAME.data/platlib are installed beside the rest. */
static const char *installed_path(const char *path)
{
	const char *rest = strchr(path, '/');

	if (rest && path_matches("*.data/@(pure|plat)lib/*", path))
		return strchr(rest + 1, '/') + 1;
	return path;
}

struct strings wheel_top_modules(struct arena *arena, const struct store_entry *entry)
{
	struct strings modules = {0};

	VEC_EACH(file, &entry->files) {
		const char *path = installed_path(file->path);
		const size_t length = strcspn(path, "/.");
		const char *name;

		if (!text_ends(path, ".py") && !text_ends(path, ".so"))
			continue;
		/* A dot in a folder's name, as in NAME.libs, makes it no module. */
		if (path[length] == '.' && strchr(path, '/'))
			continue;
		name = arena_strndup(arena, path, length);
		if (path_matches("[A-Za-z_]*([A-Za-z0-9_])", name))
			strings_add_once(arena, &modules, name);
	}
	return modules;
}
