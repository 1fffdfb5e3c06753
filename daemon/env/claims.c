/* Decides whose file each path holds, before anything is written. */
#include "base/file.h"
#include "env/parcel.h"

enum {
	MAX_LINKS_FOLLOWED = 40
};

struct claiming {
	struct arena *arena;
	struct claims *claims;
	struct map links;        /* path to target */
	struct map real_folders; /* what real_folder() has answered */
};

static const char *parent_of(struct arena *arena, const char *path)
{
	return strchr(path, '/') ? path_parent(arena, path) : "";
}

/*
 * The folder's path with no link in it; NULL when a link leads out of the prefix, or in a circle.
 */
static const char *real_folder(struct claiming *claiming, const char *path, int links_followed)
{
	struct arena *arena = claiming->arena;
	const char *real = *path ? map_get(&claiming->real_folders, path) : path, *parent, *target;

	if (real)
		return real;
	parent = real_folder(claiming, parent_of(arena, path), links_followed);
	if (!parent || links_followed > MAX_LINKS_FOLLOWED)
		return NULL;
	real = path_join(arena, parent, path_name(path));
	target = map_get(&claiming->links, real);
	if (target) {
		target = prefix_relative(arena, parent, target);
		real = target ? real_folder(claiming, target, links_followed + 1) : NULL;
	}
	map_put(arena, &claiming->real_folders, path, real);
	return real;
}

static int outside(const struct parcel *parcel, const char *path, struct error *err)
{
	return error_input(err,
			   "cannot install %s %s: '%s' lies behind a link that leaves the prefix",
			   parcel->name, parcel->version, path);
}

static int resolve_paths(struct claiming *claiming, struct parcel *parcel, struct error *err)
{
	VEC_EACH(item, &parcel->items) {
		const char *folder = parent_of(claiming->arena, item->path);
		const char *real = real_folder(claiming, folder, 0);

		if (!real)
			return outside(parcel, item->path, err);
		if (!text_equal(real, folder))
			item->path = path_join(claiming->arena, real, path_name(item->path));
		if (text_equal(item->path, ".envd") || text_starts(item->path, ".envd/"))
			return error_input(err,
					   "cannot install %s %s: '%s' is in envd's own folder",
					   parcel->name, parcel->version, item->path);
	}
	VEC_EACH(folder, &parcel->empty_folders) {
		const char *real = real_folder(claiming, *folder, 0);

		if (!real)
			return outside(parcel, *folder, err);
		*folder = real;
	}
	return 0;
}

static void note_links(struct claiming *claiming, const struct parcel *parcel)
{
	VEC_EACH(file, &parcel->files)
		if (file->kind == STORE_LINK)
			map_put(claiming->arena, &claiming->links, file->path, file->target);
	VEC_EACH(item, &parcel->items)
		if (item->kind == ITEM_LINK)
			map_put(claiming->arena, &claiming->links, item->path, item->content.data);
}

static void stake(struct claiming *claiming, const struct parcel *parcel)
{
	VEC_EACH(file, &parcel->files)
		map_put(claiming->arena, &claiming->claims->owners, file->path, parcel);
	VEC_EACH(item, &parcel->items)
		map_put(claiming->arena, &claiming->claims->owners, item->path, parcel);
}

static bool has_won(struct claiming *claiming, struct parcel *parcel, const char *path)
{
	if (map_get(&claiming->claims->owners, path) == parcel)
		return true;
	VEC_PUSH(claiming->arena, &parcel->hidden, path);
	return false;
}

/* Within a parcel, the last item for a path stands. */
static void drop_losers(struct claiming *claiming, struct parcel *parcel)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct map latest = {0};
	size_t kept = 0;

	VEC_EACH(file, &parcel->files)
		if (has_won(claiming, parcel, file->path))
			parcel->files.items[kept++] = *file;
	parcel->files.count = kept;
	kept = 0;
	VEC_EACH(item, &parcel->items)
		map_put(scratch, &latest, item->path, item);
	VEC_EACH(item, &parcel->items)
		if (map_get(&latest, item->path) == item && has_won(claiming, parcel, item->path))
			parcel->items.items[kept++] = *item;
	parcel->items.count = kept;
}

static int need_folder(struct claiming *claiming, const struct parcel *parcel, const char *path,
		       struct error *err)
{
	struct claims *claims = claiming->claims;
	const struct parcel *owner;

	if (!*path || map_get(&claims->folders, path))
		return 0;
	owner = map_get(&claims->owners, path);
	if (owner)
		return error_set(err, STATUS_PROBLEM, CAUSE_PATH_CONFLICT,
				 "'%s' is a folder in %s %s and a file in %s %s", path,
				 parcel->name, parcel->version, owner->name, owner->version);
	if (need_folder(claiming, parcel, parent_of(claiming->arena, path), err) < 0)
		return -1;
	map_put(claiming->arena, &claims->folders, path, path);
	VEC_PUSH(claiming->arena, &claims->folder_order, path);
	return 0;
}

static int need_folders(struct claiming *claiming, const struct parcel *parcel, struct error *err)
{
	VEC_EACH(file, &parcel->files)
		if (need_folder(claiming, parcel, parent_of(claiming->arena, file->path), err) < 0)
			return -1;
	VEC_EACH(item, &parcel->items)
		if (need_folder(claiming, parcel, parent_of(claiming->arena, item->path), err) < 0)
			return -1;
	VEC_EACH(folder, &parcel->empty_folders)
		if (need_folder(claiming, parcel, *folder, err) < 0)
			return -1;
	return 0;
}

static int winner_last(const void *a, const void *b)
{
	const struct parcel *left = *(struct parcel *const *)a, *right = *(struct parcel *const *)b;

	if (left->rank != right->rank)
		return left->rank < right->rank ? -1 : 1;
	return strcmp(left->name, right->name);
}

int parcels_claim(struct arena *arena, const struct parcels *parcels, struct claims *out,
		  struct error *err)
{
	struct claiming claiming = {.arena = arena, .claims = out};

	*out = (struct claims){0};
	VEC_SORT(parcels, winner_last);
	VEC_EACH(parcel, parcels)
		note_links(&claiming, *parcel);
	VEC_EACH(parcel, parcels) {
		if (resolve_paths(&claiming, *parcel, err) < 0)
			return -1;
		stake(&claiming, *parcel);
	}
	VEC_EACH(parcel, parcels) {
		drop_losers(&claiming, *parcel);
		if (need_folders(&claiming, *parcel, err) < 0)
			return -1;
	}
	return 0;
}
