#include "project/package_info.h"

#include <fnmatch.h>
#include <regex.h>

#include "base/file.h"
#include "formats/encoding.h"
#include "formats/ini.h"
#include "formats/name.h"
#include "formats/toml.h"
#include "formats/version.h"
#include "sources/code_text.h"
#include "sources/source_tree.h"

enum {
	FILE_LIMIT = 16 << 20
};

/* NULL when there is no such file. */
static const char *read_text(struct arena *arena, const char *folder, const char *name)
{
	struct error absent;
	struct slice bytes;

	if (file_read(arena, path_join(arena, folder, name), FILE_LIMIT, &bytes, &absent) < 0)
		return NULL;
	return text_decode(arena, bytes);
}

/* NULL in *out when the folder has none. */
static int pyproject_read(struct arena *arena, const char *folder, cJSON **out, struct error *err)
{
	const char *text = read_text(arena, folder, "pyproject.toml");

	*out = NULL;
	if (text && toml_parse(arena, slice_of(text), out, err) < 0)
		return error_context(err, "pyproject.toml");
	return 0;
}

/* The last group of each match, searching line by line. */
static struct strings find_all(struct arena *arena, const char *text, const char *pattern)
{
	struct strings found = {0};
	regmatch_t groups[4];
	regex_t compiled;

	if (!text || regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
		return found;
	for (int flags = 0; regexec(&compiled, text, COUNT_OF(groups), groups, flags) == 0;
	     flags = REG_NOTBOL, text += groups[0].rm_eo) {
		const regmatch_t last = groups[compiled.re_nsub];

		strings_add_once(
			arena, &found,
			arena_strndup(arena, text + last.rm_so, (size_t)(last.rm_eo - last.rm_so)));
	}
	regfree(&compiled);
	return found;
}

static const char *find_keyword(struct arena *arena, const char *setup, const char *keyword)
{
	const char *call = setup ? strstr(setup, "setup(") : NULL;
	const struct strings values = find_all(
		arena, call,
		arena_printf(arena, "[(, \t]%s *= *['\"]([A-Za-z0-9._+-]+)['\"]", keyword));

	return values.count ? values.items[0] : NULL;
}

/* In setup.cfg, or in setup() as a literal or as a variable that holds one. */
static const char *find_name(struct arena *arena, const char *folder, const char *setup)
{
	const char *config = read_text(arena, folder, "setup.cfg");
	struct strings found =
		find_all(arena, setup ? strstr(setup, "setup(") : NULL,
			 "[(, \t]name *= *('[A-Za-z0-9._-]+'|\"[A-Za-z0-9._-]+\"|[A-Za-z0-9_]+)");
	struct error malformed;
	struct ini ini = {0};

	if (config && ini_parse(arena, slice_of(config), "=:", &ini, &malformed) == 0 &&
	    ini_get(&ini, "metadata", "name"))
		return ini_get(&ini, "metadata", "name");
	if (!found.count)
		return NULL;
	if (strchr("'\"", *found.items[0]))
		return arena_strndup(arena, found.items[0] + 1, strlen(found.items[0]) - 2);
	found = find_all(
		arena, setup,
		arena_printf(arena, "^[ \t]*%s *= *['\"]([A-Za-z0-9._-]+)['\"]", found.items[0]));
	return found.count == 1 ? found.items[0] : NULL;
}

static bool read_project_table(struct arena *arena, const cJSON *table, struct metadata *metadata)
{
	const struct strings dynamic = json_strings(arena, table, "dynamic");
	const cJSON *extras = json_get(table, "optional-dependencies"), *extra;

	if (!metadata->name)
		metadata->name = json_string(table, "name");
	if (!metadata->version)
		metadata->version = json_string(table, "version");
	if (!metadata->requires_python)
		metadata->requires_python = json_string(table, "requires-python");
	if (!table || strings_contain(&dynamic, "dependencies") ||
	    strings_contain(&dynamic, "optional-dependencies"))
		return false;
	metadata->requires_dist = json_strings(arena, table, "dependencies");
	if (!cJSON_IsObject(extras))
		return true;
	cJSON_ArrayForEach(extra, extras) {
		const struct strings texts = json_strings(arena, extras, extra->string);
		const char *name = name_normalise(arena, extra->string);

		strings_add_once(arena, &metadata->provides_extra, name);
		VEC_EACH(text, &texts) {
			const int end = (int)strcspn(*text, ";");

			VEC_PUSH(arena, &metadata->requires_dist,
				 (*text)[end]
					 ? arena_printf(arena, "%.*s ; (%s) and extra == '%s'", end,
							*text, *text + end + 1, name)
					 : arena_printf(arena, "%s ; extra == '%s'", *text, name));
		}
	}
	return true;
}

static void read_metadata(struct arena *arena, const char *folder, const cJSON *pyproject,
			  const struct strings *files, struct package_info *project)
{
	const char *info = read_text(arena, folder, "PKG-INFO");
	struct metadata *metadata = &project->metadata;
	struct error malformed;

	if (info && metadata_parse(arena, slice_of(info), metadata, &malformed) < 0)
		*metadata = (struct metadata){0};
	/* PEP 643 */
	project->is_exact = metadata->name &&
			    version_text_compare(metadata->metadata_version, "2.2") >= 0 &&
			    !strings_contain(&metadata->dynamic, "requires-dist");
	if (!project->is_exact)
		project->is_exact =
			read_project_table(arena, json_get(pyproject, "project"), metadata);
	VEC_EACH(file, files) {
		const char *text;

		if (project->is_exact || metadata->requires_dist.count)
			break;
		if (fnmatch("?(src/|lib/)+([!/]).egg-info/requires.txt", *file, FNM_EXTMATCH) ==
			    0 &&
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

int package_info_read(struct arena *arena, const char *folder, const struct strings *files,
		      struct package_info *out, struct error *err)
{
	const char *setup = read_text(arena, folder, "setup.py");
	cJSON *pyproject;

	*out = (struct package_info){.folder = arena_strdup(arena, folder)};
	if (pyproject_read(arena, folder, &pyproject, err) < 0)
		return -1;
	if (!setup && !pyproject)
		return error_input(err, "it has neither setup.py nor pyproject.toml");
	read_metadata(arena, folder, pyproject, files, out);
	out->is_exact = out->is_exact && out->metadata.version;
	read_build_system(arena, json_get(pyproject, "build-system"), out);
	if (!out->metadata.name)
		out->metadata.name = find_name(arena, folder, setup);
	if (!out->metadata.version)
		out->metadata.version = find_keyword(arena, setup, "version");
	out->is_package = out->metadata.name;
	out->imports = find_all(arena, setup, "^[ \t]*(import|from) +([A-Za-z][A-Za-z0-9_]*)");
	out->uses_torch = strings_contain(&out->imports, "torch") && strstr(setup, "cpp_extension");
	VEC_EACH(file, files) {
		if (language_of(*file) == LANGUAGE_NATIVE)
			VEC_PUSH(arena, &out->native_files, arena_strdup(arena, *file));
		out->has_cuda |= text_ends(*file, ".cu");
		out->has_native_code |=
			fnmatch("*.@(c|cc|cpp|cxx|cu|pyx)", *file, FNM_EXTMATCH) == 0;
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
