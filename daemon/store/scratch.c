#include "store/usage.h"

#include "base/file.h"
#include "base/hash.h"

static void remove_folder(void *path)
{
	tree_remove(path);
}

int scratch_make(struct arena *arena, const char *home, const char *purpose, const char **out,
		 struct error *err)
{
	char *path = arena_printf(arena, "%s/tmp/held-%s-%s", home, purpose, random_hex(arena));

	scratch_sweep(home);
	usage_hold(home, path);
	if (folder_make(path, err) < 0)
		return -1;
	arena_defer(arena, remove_folder, path);
	*out = path;
	return 0;
}

void scratch_sweep(const char *home)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct strings paths =
		folder_find(arena, path_join(arena, home, "tmp"), SCRATCH_NAMES);

	if (paths.count && !disk_has_local_locks(DISK_MOUNTS, home))
		VEC_EACH(path, &paths)
			usage_evict(home, *path, IGNORE_ERROR);
}
