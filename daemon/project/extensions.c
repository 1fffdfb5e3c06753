#include "project/extensions.h"

#include <fnmatch.h>

#include "base/file.h"
#include "formats/text/scan.h"
#include "project/package_info.h"
#include "project/setup_script.h"

/* Copies of the binding libraries hold modules only for their own tests. */
#define NOT_FOR_USE "?(*/)@(test|tests|testing|doc|docs|example|examples|pybind11|nanobind)/*"

enum {
	MAX_FILE_BYTES = 4 << 20
};

/* A folder with a build of its own, which may cover the sources below it. */
struct builder {
	const char *folder;
	struct strings sources; /* paths and patterns, from the root */
	bool takes_any_cython, drives_cmake;
};

struct search {
	struct arena *arena;
	const struct project_tree *tree;
	struct strings cython_files;
	struct VEC(struct builder) builders;
	struct project_extensions found;
};

static bool is_for_use(struct arena *arena, const char *path)
{
	return !path_matches(NOT_FOR_USE, text_lower(arena, path));
}

static const char *without_ending(struct arena *arena, const char *path)
{
	const char *dot = strrchr(path_name(path), '.');

	return dot ? arena_strndup(arena, path, (size_t)(dot - path)) : path;
}

/* A script may name the C file that Cython makes of a source. */
static bool source_matches(struct arena *arena, const char *source, const char *cython_file)
{
	if (strstr(source, "**/"))
		return fnmatch(text_replace(arena, source, "**/", "*"), cython_file, 0) == 0;
	return fnmatch(source, cython_file, FNM_PATHNAME) == 0 ||
	       text_equal(without_ending(arena, source), without_ending(arena, cython_file));
}

/* As Cython names it: by the packages that the file lies in. */
static const char *cython_module(const struct search *search, const char *path)
{
	struct arena *arena = search->arena;
	const char *top = path_folder(arena, path);

	while (*top && project_tree_has(search->tree, path_join(arena, top, "__init__.py")))
		top = path_folder(arena, top);
	return text_replace(arena, without_ending(arena, path + strlen(top) + (*top != '\0')), "/",
			    ".");
}

static struct project_extension *extension_in(struct search *search, enum extension_kind kind,
					      const char *folder, const char *file, size_t line)
{
	VEC_EACH(extension, &search->found)
		if (extension->kind == kind && text_equal(extension->folder, folder))
			return extension;
	VEC_PUSH(search->arena, &search->found,
		 (struct project_extension){
			 .kind = kind,
			 .folder = folder,
			 .origin = arena_printf(search->arena, "%s:%zu", file, line)});
	return &search->found.items[search->found.count - 1];
}

static void read_setup(struct search *search, const char *path, const char *text)
{
	struct arena *arena = search->arena;
	const struct setup_script script = setup_script_read(arena, text);
	struct builder builder = {.folder = path_folder(arena, path),
				  .takes_any_cython = script.hides_sources &&
						      strings_contain(&script.imports, "Cython"),
				  .drives_cmake =
					  strings_contain(&script.imports, "skbuild") ||
					  (script.has_extensions && strcasestr(text, "cmake") &&
					   !script.sources.count)};
	const struct strings no_files = {0};
	struct project_extension *extension;
	struct package_info info;

	VEC_EACH(source, &script.sources)
		VEC_PUSH(arena, &builder.sources,
			 path_tidy(arena, path_beside(arena, path, *source)));
	VEC_PUSH(arena, &search->builders, builder);
	if (!script.has_extensions)
		return;
	extension =
		extension_in(search, EXTENSION_SETUP, builder.folder, path, script.extension_line);
	extension->name = script.declaration.name;
	if (!extension->name &&
	    package_info_read(arena, path_parent(arena, path), &no_files, &info, IGNORE_ERROR) == 0)
		extension->name = info.metadata.name;
	extension->modules = script.modules;
	extension->switches = script.switches;
	VEC_EACH(source, &script.unnamed_sources)
		VEC_EACH(file, &search->cython_files)
			if (source_matches(arena,
					   path_tidy(arena, path_beside(arena, path, *source)),
					   *file))
				strings_add_once(arena, &extension->modules,
						 cython_module(search, *file));
}

static bool is_cython_covered(const struct search *search, const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	VEC_EACH(builder, &search->builders) {
		if (tree_is_within(path, builder->folder) &&
		    (builder->takes_any_cython || builder->drives_cmake))
			return true;
		VEC_EACH(source, &builder->sources)
			if (source_matches(scratch, *source, path))
				return true;
	}
	return false;
}

/* If a setup.py compiles the folder's sources itself, its CMakeLists.txt is only for editors. */
static bool is_cmake_covered(const struct search *search, const char *folder)
{
	VEC_EACH(builder, &search->builders) {
		if (!tree_is_within(folder, builder->folder))
			continue;
		if (builder->drives_cmake)
			return true;
		VEC_EACH(source, &builder->sources)
			if (tree_is_within(*source, folder))
				return true;
	}
	return false;
}

/* A command of CMake's, with its first two arguments. */
struct command {
	const char *name, *first, *second;
	size_t line;
};

