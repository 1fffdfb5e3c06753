#include "install/module_graph.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/file.h"
#include "formats/python/syntax.h"

#define INIT "__init__.py"

struct folders {
	const char *standard, *site;
};

/* NULL unless the path lies below the folder. */
static const char *below(const char *path, const char *folder)
{
	return path_is_within(path, folder) && path[strlen(folder)] ? path + strlen(folder) + 1
								    : NULL;
}

static const char *path_in_wheel(const char *path)
{
	const char *slash = strchr(path, '/');

	if (!slash || !memchr(path, '.', (size_t)(slash - path)))
		return path;
	return fnmatch("*.data/@(purelib|platlib)/*", path, FNM_EXTMATCH) == 0
		       ? strchr(slash + 1, '/') + 1
		       : NULL;
}

/* Where the file will be installed, if it is a module. */
static struct module locate(const struct folders *folders, const struct env_package *package,
			    const struct store_file *file)
{
	struct module module = {.package = package, .source = file, .folder = folders->site};

	if (file->kind != STORE_FILE || !text_ends(file->path, ".py") ||
	    file->size > PYTHON_MOST_BYTES)
		return module;
	if (package->kind == ENV_WHEEL) {
		module.path = path_in_wheel(file->path);
		return module;
	}
	module.path = below(file->path, "site-packages");
	if (!module.path)
		module.path = below(file->path, folders->site);
	if (!module.path) {
		module.folder = folders->standard;
		module.path = below(file->path, folders->standard);
	}
	return module;
}

struct module_graph module_graph_of(struct arena *arena, const struct env_packages *packages,
				    const char *python_version)
{
	const char *standard = arena_printf(arena, "lib/python%s", python_version);
	const struct folders folders = {standard, path_join(arena, standard, "site-packages")};
	struct module_graph graph = {.arena = arena};

	VEC_EACH(package, packages) {
		if (!package->entry)
			continue;
		VEC_EACH(file, &package->entry->files) {
			const struct module module = locate(&folders, package, file);

			if (!module.path)
				continue;
			VEC_PUSH(arena, &graph.all, arena_memdup(arena, &module, sizeof(module)));
			map_put(arena, &graph.by_path, module.path,
				graph.all.items[graph.all.count - 1]);
		}
	}
	return graph;
}

/* As in Python, a package hides a module of its name. */
static struct module *find(const struct module_graph *graph, struct slice name)
{
	char path[PATH_MAX];
	struct module *module;
	char *end;

	if (name.length + sizeof("/" INIT) > sizeof(path))
		return NULL;
	end = mempcpy(path, name.data, name.length);
	memcpy(end, "/" INIT, sizeof("/" INIT));
	module = map_get(&graph->by_path, path);
	memcpy(end, ".py", sizeof(".py"));
	return module ? module : map_get(&graph->by_path, path);
}

static void reach(struct module_graph *graph, struct module *module)
{
	if (!module || module->is_reached)
		return;
	module->is_reached = true;
	VEC_PUSH(graph->arena, &graph->reached, module);
}

void module_graph_reach(struct module_graph *graph, const char *names)
{
	for (struct slice rest = slice_of(names), name; slice_next(&rest, ' ', &name);) {
		for (const char *end = name.data + name.length; end;
		     end = memrchr(name.data, '/', name.length)) {
			struct module *module;

			name.length = (size_t)(end - name.data);
			module = find(graph, name);
			if (module && module->is_reached)
				break;
			reach(graph, module);
		}
	}
}

/* Only namespace packages, which have no __init__.py, lie around such a module. */
static bool is_outermost(const struct module_graph *graph, const struct module *module)
{
	const char *path = module->path, *last = strrchr(path, '/');

	if (last && !text_equal(last + 1, INIT))
		return false;
	for (const char *slash = strchr(path, '/'); slash != last; slash = strchr(slash + 1, '/'))
		if (find(graph, (struct slice){path, (size_t)(slash - path)}))
			return false;
	return true;
}

void module_graph_reach_package(struct module_graph *graph, const struct env_package *package)
{
	struct module *namesake =
		find(graph, slice_of(text_replace(graph->arena, package->name, "-", "_")));

	if (namesake && namesake->package == package) {
		reach(graph, namesake);
		return;
	}
	VEC_EACH(module, &graph->all)
		if ((*module)->package == package && is_outermost(graph, *module))
			reach(graph, *module);
}

struct reading {
	struct arena *arena;
	const char *package; /* where a relative import starts */
	struct map
		functions; /* the bodies of those that the module defines and has not called yet */
	struct VEC(const struct python_node *) bodies; /* those that run at import */
	struct map seen;
	struct buffer names;
};

/* `name` is dotted, and may be relative. `member` may be NULL. */
static void add_import(struct reading *reading, const char *name, const char *member)
{
	struct arena *arena = reading->arena;
	const size_t dots = strspn(name, ".");
	const char *path = dots ? reading->package : "";

	for (size_t i = 1; i < dots; i++)
		path = path_folder(arena, path);
	if (name[dots])
		path = path_join(arena, path, text_replace(arena, name + dots, ".", "/"));
	if (member)
		path = path_join(arena, path, member);
	if (!strpbrk(path, " \n") && map_add_key(arena, &reading->seen, path))
		buffer_printf(&reading->names, "%s%s", reading->names.length ? " " : "", path);
}

static bool is_named(const struct python_node *node, const char *name)
{
	return python_is(node, PY_NAME, name) || python_is(node, PY_ATTRIBUTE, name);
}

static bool is_false_at_import(const struct python_node *test)
{
	return is_named(test, "TYPE_CHECKING") || python_is(test, PY_NAME, "False") ||
	       (python_is(test, PY_BINARY, "==") && python_is(test->last, PY_STRING, "__main__"));
}

/* Adds the imports below a node, and lists the bodies of the module's functions that it calls. */
static void read_node(struct reading *reading, const struct python_node *node)
{
	const struct python_node *body;

	if (node->kind == PY_DEF) {
		map_put(reading->arena, &reading->functions, node->text, node->last);
		return;
	}
	if (node->kind == PY_BRANCH && is_false_at_import(node->first))
		return;
	if (node->kind == PY_CALL && node->first->kind == PY_NAME &&
	    (body = map_get(&reading->functions, node->first->text))) {
		map_put(reading->arena, &reading->functions, node->first->text, NULL);
		VEC_PUSH(reading->arena, &reading->bodies, body);
	}
	if (node->kind == PY_CALL && is_named(node->first, "import_module") &&
	    python_child(node, 1)->kind == PY_STRING)
		add_import(reading, python_child(node, 1)->text, NULL);
	PYTHON_EACH(child, node) {
		if (node->kind == PY_IMPORT)
			add_import(reading, child->text, NULL);
		else if (node->kind == PY_FROM)
			add_import(reading, node->text, child->text);
		else
			read_node(reading, child);
	}
}

const char *module_read_imports(struct arena *arena, const struct module *module)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct slice text = file_read_or_empty(
		scratch, path_join(scratch, module->package->entry->tree, module->source->path),
		PYTHON_MOST_BYTES);
	struct reading reading = {.arena = scratch,
				  .package = path_folder(scratch, module->path),
				  .names.arena = arena};

	VEC_PUSH(scratch, &reading.bodies, python_parse(scratch, text.data).body);
	for (size_t i = 0; i < reading.bodies.count; i++)
		read_node(&reading, reading.bodies.items[i]);
	return buffer_text(&reading.names);
}
