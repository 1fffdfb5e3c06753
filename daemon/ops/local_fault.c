#include "ops/local_fault.h"

#include "base/file.h"

static bool is_read_only(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	while (!path_exists(path) && strlen(path) > 1)
		path = path_parent(scratch, path);
	return access(path, W_OK) < 0;
}

int advise_on_local_fault(const char *home, struct error *err)
{
	const bool is_in_home = home && strstr(err->message, home);

	if (err->status != STATUS_LOCAL || *err->advice)
		return -1;
	if (err->cause == CAUSE_DISK_FULL && is_in_home)
		return error_advice(err,
				    "Free some space ('envd cache gc --max-size SIZE' shrinks "
				    "the store), or set ENVD_HOME to a folder on another disk.");
	if (err->cause == CAUSE_DISK_FULL)
		return error_advice(err, "Free some space on that disk, or choose another.");
	if (is_in_home && is_read_only(home))
		return error_advice(err, "envd's home is read-only, and lacks what this needs. Set "
					 "ENVD_HOME to a folder that you can write in.");
	return -1;
}
