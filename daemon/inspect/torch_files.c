#include "inspect/torch_files.h"

#include "base/file.h"

#include "formats/python/version.h"
#include "inspect/binary.h"

#define OWN_LIBRARY "?(*/)lib/lib@(torch|c10|caffe2)*([a-z_]).so?(.1)"

enum {
	TEXT_LIMIT = 1 << 20
};

bool torch_files_is_own(const char *path)
{
	return path_matches(OWN_LIBRARY, path);
}

/* The number in the first quotes after `key`, on the same line. */
static const char *quoted_number(struct arena *arena, const char *text, const char *key)
{
	const char *start = strstr(text, key);
	size_t length;

	if (!start)
		return NULL;
	start += strlen(key);
	start += strcspn(start, "'\"\n");
	if (!*start || *start == '\n')
		return NULL;
	length = strspn(++start, "0123456789.");
	return length ? arena_strndup(arena, start, length) : NULL;
}

/* The targets that nvcc's -gencode flags name. `prefix` is "code=sm_" or "code=compute_". */
static struct capabilities configured(struct arena *arena, const struct gpu_targets *found,
				      const char *flags, const char *prefix)
{
	struct capabilities kept = {0};

	VEC_EACH(target, found)
		if (target->suffix != 'a' &&
		    (!flags ||
		     path_matches(arena_printf(arena, "*%s%d[!0-9a]*", prefix, target->capability),
				  flags)))
			capabilities_add(arena, &kept, target->capability);
	return kept;
}

static int read_settings(struct arena *arena, const char *path, const char **flags,
			 struct torch_files *out, struct error *err)
{
	const bool is_version = text_ends(path, "/torch/version.py");
	const bool is_macros = text_ends(path, "/include/caffe2/core/macros.h");
	struct slice text;

	if (!is_version && !is_macros && !text_ends(path, "/include/ATen/cuda/CUDAConfig.h"))
		return 0;
	if (file_read(arena, path, TEXT_LIMIT, &text, err) < 0)
		return -1;
	if (is_version) {
		out->version = quoted_number(arena, text.data, "__version__ =");
		out->cuda = quoted_number(arena, text.data, "\ncuda");
	} else if (is_macros) {
		out->cudnn = quoted_number(arena, text.data, "\"CUDNN_VERSION\"");
	} else {
		*flags = strstr(text.data, "-gencode");
	}
	return 0;
}

int torch_files_read(struct arena *arena, const char *root, const struct strings *paths,
		     struct torch_files *out, struct error *err)
{
	const char *flags = NULL;

	*out = (struct torch_files){0};
	VEC_EACH(name, paths) {
		const char *path = path_join(arena, root, *name);

		if (read_settings(arena, path, &flags, out, err) < 0)
			return -1;
		if (!torch_files_is_own(*name))
			continue;
		VEC_PUSH(arena, &out->libraries, path);
		/* conda-forge's pytorch keeps only the bindings when libtorch has the rest. */
		out->has_libraries |= !strstr(path_name(path), "_python");
	}
	if (binaries_read(arena, &out->libraries, &out->found, &out->glibc, err) < 0)
		return -1;
	out->glibc = out->glibc ? version_minor(arena, out->glibc) : NULL;
	out->configuration_known = flags;
	out->cubins = configured(arena, &out->found.cubins, flags, "code=sm_");
	out->ptx = configured(arena, &out->found.ptx, flags, "code=compute_");
	return 0;
}

int torch_files_read_installed(struct arena *arena, const char *folder, struct torch_files *out,
			       struct error *err)
{
	static const char *const settings[] = {"torch/version.py",
					       "torch/include/caffe2/core/macros.h",
					       "torch/include/ATen/cuda/CUDAConfig.h"};
	struct strings names, paths = {0};

	if (folder_list(arena, path_join(arena, folder, "torch/lib"), &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		VEC_PUSH(arena, &paths, path_join(arena, "torch/lib", *name));
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (path_exists(path_join(arena, folder, settings[i])))
			VEC_PUSH(arena, &paths, settings[i]);
	return torch_files_read(arena, folder, &paths, out, err);
}

/* Only torch's own namespaces count: a library that was linked in may use the other ABI. */
int torch_files_read_abi(const struct torch_files *files, bool *cxx11_abi, struct error *err)
{
	*cxx11_abi = false;
	for (size_t i = 0; !*cxx11_abi && i < files->libraries.count; i++) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct elf_symbols symbols;

		if (elf_read_symbols(scratch, files->libraries.items[i], &symbols, err) < 0)
			return -1;
		VEC_EACH(symbol, &symbols)
			if (text_starts(symbol->name, "_ZN3c10") ||
			    text_starts(symbol->name, "_ZN2at"))
				*cxx11_abi |= strstr(symbol->name, "__cxx11") != NULL;
	}
	return 0;
}
