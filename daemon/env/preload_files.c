/* The files that make a prefix's preloads act. scripts/library_loader.py describes their table. */
#include "base/embedded.h"
#include "base/file.h"
#include "env/fileset.h"

#define PACKAGE "_envd_libraries"
#define TABLE "libraries.txt"

extern const struct embedded_file embedded_env_scripts[];

enum {
	TABLE_FIELDS = 3,
	TABLE_LIMIT = 1 << 20,
};

void preloads_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv)
{
	struct arena *arena = target->arena;
	const char *folder = path_join(arena, target->site_packages, PACKAGE);
	struct buffer table = {.arena = arena};

	VEC_EACH(preload, &spec->preloads)
		buffer_printf(&table, "%s\t%s\t%s\n", preload->id,
			      strings_join(arena, &preload->modules, " "),
			      strings_join(arena, &preload->libraries, " "));
	if (!table.length)
		return;
	fileset_add_text(arena, venv, path_join(arena, folder, TABLE), buffer_text(&table));
	fileset_add_text(
		arena, venv, path_join(arena, folder, "__init__.py"),
		slice_dup(arena, embedded_find(embedded_env_scripts, "library_loader.py")));
	fileset_add_text(arena, venv,
			 path_join(arena, target->site_packages, "00-envd-libraries.pth"),
			 "import " PACKAGE "\n");
}

static bool has_package(const struct env_spec *spec, const char *id)
{
	VEC_EACH(package, &spec->packages)
		if (text_equal(package->id, id))
			return true;
	return false;
}

struct env_preloads env_recorded_preloads(struct arena *arena, const char *prefix,
					  const struct env_spec *spec)
{
	const char *path = arena_printf(arena, "%s/lib/python%s/site-packages/" PACKAGE "/" TABLE,
					prefix, spec->python_version);
	const struct strings lines =
		strings_split(arena, file_read_or_empty(arena, path, TABLE_LIMIT).data, "\n");
	struct env_preloads preloads = {0};

	VEC_EACH(line, &lines) {
		const struct strings fields = strings_split(arena, *line, "\t");

		if (fields.count == TABLE_FIELDS && has_package(spec, fields.items[0]))
			VEC_PUSH(arena, &preloads,
				 (struct env_preload){fields.items[0],
						      strings_split(arena, fields.items[1], " "),
						      strings_split(arena, fields.items[2], " ")});
	}
	return preloads;
}
