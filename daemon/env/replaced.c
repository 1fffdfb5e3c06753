/* Where people's files go when they cannot keep their place in a prefix. */
#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "env/state.h"
#include "env/user_files.h"
#include "store/manifest.h"

enum {
	NAMES_SHOWN = 20,
	COMPARED_BYTES = 16 * 1024,
};

const char *replaced_next_folder(struct arena *arena, const char *prefix)
{
	for (unsigned number = 1;; number++) {
		const char *folder = arena_printf(arena, STATE_REPLACED "/%u", number);

		if (!path_exists(path_join(arena, prefix, folder)))
			return folder;
	}
}

static bool is_start_of(const char *path, const char *whole)
{
	AUTO_CLOSE const int part = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE const int all = open(whole, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char ours[COMPARED_BYTES], theirs[COMPARED_BYTES];
	ssize_t got;

	for (int64_t at = 0; (got = fd_read_at(part, at, sizeof(ours), ours)) > 0; at += got)
		if (fd_read_at(all, at, (size_t)got, theirs) != got ||
		    memcmp(ours, theirs, (size_t)got) != 0)
			return false;
	return got == 0 && all >= 0;
}

bool replaced_is_remnant(const char *path, const char *whole)
{
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) < 0)
		return is_start_of(path, whole);
	return manifest_matches(&(struct store_file){.kind = STORE_LINK, .target = target}, whole);
}

void replaced_drop_remnants(const char *tree, const char *folder, struct strings *saved)
{
	size_t kept = 0;

	VEC_EACH(path, saved) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const char *place = path_join(scratch, path_join(scratch, tree, folder), *path);

		if (!replaced_is_remnant(place, path_join(scratch, tree, *path)) ||
		    unlink(place) < 0) {
			saved->items[kept++] = *path;
			continue;
		}
		do
			place = path_parent(scratch, place);
		while (rmdir(place) == 0);
	}
	saved->count = kept;
}

void replaced_warn(const struct reporter *reporter, const char *prefix, const char *folder,
		   struct strings *saved)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer names = {.arena = scratch};

	if (!saved->count)
		return;
	strings_sort(saved);
	for (size_t i = 0; i < saved->count && i < NAMES_SHOWN; i++)
		buffer_printf(&names, "\n%s", saved->items[i]);
	if (saved->count > NAMES_SHOWN)
		buffer_printf(&names, "\nand %zu more", saved->count - NAMES_SHOWN);
	report_warning(reporter, "files-replaced",
		       "%zu %s edited or added outside envd will be kept in '%s/%s':%s",
		       saved->count, saved->count == 1 ? "file" : "files", prefix, folder,
		       buffer_text(&names));
}
