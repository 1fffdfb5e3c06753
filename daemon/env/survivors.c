/* Which files of the old prefix stay, which go, and which are someone's work and must be saved. */
#include "base/file.h"
#include "env/carry.h"
#include "env/distribution.h"
#include "env/replaced.h"
#include "store/manifest.h"

struct change {
	const struct target *target;
	const struct state *old;
	const struct claims *claims;
	struct map evicted; /* files and folders that must go, with all that is below them */
	struct strings *carried;
};

static void evict(struct change *change, const char *path)
{
	map_put(change->target->arena, &change->evicted, path, path);
}

static void evict_listed(struct change *change, const char *folder)
{
	const struct target *target = change->target;
	const struct strings paths = distribution_files(target, target->prefix, folder);

	VEC_EACH(path, &paths)
		if (!map_get(&change->claims->owners, *path) && !text_starts(*path, ".envd") &&
		    !path_is_folder(path_join(target->arena, target->prefix, *path)))
			evict(change, *path);
}

static bool is_ours(const struct change *change, const char *folder)
{
	struct arena *arena = change->target->arena;
	const struct map *owners = &change->old->owners;

	return map_get(owners, folder) || map_get(owners, path_join(arena, folder, "METADATA")) ||
	       map_get(owners, path_join(arena, folder, "PKG-INFO"));
}

/* Takes out what pip has installed under the name of an arriving distribution. */
static int evict_rivals(struct change *change, const struct parcels *parcels, struct error *err)
{
	const struct target *target = change->target;
	struct arena *arena = target->arena;
	struct map arriving = {0};
	struct strings names;

	VEC_EACH(parcel, parcels) {
		VEC_EACH(item, &(*parcel)->items) {
			const char *name = target_metadata_folder(target, item->path);

			if (name)
				map_put(arena, &arriving, distribution_name(arena, name), name);
		}
	}
	if (!arriving.count)
		return 0;
	if (folder_list(arena, path_join(arena, target->prefix, target->site_packages), &names,
			err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *folder = path_join(arena, target->site_packages, *name);

		if (!target_metadata_folder(target, folder) || is_ours(change, folder) ||
		    !map_get(&arriving, distribution_name(arena, *name)))
			continue;
		evict(change, folder);
		evict_listed(change, folder);
	}
	return 0;
}

/* A staying parcel is the same object in the old state and in the claims. */
static bool must_go(const struct change *change, const char *path)
{
	return map_get(&change->old->owners, path) != map_get(&change->claims->owners, path) ||
	       map_get(&change->claims->folders, path) || map_get(&change->evicted, path) ||
	       map_get(&change->evicted, path_parent(change->target->arena, path));
}

/* a/__pycache__/b.cpython-39.pyc is made from a/b.py. */
static const char *source_of(struct arena *arena, const char *bytecode)
{
	const char *name = path_name(bytecode);

	return arena_printf(arena, "%s/%.*s.py", path_parent(arena, path_parent(arena, bytecode)),
			    (int)strcspn(name, "."), name);
}

static bool is_as_installed(const struct change *change, const char *path)
{
	const struct target *target = change->target;
	const struct store_file *file = map_get(&change->old->files, path);

	return file && manifest_matches(file, path_join(target->arena, target->prefix, path));
}

static bool is_saved_earlier(const char *path)
{
	return path_is_within(path, STATE_REPLACED);
}

/* The lists are written anew. With the state lost, so is all else in envd's folders, such as
 * compilers. */
static enum fate judge_state_file(const struct change *change, const char *path)
{
	const bool is_in_folder = strchr(path + strlen(".envd/"), '/');

	if (text_starts(path, STATE_LISTS "/") ||
	    (change->old->is_lost && is_in_folder && !is_saved_earlier(path)))
		return FATE_GOES;
	return FATE_STAYS;
}

static enum fate fate_of(const struct change *change, const char *path)
{
	if (carry_is_ghost(path))
		return FATE_GOES;
	if (text_starts(path, ".envd/"))
		return judge_state_file(change, path);
	if (state_is_bytecode(path))
		return must_go(change, path) ||
				       must_go(change, source_of(change->target->arena, path))
			       ? FATE_GOES
			       : FATE_STAYS;
	if (!must_go(change, path))
		return FATE_STAYS;
	return is_as_installed(change, path) ? FATE_GOES : FATE_SAVED;
}

static void note_if_carried(const struct change *change, const char *path)
{
	if (*path && !map_get(&change->claims->owners, path) &&
	    !map_get(&change->claims->folders, path) &&
	    (!path_is_within(path, ".envd") || is_saved_earlier(path)))
		VEC_PUSH(change->target->arena, change->carried, path);
}

static enum fate judge_file(void *context, const char *path)
{
	const enum fate fate = fate_of(context, path);

	if (fate == FATE_STAYS)
		note_if_carried(context, path);
	return fate;
}

/* Hard links that people have made of their own files are their business. */
static bool may_be_shared(void *context, const char *path)
{
	const struct change *change = context;

	return !change->old->is_protected && (map_get(&change->old->owners, path) ||
					      text_starts(path, ".envd/") || must_go(change, path));
}

/* Called before the folder's contents are judged, so that an eviction passes down. */
static bool judge_folder(void *context, const char *path)
{
	struct change *change = context;

	if (*path && (map_get(&change->claims->owners, path) ||
		      map_get(&change->evicted, path_parent(change->target->arena, path))))
		evict(change, path);
	note_if_carried(change, path);
	return !map_get(&change->evicted, path) && !text_equal(path_name(path), "__pycache__");
}

int carry_survivors(const struct target *target, const struct state *old,
		    const struct parcels *parcels, const struct claims *claims, const char *folder,
		    struct survivors *out, struct error *err)
{
	struct change change = {
		.target = target, .old = old, .claims = claims, .carried = &out->carried};
	const struct judge judge = {judge_file, judge_folder, may_be_shared, &change};

	*out = (struct survivors){.saved_folder =
					  replaced_next_folder(target->arena, target->prefix)};
	if (evict_rivals(&change, parcels, err) < 0)
		return -1;
	return carry_over(target->arena, target->prefix, folder, &judge, out->saved_folder,
			  &out->saved, err);
}
