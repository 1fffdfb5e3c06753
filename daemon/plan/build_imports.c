#include "plan/build_imports.h"

#include "base/file.h"
#include "config/entries.h"
#include "formats/python/syntax.h"
#include "formats/text/encoding.h"
#include "sources/learned.h"
#include "sources/source_tree.h"

static bool tests_for_main(const struct python_node *test)
{
	return python_is(test, PY_BINARY, "==") &&
	       python_is(python_child(test, 0), PY_NAME, "__name__") &&
	       python_is(python_child(test, 1), PY_STRING, "__main__");
}

/* An import under "try" or a condition is left out: the script may behave worse if it succeeds. */
static void add_sure_imports(struct arena *arena, const struct python_node *block,
			     struct strings *modules)
{
	PYTHON_EACH(statement, block) {
		const struct python_node *first = python_child(statement, 0);

		if (statement->kind == PY_FROM && *statement->text != '.')
			strings_add_once(arena, modules, statement->text);
		else if (statement->kind == PY_IF && tests_for_main(python_child(first, 0)))
			add_sure_imports(arena, python_child(first, 1), modules);
		else if (statement->kind == PY_IMPORT)
			PYTHON_EACH(alias, statement)
				strings_add_once(arena, modules, alias->text);
	}
}

static bool is_own_module(struct arena *arena, const char *folder, const char *module)
{
	static const char *const places[] = {"", "src/", "lib/"};
	const char *top = arena_strndup(arena, module, strcspn(module, "."));

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (path_exists(arena_printf(arena, "%s/%s%s.py", folder, places[i], top)) ||
		    path_exists(arena_printf(arena, "%s/%s%s/__init__.py", folder, places[i], top)))
			return true;
	return false;
}

/* A source that ships its C builds without Cython, and may not build with today's. */
static bool needs_cython(struct arena *arena, const char *folder, const struct strings *files,
			 bool regenerates_c)
{
	VEC_EACH(file, files) {
		const char *stem;

		if (!text_ends(*file, ".pyx"))
			continue;
		if (regenerates_c)
			return true;
		stem = arena_printf(arena, "%s/%.*s", folder, (int)(strlen(*file) - strlen(".pyx")),
				    *file);
		if (!path_exists(arena_printf(arena, "%s.c", stem)) &&
		    !path_exists(arena_printf(arena, "%s.cpp", stem)))
			return true;
	}
	return false;
}

/* Programs that builds run, and that the index has a wheel of under the same name. */
static const struct {
	const char *name, *specifier;
	const char *signs[2]; /* either, in a setup.py, shows that it is run */
} programs[] = {
	/* CMake 4 refuses the files that were written for versions before 3.5. */
	{"cmake", "<4", {"'cmake'", "\"cmake\""}},
	/* setuptools runs it for each source that ends so. */
	{"swig", "", {".i'", ".i\""}},
};

/* Whether a build would find the program without envd's help. */
static bool has_program(struct arena *arena, const struct package_info *project, const char *name)
{
	VEC_EACH(text, &project->build_requires)
		if (text_starts(*text, name))
			return true;
	return path_exists(system_path(arena, path_join(arena, "/usr/bin", name))) ||
	       path_exists(system_path(arena, path_join(arena, "/usr/local/bin", name)));
}

static void add_programs(struct catalog *catalog, const struct package_info *project,
			 const char *script, struct build_imports *out)
{
	for (size_t i = 0; script && i < COUNT_OF(programs); i++) {
		const struct import_name *row =
			names_import(&catalog->matrix->names, programs[i].name);

		if (row &&
		    (strstr(script, programs[i].signs[0]) ||
		     strstr(script, programs[i].signs[1])) &&
		    !has_program(catalog->arena, project, programs[i].name))
			VEC_PUSH(catalog->arena, out,
				 (struct build_import){&row->distributions, programs[i].specifier});
	}
}

static const char *versions_with(struct arena *arena, const struct name_tables *names,
				 const char *module, const char *package)
{
	const struct used_names rows = names_used(arena, names, module);
	struct strings bounds = {0};

	VEC_EACH(row, &rows) {
		if (!text_equal(row->package, package))
			continue;
		if (row->first)
			VEC_PUSH(arena, &bounds, arena_printf(arena, ">=%s", row->first));
		if (row->gone)
			VEC_PUSH(arena, &bounds, arena_printf(arena, "<%s", row->gone));
	}
	return strings_join(arena, &bounds, ",");
}

int build_imports_list(struct catalog *catalog, const struct artifact *artifact,
		       const char *subdirectory, const struct package_info *project,
		       bool regenerates_c, struct build_imports *out, struct error *err)
{
	struct arena *arena = catalog->arena;
	struct strings modules = learned_lines(
		catalog,
		(struct learned_key){.kind = LEARNED_MISSING_MODULES, artifact, subdirectory});
	struct strings files = {0};
	struct artifact listed = *artifact;
	const struct name_tables *names = &catalog->matrix->names;
	const char *folder;
	struct slice script = {0};

	*out = (struct build_imports){0};
	if (file_read(arena, path_join(arena, project->folder, "setup.py"), PYTHON_MOST_BYTES,
		      &script, IGNORE_ERROR) == 0)
		add_sure_imports(arena, python_parse(arena, text_decode(arena, script)).body,
				 &modules);
	if (!project->backend && project->has_native_code &&
	    source_list(catalog, &listed, subdirectory, &folder, &files, err) < 0)
		return -1;
	if (needs_cython(arena, project->folder, &files, regenerates_c))
		VEC_PUSH(arena, &modules, "Cython");
	add_programs(catalog, project, script.data, out);
	VEC_EACH(module, &modules) {
		const struct import_name *row = names_import(names, *module);

		/* A name in package_names must not be taken from the index as it is written. */
		if (row && row->distributions.count &&
		    !names_package(names, row->distributions.items[0]) &&
		    !is_own_module(arena, project->folder, *module))
			VEC_PUSH(arena, out,
				 (struct build_import){&row->distributions,
						       versions_with(arena, names, *module,
								     row->distributions.items[0])});
	}
	return 0;
}
