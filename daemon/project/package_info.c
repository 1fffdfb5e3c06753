#include "project/package_info.h"

#include "base/file.h"
#include "formats/python/version.h"
#include "formats/text/toml.h"
#include "project/setup_script.h"
#include "project/tree.h"
#include "sources/source_tree.h"
#include "sources/stripped_code.h"

enum {
	FILE_LIMIT = 16 << 20
};

/* NULL when there is no such file. */
static const char *read_text(struct arena *arena, const char *folder, const char *name)
{
	return project_text(arena, path_join(arena, folder, name), FILE_LIMIT);
}

/* Takes the requirements of a pyproject.toml, unless a build may give others: then it is false. */
static bool take_requirements(struct arena *arena, const struct declaration *declaration,
			      struct metadata *metadata)
{
	if (!metadata->requires_python)
		metadata->requires_python = declaration->python_range.text;
	if (!declaration->is_static)
		return false;
	metadata->requires_dist = (struct strings){0};
	VEC_EACH(item, &declaration->requirements)
		VEC_PUSH(arena, &metadata->requires_dist, item->text);
	VEC_EACH(extra, &declaration->extras) {
		strings_add_once(arena, &metadata->provides_extra, extra->name);
		VEC_EACH(item, &extra->requirements) {
			const char *text = item->text;
			const int end = (int)strcspn(text, ";");

			VEC_PUSH(arena, &metadata->requires_dist,
				 text[end] ? arena_printf(arena, "%.*s ; (%s) and extra == '%s'",
							  end, text, text + end + 1, extra->name)
					   : arena_printf(arena, "%s ; extra == '%s'", text,
							  extra->name));
		}
	}
	return true;
}

static void read_metadata(struct arena *arena, const char *folder,
			  const struct declaration *pyproject, const struct strings *files,
			  struct package_info *project)
{
	const char *info = read_text(arena, folder, "PKG-INFO");
	struct metadata *metadata = &project->metadata;

	if (info && metadata_parse(arena, slice_of(info), metadata, IGNORE_ERROR) < 0)
		*metadata = (struct metadata){0};
	/*
	 * From version 2.2 of the format, a field of PKG-INFO that is not dynamic is final (PEP
	 * 643).
	 */
	project->is_exact = metadata->name &&
			    version_text_compare(metadata->metadata_version, "2.2") >= 0 &&
			    !strings_contain(&metadata->dynamic, "requires-dist");
	if (!project->is_exact)
		project->is_exact = take_requirements(arena, pyproject, metadata);
	VEC_EACH(file, files) {
		const char *text;

		if (project->is_exact || metadata->requires_dist.count)
			break;
		if (path_matches("?(src/|lib/)+([!/]).egg-info/requires.txt", *file) &&
		    (text = read_text(arena, folder, *file)))
			metadata_add_egg_requires(arena, slice_of(text), metadata);
	}
}

static void read_build_system(struct arena *arena, const cJSON *table, struct package_info *project)
{
	project->backend = json_string(table, "build-backend");
	project->backend_path = json_strings(arena, table, "backend-path");
	project->build_requires = json_strings(arena, table, "requires");
	/* Before release 70.1, setuptools asks for wheel only once it runs. */
	if (!project->backend || text_starts(project->backend, "setuptools.")) {
		VEC_PUSH(arena, &project->build_requires, "setuptools>=40.8");
		VEC_PUSH(arena, &project->build_requires, "wheel");
	}
}

/* The first file to give a name or a version wins: pyproject.toml, setup.cfg, then setup.py. */
static void add_declaration(struct arena *arena, const struct declaration *declaration,
			    struct package_info *project)
{
	if (!project->metadata.name)
		project->metadata.name = declaration->name;
	if (!project->metadata.version)
		project->metadata.version = declaration->version;
	project->is_package |= declaration->is_package;
	VEC_EACH(script, &declaration->scripts)
		VEC_PUSH(arena, &project->scripts, *script);
}

int package_info_read(struct arena *arena, const char *folder, const struct strings *files,
		      struct package_info *out, struct error *err)
{
	const char *toml = read_text(arena, folder, "pyproject.toml");
	const char *setup = read_text(arena, folder, "setup.py");
	const char *config = read_text(arena, folder, "setup.cfg");
	const struct setup_script script = setup_script_read(arena, setup ? setup : "");
	struct declaration declared, configured;
	cJSON *pyproject = NULL;
	size_t line;

	*out = (struct package_info){.folder = arena_strdup(arena, folder)};
	if (toml && toml_parse(arena, slice_of(toml), &pyproject, err) < 0)
		return error_context(err, "pyproject.toml");
	if (!setup && !pyproject)
		return error_input(err, "it has neither setup.py nor pyproject.toml");
	/* The backend has the last word on these files, and reports their faults itself. */
	declaration_of_pyproject(arena, pyproject, &declared, &line, IGNORE_ERROR);
	declaration_of_setup_config(arena, config ? config : "", &configured, IGNORE_ERROR);
	read_metadata(arena, folder, &declared, files, out);
	add_declaration(arena, &declared, out);
	out->is_exact = out->is_exact && out->metadata.version;
	read_build_system(arena, json_get(pyproject, "build-system"), out);
	add_declaration(arena, &configured, out);
	add_declaration(arena, &script.declaration, out);
	out->is_package |= script.calls_setup && out->metadata.name;
	out->is_package &=
		!declared.denies_package && (declared.is_package || !setup || script.calls_setup);
	out->imports = script.imports;
	out->uses_torch =
		setup && strings_contain(&out->imports, "torch") && strstr(setup, "cpp_extension");
	VEC_EACH(file, files) {
		if (language_of(*file) == LANGUAGE_NATIVE)
			VEC_PUSH(arena, &out->native_files, arena_strdup(arena, *file));
		out->has_cuda |= text_ends(*file, ".cu");
		out->has_native_code |= path_matches("*.@(c|cc|cpp|cxx|cu|pyx)", *file);
	}
	return 0;
}

int source_read(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		struct package_info *out, struct error *err)
{
	struct strings files;
	const char *folder;

	if (source_list(catalog, artifact, subdirectory, &folder, &files, err) < 0)
		return -1;
	return package_info_read(catalog->arena, folder, &files, out, err);
}
