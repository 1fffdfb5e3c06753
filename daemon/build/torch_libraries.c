/* The CUDA libraries that come with a prefix's torch, wherever its packager put them. */
#include "build/cuda_home.h"

#include "base/file.h"
#include "formats/binary/elf.h"

#define CUDA_LIBRARY "lib@(cu|nv|npp)*.@(so|so.*|a)"

enum {
	HASH_LENGTH = 8 /* of what is added to the name of a library that a wheel bundles */
};

struct search {
	struct arena *arena;
	struct strings libraries; /* paths */
	struct strings needed;    /* by torch's own libraries */
};

/* The paths of a folder's entries that match the pattern. */
static int add_matches(struct arena *arena, const char *folder, const char *pattern,
		       struct strings *paths, struct error *err)
{
	struct strings names;

	if (!path_is_folder(folder))
		return 0;
	if (folder_list(arena, folder, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (path_matches(pattern, *name))
			VEC_PUSH(arena, paths, path_join(arena, folder, *name));
	return 0;
}

static int search_packages(struct search *search, const char *packages, struct error *err)
{
	struct arena *arena = search->arena;
	const char *torch = path_join(arena, packages, "torch/lib");
	struct strings own = {0}, wheels = {0};

	if (add_matches(arena, torch, "lib@(torch|c10|caffe2)*.so?(.*)", &own, err) < 0 ||
	    add_matches(arena, torch, CUDA_LIBRARY, &search->libraries, err) < 0 ||
	    add_matches(arena, path_join(arena, packages, "nvidia"), "*", &wheels, err) < 0)
		return -1;
	VEC_EACH(library, &own) {
		struct elf_info info;

		if (elf_read(arena, *library, &info, err) < 0)
			return -1;
		strings_extend(arena, &search->needed, &info.needed);
	}
	VEC_EACH(wheel, &wheels)
		if (add_matches(arena, path_join(arena, *wheel, "lib"), CUDA_LIBRARY,
				&search->libraries, err) < 0)
			return -1;
	return 0;
}

static const char *linker_name(struct arena *arena, const char *name)
{
	const char *extension = strstr(name, ".so"), *dash = strrchr(name, '-');

	if (!extension)
		return name;
	if (dash && strspn(dash + 1, "0123456789abcdef") == HASH_LENGTH)
		extension = dash;
	return arena_printf(arena, "%.*s.so", (int)(extension - name), name);
}

static int link_libraries(const struct search *search, bool only_needed, const char *folder,
			  struct error *err)
{
	VEC_EACH(library, &search->libraries) {
		const char *name = path_name(*library);
		const char *link =
			path_join(search->arena, folder, linker_name(search->arena, name));

		if (only_needed && !strings_contain(&search->needed, name))
			continue;
		if (symlink(*library, link) < 0 && errno != EEXIST)
			return error_errno(err, "cannot create '%s'", link);
	}
	return 0;
}

int torch_libraries_link(const char *prefix, const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *lib = path_join(scratch, prefix, "lib");
	struct search search = {.arena = scratch};
	struct strings pythons = {0};

	if (folder_make(folder, err) < 0 || add_matches(scratch, lib, "python*", &pythons, err) < 0)
		return -1;
	VEC_EACH(python, &pythons)
		if (search_packages(&search, path_join(scratch, *python, "site-packages"), err) < 0)
			return -1;
	if (add_matches(scratch, lib, CUDA_LIBRARY, &search.libraries, err) < 0 ||
	    link_libraries(&search, true, folder, err) < 0)
		return -1;
	return link_libraries(&search, false, folder, err);
}
