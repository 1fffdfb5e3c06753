#include "env/strays.h"

#include <limits.h>

#include "base/file.h"
#include "env/carry.h"
#include "env/replaced.h"
#include "store/manifest.h"

static int read_state_if_any(struct arena *arena, const char *folder, struct state *out,
			     struct error *err)
{
	*out = (struct state){0};
	if (path_exists(path_join(arena, folder, STATE_FILE)) &&
	    state_read(arena, folder, out, err) < 0)
		return -1;
	state_index(arena, out);
	return 0;
}

/* False for what holds no data, such as a socket. */
static bool describe(struct arena *arena, const char *path, struct store_file *out)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (lstat(path, &status) < 0)
		return false;
	manifest_describe(out, &status);
	if (S_ISLNK(status.st_mode) && readlink(path, target, sizeof(target) - 1) > 0)
		out->target = arena_strdup(arena, target);
	return S_ISREG(status.st_mode) || out->target;
}

/* `places` are the folders that the file may have been carried to. */
static bool is_stray(const struct strays *strays, const struct strings *places, const char *path)
{
	struct arena *arena = strays->arena;
	const struct store_file *installed = map_get(&strays->state.files, path);
	const char *full = path_join(arena, strays->leaving, path);
	struct store_file found = {0};

	if (text_starts(path, ".envd/") || state_is_bytecode(path) || carry_is_ghost(path) ||
	    (installed && manifest_matches(installed, full)) || !describe(arena, full, &found))
		return false;
	VEC_EACH(place, places)
		if (manifest_matches(&found, path_join(arena, *place, path)))
			return false;
	return true;
}

int strays_find(struct arena *arena, const char *leaving, const char *prefix, struct strays *out,
		struct error *err)
{
	const char *replaced = path_join(arena, prefix, STATE_REPLACED);
	struct strings paths, numbers, places = {0};

	*out = (struct strays){.arena = arena, .leaving = leaving, .prefix = prefix};
	if (read_state_if_any(arena, leaving, &out->state, err) < 0 ||
	    tree_list(arena, leaving, &paths, err) < 0 ||
	    folder_list(arena, replaced, &numbers, err) < 0)
		return -1;
	VEC_PUSH(arena, &places, prefix);
	VEC_EACH(number, &numbers)
		VEC_PUSH(arena, &places, path_join(arena, replaced, *number));
	VEC_EACH(path, &paths)
		if (is_stray(out, &places, *path))
			VEC_PUSH(arena, &out->paths, *path);
	return 0;
}

static int move_in(struct arena *arena, const char *from, const char *to, struct error *err)
{
	return folder_make(path_parent(arena, to), err) < 0 ? -1 : carry_move(from, to, err);
}

static bool is_newer(struct arena *arena, const char *path, const char *rival)
{
	struct store_file ours = {0}, theirs = {0};

	return describe(arena, path, &ours) && describe(arena, rival, &theirs) &&
	       ours.mtime > theirs.mtime;
}

/* Returns 1 if a file had to go to `refuge`, else 0. */
static int rescue(const struct strays *strays, const struct state *staying, const char *path,
		  const char *refuge, struct error *err)
{
	struct arena *arena = strays->arena;
	const char *from = path_join(arena, strays->leaving, path);
	const char *place = path_join(arena, strays->prefix, path);
	struct stat status;

	if (!map_get(&strays->state.owners, path) && !map_get(&staying->owners, path)) {
		if (lstat(place, &status) < 0 && errno == ENOENT)
			return move_in(arena, from, place, err);
		if (is_newer(arena, from, place))
			return move_in(arena, place, refuge, err) < 0 ||
					       carry_move(from, place, err) < 0
				       ? -1
				       : 1;
	}
	return move_in(arena, from, refuge, err) < 0 ? -1 : 1;
}

int strays_rescue(const struct strays *strays, const struct reporter *reporter, struct error *err)
{
	struct arena *arena = strays->arena;
	const char *folder = replaced_next_folder(arena, strays->prefix);
	const char *refuge = path_join(arena, strays->prefix, folder);
	struct strings saved = {0};
	struct state staying;
	int result = read_state_if_any(arena, strays->prefix, &staying, err);

	for (size_t i = 0; result >= 0 && i < strays->paths.count; i++) {
		const char *path = strays->paths.items[i];

		result = rescue(strays, &staying, path, path_join(arena, refuge, path), err);
		if (result > 0)
			VEC_PUSH(arena, &saved, path);
	}
	replaced_warn(reporter, strays->prefix, folder, &saved);
	return result < 0 ? -1 : 0;
}
