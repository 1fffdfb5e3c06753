#include "inspect/torch_files.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/cancel.h"
#include "base/file.h"
#include "formats/binary/elf.h"
#include "formats/python/version.h"
#include "inspect/binary.h"

#define OWN_LIBRARY "?(*/)lib/lib@(torch|c10|caffe2)*([a-z_]).so?(.1)"

enum {
	TEXT_LIMIT = 1 << 20,
	SYMBOLS_LIMIT = 256 << 20,
};

bool torch_files_is_own(const char *path)
{
	return fnmatch(OWN_LIBRARY, path, FNM_EXTMATCH) == 0;
}

static void note_symbol(struct arena *arena, const char *symbol, struct torch_files *out)
{
	if (text_starts(symbol, "GLIBC_2.")) {
		const char *glibc = version_minor(arena, symbol + strlen("GLIBC_"));

		if (!out->glibc || version_text_compare(glibc, out->glibc) > 0)
			out->glibc = glibc;
	}
	/* Only torch's own namespaces count: a library that was linked in may use the other ABI. */
	if (text_starts(symbol, "_ZN3c10") || text_starts(symbol, "_ZN2at"))
		out->cxx11_abi |= strstr(symbol, "__cxx11") != NULL;
}

static int read_symbols(struct arena *arena, const char *path, struct torch_files *out,
			struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct elf_info info;

	if (fd < 0)
		return error_errno(err, "cannot open '%s'", path);
	if (elf_read(scratch, path, &info, err) < 0)
		return -1;
	VEC_EACH(section, &info.sections) {
		char *names;

		if (!text_equal(section->name, ".dynstr") || section->size > SYMBOLS_LIMIT)
			continue;
		names = arena_alloc(scratch, section->size + 1, 1);
		if (pread(fd, names, section->size, (off_t)section->offset) !=
		    (ssize_t)section->size)
			return error_errno(err, "cannot read '%s'", path);
		for (const char *name = names; name < names + section->size;
		     name += strlen(name) + 1)
			note_symbol(arena, name, out);
	}
	return 0;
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

/* `prefix` is "code=sm_" or "code=compute_", as in nvcc's -gencode. */
static struct capabilities configured(struct arena *arena, const struct gpu_targets *found,
				      const char *flags, const char *prefix)
{
	struct capabilities kept = {0};

	VEC_EACH(target, found)
		if (target->suffix != 'a' &&
		    (!flags ||
		     fnmatch(arena_printf(arena, "*%s%d[!0-9a]*", prefix, target->capability),
			     flags, 0) == 0))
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

static int read_files(struct arena *arena, const char *root, const struct strings *paths,
		      bool with_symbols, struct torch_files *out, struct error *err)
{
	const char *flags = NULL;

	*out = (struct torch_files){0};
	VEC_EACH(name, paths) {
		const char *path = path_join(arena, root, *name);

		if (cancel_check(err) < 0 || read_settings(arena, path, &flags, out, err) < 0)
			return -1;
		if (!torch_files_is_own(*name))
			continue;
		if (binary_gpu_code(arena, path, &out->found, err) < 0 ||
		    (with_symbols && read_symbols(arena, path, out, err) < 0))
			return -1;
		/* conda-forge's pytorch keeps only the bindings when libtorch has the rest. */
		out->has_libraries |= !strstr(path_name(path), "_python");
	}
	out->configuration_known = flags;
	out->cubins = configured(arena, &out->found.cubins, flags, "code=sm_");
	out->ptx = configured(arena, &out->found.ptx, flags, "code=compute_");
	return 0;
}

int torch_files_read(struct arena *arena, const char *root, const struct strings *paths,
		     struct torch_files *out, struct error *err)
{
	return read_files(arena, root, paths, true, out, err);
}

static int read_installed(struct arena *arena, const char *folder, bool with_symbols,
			  struct torch_files *out, struct error *err)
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
	return read_files(arena, folder, &paths, with_symbols, out, err);
}

int torch_files_read_installed(struct arena *arena, const char *folder, struct torch_files *out,
			       struct error *err)
{
	return read_installed(arena, folder, true, out, err);
}

int torch_files_read_gpu_code(struct arena *arena, const char *folder, struct torch_files *out,
			      struct error *err)
{
	return read_installed(arena, folder, false, out, err);
}
