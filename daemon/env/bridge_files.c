/* The files that make a prefix's bridges act. scripts/bridge_loader.py describes their table. */
#include "base/embedded.h"
#include "base/file.h"
#include "env/fileset.h"

#define PACKAGE "_envd_bridges"

extern const struct embedded_file embedded_env_scripts[];

void bridges_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv)
{
	struct arena *arena = target->arena;
	const char *folder = path_join(arena, target->site_packages, PACKAGE);
	struct buffer table = {.arena = arena};

	VEC_EACH(bridge, &spec->bridges) {
		VEC_EACH(module, &bridge->modules)
			buffer_printf(&table, "%s\t%s\t%s\n", bridge->name, bridge->package,
				      *module);
		VEC_EACH(alias, &bridge->aliases)
			buffer_printf(&table, "%s\t%s\t%s\t%s\n", bridge->name, bridge->package,
				      alias->old_name, alias->new_name);
		if (bridge->modules.count)
			fileset_add_text(
				arena, venv,
				path_join(arena, folder, bridge_file_name(arena, bridge->name)),
				slice_dup(arena, bridge->text));
	}
	if (!table.length)
		return;
	fileset_add_text(arena, venv, path_join(arena, folder, "bridges.txt"), buffer_text(&table));
	fileset_add_text(arena, venv, path_join(arena, folder, "__init__.py"),
			 slice_dup(arena, embedded_find(embedded_env_scripts, "bridge_loader.py")));
	/* Python reads these files in the order of their names, and a package's may import a
	 * library. */
	fileset_add_text(arena, venv,
			 path_join(arena, target->site_packages, "00-envd-bridges.pth"),
			 "import " PACKAGE "\n");
}
