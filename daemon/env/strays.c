#include "env/strays.h"

#include <limits.h>

#include "base/file.h"
#include "env/carry.h"
#include "env/deletions.h"
#include "env/distribution.h"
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
	    (installed && manifest_matches(installed, full)) ||
	    deletions_account_for(&strays->carried, strays->leaving, strays->prefix, path))
		return false;
	if (!describe(arena, full, &found))
		return !path_exists(full) && errno != ENOENT;
	VEC_EACH(place, places)
		if (manifest_matches(&found, path_join(arena, *place, path)))
			return false;
	return strays->state.is_protected ||
	       !replaced_is_remnant(full, path_join(arena, strays->prefix, path));
}

int strays_find(struct arena *arena, const char *leaving, const char *prefix, const char *record,
		struct strays *out, struct error *err)
{
	const char *replaced = path_join(arena, prefix, STATE_REPLACED);
	struct strings paths, numbers, places = {0};

	*out = (struct strays){.arena = arena,
			       .leaving = leaving,
			       .prefix = prefix,
			       .carried = deletions_read(arena, record)};
	if (read_state_if_any(arena, leaving, &out->state, err) < 0 ||
	    tree_list(arena, leaving, &paths, err) < 0 ||
	    folder_list(arena, replaced, &numbers, err) < 0)
		return -1;
	/* Without its lists, all the packages of an undone change would look like strays. */
	if (out->state.is_lost && path_exists(path_join(arena, leaving, STATE_ON_TRIAL)))
		return error_input(err, "the list of its packages' files is damaged");
	VEC_PUSH(arena, &places, prefix);
	VEC_EACH(number, &numbers)
		VEC_PUSH(arena, &places, path_join(arena, replaced, *number));
	VEC_EACH(path, &paths)
		if (is_stray(out, &places, *path))
			VEC_PUSH(arena, &out->paths, *path);
	return 0;
}

struct rescue {
	const struct strays *strays;
	struct target target;
	struct state staying;
	struct map rivals; /* paths of a distribution that the prefix has in another version */
	const char *refuge;
	struct strings saved;
};

static void mark_rival(struct rescue *rescue, const char *path)
{
	map_put(rescue->target.arena, &rescue->rivals, path, path);
}

/* Half of pip's version of a package, laid over another, would be neither. */
static void find_rivals(struct rescue *rescue)
{
	const struct target *target = &rescue->target;
	struct arena *arena = target->arena;
	struct strings names = {0}, folders = {0};
	struct map present = {0};

	if (!target->site_packages)
		return;
	folder_list(arena, path_join(arena, target->prefix, target->site_packages), &names,
		    IGNORE_ERROR);
	VEC_EACH(name, &names)
		if (target_metadata_folder(target, path_join(arena, target->site_packages, *name)))
			map_put(arena, &present, distribution_name(arena, *name), *name);
	VEC_EACH(path, &rescue->strays->paths) {
		const char *name = target_metadata_folder(target, *path);
		const char *other = name ? map_get(&present, distribution_name(arena, name)) : NULL;

		if (!other || text_equal(other, name))
			continue;
		mark_rival(rescue, *path);
		strings_add_once(arena, &folders, path_join(arena, target->site_packages, name));
	}
	VEC_EACH(folder, &folders) {
		const struct strings listed =
			distribution_files(target, rescue->strays->leaving, *folder);

		VEC_EACH(path, &listed)
			mark_rival(rescue, *path);
	}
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

static int save(struct rescue *rescue, const char *file, const char *path, struct error *err)
{
	struct arena *arena = rescue->target.arena;

	if (move_in(arena, file, path_join(arena, rescue->refuge, path), err) < 0)
		return -1;
	VEC_PUSH(arena, &rescue->saved, path);
	return 0;
}

static int rescue_file(struct rescue *rescue, const char *path, struct error *err)
{
	const struct strays *strays = rescue->strays;
	struct arena *arena = strays->arena;
	const char *from = path_join(arena, strays->leaving, path);
	const char *place = path_join(arena, strays->prefix, path);

	/* Its owner may have made the folder read-only. */
	chmod(path_parent(arena, from), S_IRWXU);
	if (map_get(&strays->state.owners, path) || map_get(&rescue->staying.owners, path) ||
	    map_get(&rescue->rivals, path))
		return save(rescue, from, path, err);
	if (is_newer(arena, from, place) && save(rescue, place, path, err) == 0)
		return carry_move(from, place, err);
	if (!path_exists(place) && errno == ENOENT && move_in(arena, from, place, err) == 0)
		return 0;
	return save(rescue, from, path, err);
}

/* Metadata goes last, so that after a kill it still says what belongs together. */
static int rescue_all(struct rescue *rescue, struct error *err)
{
	int result = 0;

	for (int is_metadata = 0; is_metadata <= 1; is_metadata++)
		VEC_EACH(path, &rescue->strays->paths) {
			struct error why;

			if (is_metadata == !!target_metadata_folder(&rescue->target, *path) &&
			    rescue_file(rescue, *path, &why) < 0) {
				*err = why;
				result = -1;
			}
		}
	return result;
}

int strays_rescue(const struct strays *strays, const struct reporter *reporter, struct error *err)
{
	struct arena *arena = strays->arena;
	const char *folder = replaced_next_folder(arena, strays->prefix);
	const struct env_spec spec = {.python_version = strays->state.python_version};
	struct rescue rescue = {.strays = strays,
				.target = target_of(arena, strays->prefix, &spec, reporter),
				.refuge = path_join(arena, strays->prefix, folder)};
	int result;

	if (read_state_if_any(arena, strays->prefix, &rescue.staying, err) < 0)
		return -1;
	find_rivals(&rescue);
	result = rescue_all(&rescue, err);
	replaced_warn(reporter, strays->prefix, folder, &rescue.saved);
	return result;
}
