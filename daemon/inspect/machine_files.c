#include "inspect/machine_files.h"

#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "inspect/loader.h"

bool machine_has_program(struct arena *arena, const char *name)
{
	const char *search = variable_value("PATH");
	const struct strings folders = strings_split(arena, search ? search : "/usr/bin:/bin", ":");

	/* An active environment's program may be the very one that envd supplied. */
	VEC_EACH(folder, &folders)
		if (access(path_join(arena, *folder, name), X_OK) == 0 &&
		    !path_exists(path_join(arena, *folder, "../.envd/state.json")))
			return true;
	return false;
}

bool machine_has_library(struct arena *arena, const char *soname)
{
	struct loader *loader = loader_start(arena, "/bin/sh");

	return loader && loader_open(loader, loader->libraries.items[0], soname);
}
