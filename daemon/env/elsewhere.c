#include "env/elsewhere.h"

#include "env/fileset.h"

int env_populate_elsewhere(struct arena *arena, const char *folder, const char *prefix,
			   const struct env_spec *spec, const struct reporter *reporter,
			   struct map *owners, struct error *err)
{
	const struct target target = target_of(arena, prefix, spec, reporter);
	struct path_owners assigned;
	struct filesets filesets;

	if (filesets_gather(&target, spec, venv_plan(&target, spec), &(struct map){0}, &filesets,
			    err) < 0 ||
	    filesets_assign_paths(&target, &filesets, &assigned, err) < 0 ||
	    filesets_place(&target, &filesets, &assigned, folder, err) < 0)
		return -1;
	VEC_EACH(fileset, &filesets)
		VEC_EACH(file, &(*fileset)->files)
			map_put(arena, owners, file->path, (*fileset)->id);
	return 0;
}
