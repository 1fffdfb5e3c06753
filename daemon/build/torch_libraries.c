/* The CUDA libraries that come with a prefix's torch, wherever its packager put them. */
#include "build/cuda_home.h"

#include "base/file.h"
#include "formats/binary/elf.h"

#define SITE "lib/python*/site-packages/"
#define CUDA_LIBRARY "lib@(cu|nv|npp)*.@(so|so.*|a)"

enum {
	HASH_LENGTH = 8 /* of what is added to the name of a library that a wheel bundles */
};

static const char *linker_name(struct arena *arena, const char *name)
{
	const char *extension = strstr(name, ".so"), *dash = strrchr(name, '-');

	if (!extension)
		return name;
	if (dash && strspn(dash + 1, "0123456789abcdef") == HASH_LENGTH)
		extension = dash;
	return arena_printf(arena, "%.*s.so", (int)(extension - name), name);
}

/* Of two libraries with one linker's name, the first stays. `only` limits the names, or is NULL. */
static int link_libraries(struct arena *arena, const struct strings *libraries,
			  const struct strings *only, const char *folder, struct error *err)
{
	VEC_EACH(library, libraries) {
		const char *name = path_name(*library);
		const char *link = path_join(arena, folder, linker_name(arena, name));

		if (only && !strings_contain(only, name))
			continue;
		if (symlink(*library, link) < 0 && errno != EEXIST)
			return error_errno(err, "cannot create '%s'", link);
	}
	return 0;
}

int torch_libraries_link(const char *prefix, const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings own =
		folder_find(scratch, prefix, SITE "torch/lib/lib@(torch|c10|caffe2)*.so?(.*)");
	const struct strings of_nvidia =
		folder_find(scratch, prefix, SITE "nvidia/*/lib/" CUDA_LIBRARY);
	const struct strings of_conda = folder_find(scratch, prefix, "lib/" CUDA_LIBRARY);
	struct strings libraries = folder_find(scratch, prefix, SITE "torch/lib/" CUDA_LIBRARY);
	struct strings needed = {0};

	strings_extend(scratch, &libraries, &of_nvidia);
	strings_extend(scratch, &libraries, &of_conda);
	VEC_EACH(library, &own) {
		struct elf_info info;

		if (elf_read(scratch, *library, &info, err) < 0)
			return -1;
		strings_extend(scratch, &needed, &info.needed);
	}
	if (folder_make(folder, err) < 0 ||
	    link_libraries(scratch, &libraries, &needed, folder, err) < 0)
		return -1;
	return link_libraries(scratch, &libraries, NULL, folder, err);
}
