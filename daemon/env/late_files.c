/* Finds and moves the files that were written into a prefix while it was being changed. */
#include <limits.h>

#include "base/file.h"
#include "env/fileset.h"
#include "env/transaction.h"
#include "env/user_files.h"
#include "store/manifest.h"

static int read_state_if_any(struct arena *arena, const char *folder, struct state *out,
			     struct error *err)
{
	*out = (struct state){0};
	if (env_is_prefix(folder) && state_read(arena, folder, out, err) < 0)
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
static bool is_late(const struct late_files *late, const struct strings *places, const char *path)
{
	struct arena *arena = late->arena;
	const struct store_file *installed = map_get(&late->state.files, path);
	const char *full = path_join(arena, late->leaving, path);
	struct store_file found = {0};

	if (text_starts(path, ".envd/") || state_is_bytecode(path) || is_deleted_but_open(path) ||
	    (installed && manifest_matches(installed, full)) ||
	    deletions_account_for(&late->carried, late->leaving, late->prefix, path))
		return false;
	if (!describe(arena, full, &found))
		return !path_exists(full) && errno != ENOENT;
	VEC_EACH(place, places)
		if (manifest_matches(&found, path_join(arena, *place, path)))
			return false;
	return late->state.is_protected ||
	       !replaced_is_remnant(full, path_join(arena, late->prefix, path));
}

int late_files_find(struct arena *arena, const char *leaving, const char *prefix,
		    const char *record, struct late_files *out, struct error *err)
{
	const char *replaced = path_join(arena, prefix, STATE_REPLACED);
	struct strings paths, numbers, places = {0};

	*out = (struct late_files){.arena = arena,
				   .leaving = leaving,
				   .prefix = prefix,
				   .carried = deletions_read(arena, record)};
	if (read_state_if_any(arena, leaving, &out->state, err) < 0 ||
	    tree_list(arena, leaving, &paths, err) < 0 ||
	    folder_list(arena, replaced, &numbers, err) < 0)
		return -1;
	/* Without its lists, all the packages of an undone change would look like late files. */
	if (out->state.is_lost && path_exists(path_join(arena, leaving, STATE_ON_TRIAL)))
		return error_input(err, "the list of its packages' files is damaged");
	VEC_PUSH(arena, &places, prefix);
	VEC_EACH(number, &numbers)
		VEC_PUSH(arena, &places, path_join(arena, replaced, *number));
	VEC_EACH(path, &paths)
		if (is_late(out, &places, *path))
			VEC_PUSH(arena, &out->paths, *path);
	return 0;
}

struct rescue {
	const struct late_files *late;
	struct target target;
	struct state staying;
	struct map rivals; /* paths of a distribution that the prefix has in another version */
	const char *saved_folder;
	struct strings saved;
};

/*
 * Finds the files of a package that pip installed meanwhile, where the prefix has another version.
 * Laid over that version they would make a mixture, so they are saved aside.
 */
static void find_rivals(struct rescue *rescue)
{
	const struct target *target = &rescue->target;
	struct arena *arena = target->arena;
	struct strings names, folders = {0};
	struct map present = {0};

	if (!target->site_packages)
		return;
	names = folder_names(arena, path_join(arena, target->prefix, target->site_packages));
	VEC_EACH(name, &names)
		if (target_metadata_folder(target, path_join(arena, target->site_packages, *name)))
			map_put(arena, &present, distribution_name(arena, *name), *name);
	VEC_EACH(path, &rescue->late->paths) {
		const char *name = target_metadata_folder(target, *path);
		const char *other = name ? map_get(&present, distribution_name(arena, name)) : NULL;

		if (!other || text_equal(other, name))
			continue;
		map_add_key(arena, &rescue->rivals, *path);
		strings_add_once(arena, &folders, path_join(arena, target->site_packages, name));
	}
	VEC_EACH(folder, &folders) {
		const struct strings listed =
			distribution_files(target, rescue->late->leaving, *folder);

		VEC_EACH(path, &listed)
			map_add_key(arena, &rescue->rivals, *path);
	}
}

static int move_in(struct arena *arena, const char *from, const char *to, struct error *err)
{
	return folder_make(path_parent(arena, to), err) < 0 ? -1 : move_path(from, to, err);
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

	if (move_in(arena, file, path_join(arena, rescue->saved_folder, path), err) < 0)
		return -1;
	VEC_PUSH(arena, &rescue->saved, path);
	return 0;
}

static int rescue_file(struct rescue *rescue, const char *path, struct error *err)
{
	const struct late_files *late = rescue->late;
	struct arena *arena = late->arena;
	const char *from = path_join(arena, late->leaving, path);
	const char *place = path_join(arena, late->prefix, path);

	/* Its owner may have made the folder read-only. */
	chmod(path_parent(arena, from), S_IRWXU);
	if (map_get(&late->state.owners, path) || map_get(&rescue->staying.owners, path) ||
	    map_get(&rescue->rivals, path))
		return save(rescue, from, path, err);
	if (is_newer(arena, from, place) && save(rescue, place, path, err) == 0)
		return move_path(from, place, err);
	if (!path_exists(place) && errno == ENOENT && move_in(arena, from, place, err) == 0)
		return 0;
	return save(rescue, from, path, err);
}

/* Metadata goes last, so that after a kill it still says what belongs together. */
static int rescue_all(struct rescue *rescue, struct error *err)
{
	int result = 0;

	for (int is_metadata = 0; is_metadata <= 1; is_metadata++)
		VEC_EACH(path, &rescue->late->paths) {
			struct error why;

			if (is_metadata == !!target_metadata_folder(&rescue->target, *path) &&
			    rescue_file(rescue, *path, &why) < 0) {
				*err = why;
				result = -1;
			}
		}
	return result;
}

int late_files_rescue(const struct late_files *late, const struct reporter *reporter,
		      struct error *err)
{
	struct arena *arena = late->arena;
	const char *folder = replaced_next_folder(arena, late->prefix);
	const struct env_spec spec = {.python_version = late->state.python_version};
	struct rescue rescue = {.late = late,
				.target = target_of(arena, late->prefix, &spec, reporter),
				.saved_folder = path_join(arena, late->prefix, folder)};
	int result;

	if (read_state_if_any(arena, late->prefix, &rescue.staying, err) < 0)
		return -1;
	find_rivals(&rescue);
	result = rescue_all(&rescue, err);
	replaced_warn(reporter, late->prefix, folder, &rescue.saved);
	return result;
}
