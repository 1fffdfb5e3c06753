/* Decides whose file each path holds, before anything is written. */
#include "base/file.h"
#include "env/fileset.h"

enum {
	MAX_LINKS_FOLLOWED = 40
};

struct assigning {
	struct arena *arena;
	struct path_owners *owners;
	struct map links;        /* path to target */
	struct map real_folders; /* what real_folder() has answered */
};

/*
 * The folder's path with no link in it; NULL when a link leads out of the prefix, or in a circle.
 */
static const char *real_folder(struct assigning *assigning, const char *path, int links_followed)
{
	struct arena *arena = assigning->arena;
	const char *real = *path ? map_get(&assigning->real_folders, path) : path, *parent, *target;

	if (real)
		return real;
	parent = real_folder(assigning, path_folder(arena, path), links_followed);
	if (!parent || links_followed > MAX_LINKS_FOLLOWED)
		return NULL;
	real = path_join(arena, parent, path_name(path));
	target = map_get(&assigning->links, real);
	if (target) {
		target = prefix_relative(arena, parent, target);
		real = target ? real_folder(assigning, target, links_followed + 1) : NULL;
	}
	map_put(arena, &assigning->real_folders, path, real);
	return real;
}

static int outside(const struct fileset *fileset, const char *path, struct error *err)
{
	return error_input(err,
			   "cannot install %s %s: '%s' lies behind a link that leaves the prefix",
			   fileset->name, fileset->version, path);
}

static int resolve_paths(struct assigning *assigning, struct fileset *fileset, struct error *err)
{
	VEC_EACH(item, &fileset->items) {
		const char *folder = path_folder(assigning->arena, item->path);
		const char *real = real_folder(assigning, folder, 0);

		if (!real)
			return outside(fileset, item->path, err);
		if (!text_equal(real, folder))
			item->path = path_join(assigning->arena, real, path_name(item->path));
		if (text_equal(item->path, ".envd") || text_starts(item->path, ".envd/"))
			return error_input(err,
					   "cannot install %s %s: '%s' is in envd's own folder",
					   fileset->name, fileset->version, item->path);
	}
	VEC_EACH(folder, &fileset->empty_folders) {
		const char *real = real_folder(assigning, *folder, 0);

		if (!real)
			return outside(fileset, *folder, err);
		*folder = real;
	}
	return 0;
}

static void note_links(struct assigning *assigning, const struct fileset *fileset)
{
	VEC_EACH(file, &fileset->files)
		if (file->kind == STORE_LINK)
			map_put(assigning->arena, &assigning->links, file->path, file->target);
	VEC_EACH(item, &fileset->items)
		if (item->kind == ITEM_LINK)
			map_put(assigning->arena, &assigning->links, item->path,
				item->content.data);
}

static void claim_paths(struct assigning *assigning, const struct fileset *fileset)
{
	VEC_EACH(file, &fileset->files)
		map_put(assigning->arena, &assigning->owners->files, file->path, fileset);
	VEC_EACH(item, &fileset->items)
		map_put(assigning->arena, &assigning->owners->files, item->path, fileset);
}

static bool has_won(struct assigning *assigning, struct fileset *fileset, const char *path)
{
	if (map_get(&assigning->owners->files, path) == fileset)
		return true;
	VEC_PUSH(assigning->arena, &fileset->hidden, path);
	return false;
}

/* Within a fileset, the last item for a path stands. */
static void drop_losers(struct assigning *assigning, struct fileset *fileset)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct map latest = {0};
	size_t kept = 0;

	VEC_EACH(file, &fileset->files)
		if (has_won(assigning, fileset, file->path))
			fileset->files.items[kept++] = *file;
	fileset->files.count = kept;
	kept = 0;
	VEC_EACH(item, &fileset->items)
		map_put(scratch, &latest, item->path, item);
	VEC_EACH(item, &fileset->items)
		if (map_get(&latest, item->path) == item && has_won(assigning, fileset, item->path))
			fileset->items.items[kept++] = *item;
	fileset->items.count = kept;
}

static int need_folder(struct assigning *assigning, const struct fileset *fileset, const char *path,
		       struct error *err)
{
	struct path_owners *owners = assigning->owners;
	const struct fileset *owner;

	if (!*path || map_get(&owners->folders, path))
		return 0;
	owner = map_get(&owners->files, path);
	if (owner)
		return error_set(err, STATUS_PROBLEM, CAUSE_PATH_CONFLICT,
				 "'%s' is a folder in %s %s and a file in %s %s", path,
				 fileset->name, fileset->version, owner->name, owner->version);
	if (need_folder(assigning, fileset, path_folder(assigning->arena, path), err) < 0)
		return -1;
	map_put(assigning->arena, &owners->folders, path, path);
	VEC_PUSH(assigning->arena, &owners->folder_order, path);
	return 0;
}

static int need_folders(struct assigning *assigning, const struct fileset *fileset,
			struct error *err)
{
	VEC_EACH(file, &fileset->files)
		if (need_folder(assigning, fileset, path_folder(assigning->arena, file->path),
				err) < 0)
			return -1;
	VEC_EACH(item, &fileset->items)
		if (need_folder(assigning, fileset, path_folder(assigning->arena, item->path),
				err) < 0)
			return -1;
	VEC_EACH(folder, &fileset->empty_folders)
		if (need_folder(assigning, fileset, *folder, err) < 0)
			return -1;
	return 0;
}

static int winner_last(const void *a, const void *b)
{
	const struct fileset *left = *(struct fileset *const *)a,
			     *right = *(struct fileset *const *)b;

	if (left->rank != right->rank)
		return left->rank < right->rank ? -1 : 1;
	return strcmp(left->name, right->name);
}

int filesets_assign_paths(struct arena *arena, const struct filesets *filesets,
			  struct path_owners *out, struct error *err)
{
	struct assigning assigning = {.arena = arena, .owners = out};

	*out = (struct path_owners){0};
	VEC_SORT(filesets, winner_last);
	VEC_EACH(fileset, filesets)
		note_links(&assigning, *fileset);
	VEC_EACH(fileset, filesets) {
		if (resolve_paths(&assigning, *fileset, err) < 0)
			return -1;
		claim_paths(&assigning, *fileset);
	}
	VEC_EACH(fileset, filesets) {
		drop_losers(&assigning, *fileset);
		if (need_folders(&assigning, *fileset, err) < 0)
			return -1;
	}
	return 0;
}
