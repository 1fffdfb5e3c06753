#include "env/outside_changes.h"

#include "base/file.h"
#include "env/state.h"
#include "env/transaction.h"

enum {
	INSTALLER_LIMIT = 1 << 10,
	MOST_LISTED = 12,
};

/* A .dist-info or .egg-info that envd installed. */
struct own_metadata {
	const char *folder;
	const struct fileset *fileset;
};

struct own_metadata_list VEC(struct own_metadata);

static struct own_metadata_list own_metadata(const struct target *target, const struct state *state,
					     struct map *by_folder)
{
	struct own_metadata_list own = {0};

	VEC_EACH(fileset, &state->filesets)
		VEC_EACH(file, &(*fileset)->files) {
			const char *folder = target_metadata_folder(target, file->path);

			if (folder && map_add_key(target->arena, by_folder, folder))
				VEC_PUSH(target->arena, &own,
					 (struct own_metadata){folder, *fileset});
		}
	return own;
}

/* The names are NAME-VERSION.dist-info and NAME-VERSION-pyX.Y.egg-info, and may lack the version.
 */
static const char *version_in_name(struct arena *arena, const char *folder)
{
	const struct strings parts = strings_split(
		arena, arena_strndup(arena, folder, (size_t)(strrchr(folder, '.') - folder)), "-");

	return parts.count > 1 ? parts.items[1] : "";
}

/* The same version has the same folder, so only its installer's name tells. Conda's vary. */
static bool was_reinstalled(struct arena *arena, const char *site, const struct own_metadata *own)
{
	const struct slice installer =
		own->fileset->rank == RANK_WHEEL
			? file_read_or_empty(
				  arena, arena_printf(arena, "%s/%s/INSTALLER", site, own->folder),
				  INSTALLER_LIMIT)
			: (struct slice){0};

	return installer.length && !slice_is(slice_trim(installer), "envd");
}

static struct outside_change *change_of(struct arena *arena, struct outside_changes *changes,
					const char *folder)
{
	const char *name = distribution_name(arena, folder);

	VEC_EACH(change, changes)
		if (text_equal(change->name, name))
			return change;
	VEC_PUSH(arena, changes, (struct outside_change){.name = name});
	return &changes->items[changes->count - 1];
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct outside_change *)a)->name,
		      ((const struct outside_change *)b)->name);
}

struct outside_changes outside_changes_of_state(struct arena *arena, const char *prefix,
						const struct state *state)
{
	const struct target target = target_of(
		arena, prefix, &(struct env_spec){.python_version = state->python_version}, NULL);
	struct outside_changes changes = {0};
	struct map owned = {0}, present = {0};
	struct own_metadata_list own;
	struct strings names;
	const char *site;

	/* Without every list of files, envd's own packages would look like someone else's. */
	if (!target.site_packages || state->unlisted.count)
		return changes;
	site = path_join(arena, prefix, target.site_packages);
	own = own_metadata(&target, state, &owned);
	names = folder_names(arena, site);
	VEC_EACH(name, &names) {
		map_add_key(arena, &present, *name);
		if (path_matches("[!~]*.@(dist-info|egg-info|egg-link|egg)", *name) &&
		    !map_get(&owned, *name))
			change_of(arena, &changes, *name)->to = version_in_name(arena, *name);
	}
	VEC_EACH(each, &own) {
		const bool is_present = map_get(&present, each->folder);
		struct outside_change *change;

		if (is_present && !was_reinstalled(arena, site, each))
			continue;
		change = change_of(arena, &changes, each->folder);
		change->from = version_in_name(arena, each->folder);
		change->to = is_present ? change->from : change->to;
	}
	VEC_SORT(&changes, by_name);
	return changes;
}

struct outside_changes outside_changes_find(struct arena *arena, const char *prefix)
{
	struct state state;

	if (!env_is_prefix(prefix) || state_read(arena, prefix, &state, IGNORE_ERROR) < 0)
		return (struct outside_changes){0};
	return outside_changes_of_state(arena, prefix, &state);
}

static const char *in_words(struct arena *arena, const struct outside_change *change)
{
	if (!change->from)
		return arena_printf(arena, "%s%s%s was added", change->name, *change->to ? " " : "",
				    change->to);
	if (!change->to)
		return arena_printf(arena, "%s %s was removed", change->name, change->from);
	if (text_equal(change->from, change->to) || !*change->to)
		return arena_printf(arena, "%s %s was installed again", change->name, change->from);
	return arena_printf(arena, "%s %s was replaced by %s", change->name, change->from,
			    change->to);
}

void outside_changes_warn(struct arena *arena, const struct outside_changes *changes,
			  const char *next_step, const struct reporter *reporter)
{
	struct buffer lines = {.arena = arena};

	if (!changes->count)
		return;
	for (size_t i = 0; i < changes->count && i < MOST_LISTED; i++)
		buffer_printf(&lines, "%s\n", in_words(arena, &changes->items[i]));
	if (changes->count > MOST_LISTED)
		buffer_printf(&lines, "and %zu more, which 'envd list --json' names\n",
			      changes->count - MOST_LISTED);
	report_warning(
		reporter, "outside-changes",
		"pip or another tool has changed the environment, and the lock does not have "
		"that:\n%s%s",
		buffer_text(&lines), next_step);
}

void outside_changes_to_json(const struct outside_changes *changes, cJSON *object)
{
	cJSON *list = cJSON_AddArrayToObject(object, "outside_changes");

	VEC_EACH(change, changes) {
		cJSON *item = json_append(list);

		json_put(item, "name", change->name);
		json_put_or_null(item, "from", change->from);
		json_put_or_null(item, "to", change->to);
	}
}
