#include "ops/unpack_aside.h"

#include "store/scratch.h"
#include "store/store.h"

int unpack_aside(struct job *job, const char *path, const struct store_entry **out,
		 struct error *err)
{
	struct store store = {.reporter = job->reporter};

	if (scratch_make(job->arena, job->settings.home, "aside", &store.home, err) < 0)
		return -1;
	return store_add_file(job->arena, &store, path, out, err);
}
