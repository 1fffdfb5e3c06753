#include "project/code/modules.h"

#include "base/error.h"
#include "base/file.h"

static struct code_module *module_entry(struct code_modules *modules, const char *path)
{
	struct arena *arena = modules->pool.arena;
	struct code_module *module = map_get(&modules->by_path, path);

	if (!module) {
		module = NEW(arena, struct code_module);
		module->path = arena_strdup(arena, path);
		map_put(arena, &modules->by_path, module->path, module);
	}
	return module;
}

static void list_by_name(struct code_modules *modules, struct code_module *module)
{
	struct arena *arena = modules->pool.arena;
	struct module_list *list =
		map_entry(arena, &modules->by_name, path_name(module->path), sizeof(*list));

	VEC_PUSH(arena, list, module);
}

static void add_folders_above(struct code_modules *modules, const char *path, bool is_python)
{
	while (*path) {
		struct code_module *folder =
			module_entry(modules, path_folder(modules->pool.arena, path));

		if (folder->is_folder && (folder->has_python || !is_python))
			return;
		folder->is_folder = true;
		folder->has_python = is_python;
		if (is_python)
			list_by_name(modules, folder);
		path = folder->path;
	}
}

static struct code_file *read_file(struct code_modules *modules, const char *path)
{
	struct arena *arena = modules->pool.arena;
	struct code_file *file = NEW(arena, struct code_file);

	file->path = path;
	code_file_read(&modules->pool, modules->forms, file);
	VEC_PUSH(arena, &modules->files, file);
	map_put(arena, &modules->files_by_path, path, file);
	return file;
}

static void add_file(struct code_modules *modules, const char *path)
{
	struct arena *arena = modules->pool.arena;
	const char *name = path_name(path), *ending = name + strcspn(name, ".");
	const bool is_python = text_ends(name, ".py") || text_ends(name, ".pyx");
	struct code_file *file =
		is_python || text_ends(name, ".ipynb") ? read_file(modules, path) : NULL;
	struct code_module *module;

	add_folders_above(modules, path, is_python && !text_equal(name, "setup.py"));
	if (text_equal(name, "__init__.py")) {
		module_entry(modules, path_folder(arena, path))->init = file;
		return;
	}
	if (!text_equal(ending, ".py") && !text_equal(ending, ".pyx") && !text_ends(ending, ".so"))
		return;
	module = module_entry(modules, arena_strndup(arena, path, (size_t)(ending - path)));
	if (is_python) {
		*(text_equal(ending, ".py") ? &module->source : &module->cython) = file;
		list_by_name(modules, module);
	} else {
		module->is_compiled = true;
	}
}

static void add_empty_submodule(struct code_modules *modules, const char *path)
{
	struct arena *arena = modules->pool.arena;
	struct code_module *module;

	if (folder_names(arena, path_join(arena, modules->tree->root, path)).count)
		return;
	module = module_entry(modules, path);
	module->is_empty_submodule = true;
	add_folders_above(modules, path_join(arena, path, "__init__.py"), true);
	map_put(arena, &modules->submodules,
		text_lower(arena, text_replace(arena, path_name(path), "-", "_")), module);
}

int code_modules_read(struct arena *arena, const struct project_tree *tree,
		      const struct watched_forms *forms, struct code_modules *out,
		      struct error *err)
{
	const struct strings submodules = tree_submodule_folders(arena, tree);

	*out = (struct code_modules){.pool.arena = arena, .tree = tree, .forms = forms};
	VEC_EACH(path, &tree->files) {
		if (cancel_check(err) < 0)
			return -1;
		add_file(out, *path);
	}
	VEC_EACH(path, &submodules)
		add_empty_submodule(out, *path);
	return 0;
}

/* The tree leaves out links to folders, folders that git ignores, and ones named like "build". */
static void look_up_on_disk(struct code_modules *modules, struct code_module *module)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = modules->pool.arena;
	const char *path = path_join(scratch, modules->tree->root, module->path);

	if (path_exists(arena_printf(scratch, "%s.py", path))) {
		module->source = read_file(modules, arena_printf(arena, "%s.py", module->path));
	} else if (path_is_folder(path)) {
		module->is_folder = module->has_python = true;
		if (path_exists(path_join(scratch, path, "__init__.py")))
			module->init =
				read_file(modules, path_join(arena, module->path, "__init__.py"));
	}
}

const struct code_module *code_module_at(struct code_modules *modules, const char *path)
{
	struct code_module *module = module_entry(modules, path);

	if (!module->was_looked_up && !module->is_folder && !module->source)
		look_up_on_disk(modules, module);
	module->was_looked_up = true;
	return module;
}
