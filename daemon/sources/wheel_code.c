#include "sources/wheel_code.h"

#include "base/file.h"
#include "sources/known_metadata.h"

/* An empty file of this name stands for the gap. NULL for a wheel that has no identity. */
static const char *mark_path(struct catalog *catalog, const struct artifact *wheel, int capability)
{
	const char *path = metadata_path(catalog, wheel, NULL);

	return path ? arena_printf(catalog->arena, "%s.lacks-%d", path, capability) : NULL;
}

void wheel_gaps_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct capabilities *gaps)
{
	/* Most pages give no hash, so a plan knows the wheel only by its address. */
	const struct artifact names[] = {*wheel, {.url = wheel->url}};
	struct error unsaved;

	VEC_EACH(gap, gaps) {
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			const char *path = mark_path(catalog, &names[i], *gap);

			if (path)
				file_publish_unsynced(path, slice_of(""), 0666, &unsaved);
		}
	}
}

const struct gpu *wheel_gap_recall(struct catalog *catalog, const struct artifact *wheel,
				   const struct host *host)
{
	VEC_EACH(gpu, &host->gpus) {
		const char *path = mark_path(catalog, wheel, gpu->capability);

		if (path && path_exists(path))
			return gpu;
	}
	return NULL;
}
