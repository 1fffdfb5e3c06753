/* A setup.py for an extension that has none, so that it is planned and built like any other. */
#include "base/file.h"
#include "base/pattern.h"
#include "build/wheel_build.h"

/* By this import the planner, and the script itself, know an extension of torch. */
#define TORCH_IMPORT "from torch.utils.cpp_extension import BuildExtension\n"

enum {
	SCRIPT_LIMIT = 1 << 20
};

/* Whether one of the files with such a name has a match for the expression. */
static bool any_has(struct arena *arena, const char *folder, const struct strings *files,
		    const char *names, const char *expression)
{
	const struct pattern *pattern = pattern_compile(arena, expression, true);

	VEC_EACH(file, files) {
		const char *path = path_join(arena, folder, *file);

		if (path_matches(names, path_name(*file)) &&
		    pattern_find(pattern, file_read_or_empty(arena, path, SCRIPT_LIMIT), NULL))
			return true;
	}
	return false;
}

static bool cmake_finds(struct arena *arena, const char *folder, const struct strings *files,
			const char *package)
{
	return any_has(arena, folder, files, "@(CMakeLists.txt|*.cmake)",
		       arena_printf(arena, "^[^#]*find_package\\s*\\(\\s*%s\\b", package));
}

/* The old file is removed first, since it may be a link to the user's own. NULL only removes. */
static int replace(struct arena *arena, const char *folder, const char *name, const char *text,
		   struct error *err)
{
	const char *path = path_join(arena, folder, name);

	if (tree_remove(path) < 0)
		return error_errno(err, "cannot remove '%s'", path);
	return text ? file_write(path, slice_of(text), 0666, err) : 0;
}

int generated_setup_write(enum extension_kind kind, const char *folder, bool has_torch,
			  struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const char *requires, *script;
	struct strings files;

	if (tree_list(arena, folder, &files, err) < 0)
		return -1;
	if (kind == EXTENSION_CYTHON) {
		requires = any_has(arena, folder, &files, "*.@(pyx|pxd|pxi)", "\\bnumpy\\b")
				   ? "'cython', 'numpy'"
				   : "'cython'";
		script = shim_text("setup_cython.py").data;
	} else {
		/* CUDA code gets its nvcc, and its runtime, by way of torch. */
		const bool uses_torch = cmake_finds(arena, folder, &files, "Torch") ||
					(has_torch && any_has(arena, folder, &files, "*.cu", "."));

		requires = arena_printf(
			arena, "'cmake', 'ninja'%s%s",
			cmake_finds(arena, folder, &files, "pybind11") ? ", 'pybind11'" : "",
			cmake_finds(arena, folder, &files, "nanobind") ? ", 'nanobind'" : "");
		script = arena_printf(arena, "%s%s", uses_torch ? TORCH_IMPORT : "",
				      shim_text("setup_cmake.py").data);
	}
	if (replace(arena, folder, "setup.py", script, err) < 0 ||
	    replace(arena, folder, "setup.cfg", NULL, err) < 0)
		return -1;
	return replace(arena, folder, "pyproject.toml",
		       arena_printf(arena, "[build-system]\nrequires = [%s]\n", requires), err);
}
