#include "env/changes.h"

#include "base/cancel.h"
#include "base/file.h"
#include "base/hash.h"
#include "env/state.h"
#include "store/manifest.h"

enum {
	NANOSECONDS = 1000000000
};

/* tar and container images keep whole seconds only. */
static bool has_rounded_time(const struct store_file *file, const char *path)
{
	struct store_file rounded = *file;

	rounded.mtime -= rounded.mtime % NANOSECONDS;
	return manifest_matches(&rounded, path);
}

static bool has_same_content(const struct store_file *file, const char *path)
{
	char found[SHA256_HEX_SIZE];

	return file->sha256 && sha256_of_file(path, found, IGNORE_ERROR) == 0 &&
	       text_equal(found, file->sha256);
}

int env_find_changes(struct arena *arena, const char *prefix, struct env_changes *out,
		     struct error *err)
{
	struct state state;

	*out = (struct env_changes){0};
	if (state_read(arena, prefix, &state, err) < 0)
		return -1;
	if (state.is_lost)
		return state_refuse_lost(prefix, err);
	VEC_EACH(parcel, &state.parcels) {
		if (cancel_check(err) < 0)
			return -1;
		VEC_EACH(file, &(*parcel)->files) {
			const char *path = path_join(arena, prefix, file->path);

			if (!state_is_bytecode(path) && !manifest_matches(file, path) &&
			    !has_rounded_time(file, path) && !has_same_content(file, path))
				VEC_PUSH(arena, out,
					 (struct env_change){(*parcel)->name, path,
							     !path_exists(path)});
		}
	}
	return 0;
}
