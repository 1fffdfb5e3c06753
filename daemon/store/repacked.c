#include "store/integrity.h"

#include "base/file.h"
#include "store/layout.h"

static const char *note_path(struct arena *arena, const char *folder)
{
	return arena_printf(arena, "%s/repacked/%s", path_parent(arena, folder), path_name(folder));
}

bool entry_is_repacked(const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return path_exists(path_join(scratch, folder, "signer"));
}

int repacked_note_leaving(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return entry_is_repacked(folder)
		       ? file_publish(note_path(scratch, folder), slice_of(""), err)
		       : 0;
}

int64_t repacked_until(const struct store *store, const char *sha256)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = store_path(scratch, store, sha256, "");
	struct stat status;

	if (entry_is_repacked(folder))
		return INT64_MAX;
	return stat(note_path(scratch, folder), &status) == 0 ? mtime_of(&status) : 0;
}
