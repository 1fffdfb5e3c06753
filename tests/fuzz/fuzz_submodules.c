/* A project's .gitmodules. libgit2 reads it from the disk. */
#include <git2.h>

#include "base/file.h"
#include "fuzz.h"
#include "project/submodules.h"

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	static bool is_started;
	struct submodules found;
	const char *root;

	/* Starting it again for each input would take most of the time. */
	if (!is_started)
		is_started = git_libgit2_init() > 0;
	REQUIRE(folder_make_temporary(arena, "/tmp/envd-fuzz-", &root, err) == 0);
	REQUIRE(file_write(path_join(arena, root, ".gitmodules"), input, 0666, err) == 0);
	offer_files(slice_of(arena_printf(arena, ".gitmodules\n%s", slice_dup(arena, input))));
	found = submodules_list(arena, root);
	VEC_EACH(submodule, &found)
		REQUIRE(path_stays_inside(submodule->path) && !submodule->commit &&
			!path_matches("?(*/).git?(/*)", submodule->path));
}