struct commands VEC(struct command);

static const char *scan_argument(struct arena *arena, const char **at)
{
	scan_while(at, SPACES "\"");
	return slice_dup(arena, scan_until(at, SPACES "\"()#"));
}

/* Only commands that start a line are read. */
static struct commands read_commands(struct arena *arena, const char *path)
{
	const char *text = project_text(arena, path, MAX_FILE_BYTES);
	struct slice rest = slice_of(text ? text : ""), line;
	struct commands commands = {0};

	for (size_t number = 1; slice_next(&rest, '\n', &line); number++) {
		const char *at = line.data + strspn(line.data, " \t");
		const struct slice name = scan_while(&at, LETTERS DIGITS "_");
		struct command command = {.line = number};

		scan_while(&at, " \t");
		if (!name.length || !scan_text(&at, "("))
			continue;
		command.name = text_lower(arena, slice_dup(arena, name));
		command.first = scan_argument(arena, &at);
		command.second = scan_argument(arena, &at);
		VEC_PUSH(arena, &commands, command);
	}
	return commands;
}

/* NULL unless the text is plain, or is one variable that has a plain value. */
static const char *plain_value(struct arena *arena, const struct map *variables, const char *text)
{
	if (text_starts(text, "${") && text_ends(text, "}"))
		return map_get(variables, arena_strndup(arena, text + strlen("${"),
							strlen(text) - strlen("${}")));
	return *text && !strchr(text, '$') ? text : NULL;
}

/* Notes the file's variables, and tells whether it starts a project. */
static bool note_variables(struct arena *arena, const struct commands *commands,
			   struct map *variables)
{
	bool has_project = false;

	VEC_EACH(command, commands) {
		const bool is_project = text_equal(command->name, "project");
		const char *name = is_project ? "PROJECT_NAME" : command->first;
		const char *value = plain_value(arena, variables,
						is_project ? command->first : command->second);

		has_project |= is_project;
		if (value && (is_project || text_equal(command->name, "set")) &&
		    !map_get(variables, name))
			map_put(arena, variables, name, value);
	}
	return has_project;
}

static void read_cmake(struct search *search, const char *path)
{
	struct arena *arena = search->arena;
	const struct commands commands = read_commands(arena, path);
	const char *top = NULL;
	struct map variables = {0};

	VEC_EACH(command, &commands) {
		struct project_extension *extension;
		const char *module;

		if (!path_matches(
			    "@(pybind11_add_module|nanobind_add_module|python?(3)_add_library)",
			    command->name))
			continue;
		/* The build starts at the nearest folder, from here up, that starts a project. */
		for (const char *folder = path_folder(arena, path); !top;
		     folder = path_folder(arena, folder)) {
			const struct commands above =
				read_commands(arena, path_join(arena, folder, "CMakeLists.txt"));

			if (note_variables(arena, &above, &variables))
				top = folder;
			else if (!*folder)
				top = path_folder(arena, path);
		}
		if (is_cmake_covered(search, top))
			return;
		extension = extension_in(search, EXTENSION_CMAKE, top, path, command->line);
		module = plain_value(arena, &variables, command->first);
		if (module)
			strings_add_once(arena, &extension->modules, module);
	}
}

static int by_folder(const void *left, const void *right)
{
	const struct project_extension *a = left, *b = right;
	const int order = strcmp(a->folder, b->folder);

	return order ? order : ORDER_OF(a->kind, b->kind);
}

struct project_extensions project_extensions_find(struct arena *arena,
						  const struct project_tree *tree)
{
	struct search search = {.arena = arena, .tree = tree};

	VEC_EACH(path, &tree->files)
		if (text_ends(*path, ".pyx") && is_for_use(arena, *path))
			VEC_PUSH(arena, &search.cython_files, *path);
	VEC_EACH(path, &tree->files) {
		const bool is_setup = text_equal(path_name(*path), "setup.py");
		const char *text;

		if ((!is_setup && !text_equal(path_name(*path), "pyproject.toml")) ||
		    !is_for_use(arena, *path))
			continue;
		text = project_text(arena, *path, MAX_FILE_BYTES);
		if (text && is_setup)
			read_setup(&search, *path, text);
		/* These backends compile the package's modules when it is installed. */
		else if (text && (strstr(text, "scikit_build_core.") || strstr(text, "mesonpy")))
			VEC_PUSH(arena, &search.builders,
				 (struct builder){.folder = path_folder(arena, *path),
						  .drives_cmake = true});
	}
	VEC_EACH(path, &tree->files)
		if (text_equal(path_name(*path), "CMakeLists.txt") && is_for_use(arena, *path))
			read_cmake(&search, *path);
	VEC_EACH(path, &search.cython_files)
		if (!is_cython_covered(&search, *path))
			strings_add_once(arena,
					 &extension_in(&search, EXTENSION_CYTHON,
						       path_folder(arena, *path), *path, 1)
						  ->modules,
					 cython_module(&search, *path));
	VEC_SORT(&search.found, by_folder);
	return search.found;
}
