#include "inspect/torch_process.h"

#include "base/file.h"

/* In a prefix of envd's with conda's Python, a .pth file loads conda's libstdc++ at the start. */
static struct loader *start_python(struct arena *arena, const struct environment *environment)
{
	struct loader *loader = loader_start(arena, environment->python);

	if (loader && path_exists(path_join(arena, environment->site_packages, "00-envd.pth")))
		loader_open(loader, NULL,
			    path_join(arena, environment->base, "lib/libstdc++.so.6"));
	return loader;
}

static void open_global_needs(struct loader *loader, const struct environment *environment)
{
	loader_open(loader, NULL,
		    path_join(loader->arena, environment->torch->folder,
			      "torch/lib/libtorch_global_deps.so"));
}

/* The path of a library in NVIDIA's wheels, which lie in nvidia/COMPONENT/lib; or NULL. */
static const char *in_wheels(struct arena *arena, const struct environment *environment,
			     const char *name)
{
	VEC_EACH(folder, &environment->import_path) {
		const char *root = path_join(arena, *folder, "nvidia");
		const struct strings components = folder_names(arena, root);

		VEC_EACH(component, &components) {
			const char *path =
				arena_printf(arena, "%s/%s/lib/%s", root, *component, name);

			if (path_exists(path))
				return path;
		}
	}
	return NULL;
}

/* When its first attempt fails, torch opens the libraries of NVIDIA's wheels and tries again. */
static struct loader *start_over(const struct loader *failed, const struct environment *environment)
{
	struct arena *arena = failed->arena;
	struct loader *loader = start_python(arena, environment);
	struct strings names = {0};

	VEC_EACH(library, &failed->libraries)
		strings_extend(arena, &names, &(*library)->elf.needed);
	VEC_EACH(name, &names) {
		const char *path = in_wheels(arena, environment, *name);

		if (path)
			loader_open(loader, NULL, path);
	}
	open_global_needs(loader, environment);
	return loader;
}

static bool wheels_would_help(const struct loader *loader, const struct environment *environment)
{
	VEC_EACH(absent, &loader->absent)
		if (in_wheels(loader->arena, environment, absent->name))
			return true;
	return false;
}

/*
 * A library such as libcudnn.so.8 holds little itself, and opens the libcudnn_*.so.8 by name
 * when they are first used. So each part is looked for afresh, and may come from another folder.
 */
static void open_parts(struct loader *loader, const struct library *main_library)
{
	struct arena *arena = loader->arena;
	const char *name = main_library->elf.soname, *suffix = name ? strstr(name, ".so.") : NULL;
	struct strings neighbours;
	const char *pattern;

	if (!suffix)
		return;
	pattern = arena_printf(arena, "%.*s_*%s", (int)(suffix - name), name, suffix);
	neighbours = folder_find(arena, path_parent(arena, main_library->path), pattern);
	VEC_EACH(neighbour, &neighbours)
		loader_open(loader, main_library, path_name(*neighbour));
}

static bool is_of_torch(const struct library *library, const char *package)
{
	while (library->asker)
		library = library->asker;
	return text_starts(library->path, package) || strstr(library->path, "/nvidia/");
}

struct loader *torch_process(struct arena *arena, const struct environment *environment)
{
	const char *package = path_join(arena, environment->torch->folder, "torch/");
	const struct strings modules = folder_find(arena, package, "_C.*so");
	struct loader *loader = start_python(arena, environment);

	if (!loader)
		return NULL;
	open_global_needs(loader, environment);
	if (wheels_would_help(loader, environment))
		loader = start_over(loader, environment);
	VEC_EACH(module, &modules)
		loader_open(loader, NULL, *module);
	for (size_t i = 0, count = loader->libraries.count; i < count; i++)
		if (is_of_torch(loader->libraries.items[i], package))
			open_parts(loader, loader->libraries.items[i]);
	return loader;
}

bool library_is_of_driver(const char *name)
{
	return path_matches("lib@(cuda|nvidia-*|nvcuvid|nvoptix).so*", name);
}

/* These are loaded already, unless torch's module leaves them to be opened later. */
static void open_remaining(struct loader *loader, const char *package, bool for_gpus)
{
	const struct strings paths =
		folder_find(loader->arena, package, "lib/lib@(c10|torch)?(_cpu|_cuda).so");
	const struct library *cuda;

	VEC_EACH(path, &paths)
		if (!loader_find(loader, path_name(*path)))
			loader_open(loader, NULL, *path);
	cuda = loader_find(loader, "libtorch_cuda.so");
	if (cuda && for_gpus)
		loader_open(loader, cuda, "libtorch_cuda_linalg.so");
}

/* What is opened with dlopen() is optional, except the parts of torch and cuDNN on a GPU. */
static bool is_needed_by_torch(struct arena *arena, const struct library *library,
			       const struct environment *environment, bool for_gpus)
{
	for (; library->asker; library = library->asker)
		if (library->is_late &&
		    !(for_gpus && path_matches("lib@(cudnn|torch)_*", library->name)))
			return false;
	VEC_EACH(folder, &environment->import_path)
		if (path_is_within(library->path, path_join(arena, *folder, "nvidia")))
			return true;
	return path_is_within(library->path, path_join(arena, environment->torch->folder, "torch"));
}

struct absent_libraries torch_absent_libraries(struct loader *loader,
					       const struct environment *environment, bool for_gpus)
{
	struct arena *arena = loader->arena;
	struct absent_libraries found = {0};
	struct strings names = {0};

	open_remaining(loader, path_join(arena, environment->torch->folder, "torch"), for_gpus);
	VEC_EACH(absent, &loader->absent) {
		/* torch itself finds whatever NVIDIA's wheels hold, in an order of its own. */
		if (strings_contain(&names, absent->name) || library_is_of_driver(absent->name) ||
		    !is_needed_by_torch(arena, absent->asker, environment, for_gpus) ||
		    in_wheels(arena, environment, absent->name))
			continue;
		VEC_PUSH(arena, &names, absent->name);
		VEC_PUSH(arena, &found, *absent);
	}
	return found;
}
