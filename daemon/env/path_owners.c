/* Decides whose file each path holds, before anything is written. */
#include "base/file.h"
#include "base/hash.h"
#include "env/fileset.h"

enum {
	MAX_LINKS_FOLLOWED = 40
};

/* The paths that two packages fill with different bytes. */
struct overlap {
	const struct fileset *loser, *winner;
	const char *path; /* the first of them */
	size_t count;
};

struct assigning {
	struct arena *arena;
	const char *prefix;
	struct path_owners *owners;
	struct map links; /* path to target */
	struct VEC(struct overlap) overlaps;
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

/* Where the bytes lie that a fileset has for the path; NULL for a link, or a text that envd writes.
 */
static const char *content_of(const struct assigning *assigning, const struct fileset *fileset,
			      const char *path)
{
	VEC_EACH(item, &fileset->items)
		if (text_equal(item->path, path))
			return item->kind == ITEM_STORED
				       ? path_join(assigning->arena, fileset->entry->tree,
						   item->source->path)
				       : NULL;
	return path_join(assigning->arena, assigning->prefix, path);
}

static bool differ(const char *a, const char *b)
{
	char first[SHA256_HEX_SIZE], second[SHA256_HEX_SIZE];
	struct stat one, other;

	if (!a || !b || lstat(a, &one) < 0 || lstat(b, &other) < 0 || !S_ISREG(one.st_mode) ||
	    !S_ISREG(other.st_mode))
		return false;
	return one.st_size != other.st_size ||
	       (sha256_of_file(a, first, IGNORE_ERROR) == 0 &&
		sha256_of_file(b, second, IGNORE_ERROR) == 0 && !text_equal(first, second));
}

static void claim_path(struct assigning *assigning, const struct fileset *fileset, const char *path)
{
	const struct fileset *loser = map_get(&assigning->owners->files, path);

	map_put(assigning->arena, &assigning->owners->files, path, fileset);
	if (!loser || loser == fileset || fileset->rank == RANK_VENV ||
	    !differ(content_of(assigning, loser, path), content_of(assigning, fileset, path)))
		return;
	VEC_EACH(each, &assigning->overlaps) {
		if (each->loser == loser && each->winner == fileset) {
			each->count++;
			return;
		}
	}
	VEC_PUSH(assigning->arena, &assigning->overlaps, (struct overlap){loser, fileset, path, 1});
}

static void claim_paths(struct assigning *assigning, const struct fileset *fileset)
{
	VEC_EACH(file, &fileset->files)
		claim_path(assigning, fileset, file->path);
	VEC_EACH(item, &fileset->items)
		claim_path(assigning, fileset, item->path);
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

int filesets_assign_paths(const struct target *target, const struct filesets *filesets,
			  struct path_owners *out, struct error *err)
{
	struct arena *arena = target->arena;
	struct assigning assigning = {.arena = arena, .prefix = target->prefix, .owners = out};

	*out = (struct path_owners){0};
	VEC_SORT(filesets, winner_last);
	VEC_EACH(fileset, filesets)
		note_links(&assigning, *fileset);
	VEC_EACH(fileset, filesets) {
		if (resolve_paths(&assigning, *fileset, err) < 0)
			return -1;
		claim_paths(&assigning, *fileset);
	}
	VEC_EACH(each, &assigning.overlaps)
		report_warning(target->reporter, "files-overlap",
			       "%s %s and %s %s both have '%s'%s, with different contents; %s's %s "
			       "installed",
			       each->loser->name, each->loser->version, each->winner->name,
			       each->winner->version, each->path,
			       each->count > 1
				       ? arena_printf(arena, " and %zu more", each->count - 1)
				       : "",
			       each->winner->name, each->count > 1 ? "are" : "is");
	VEC_EACH(fileset, filesets) {
		drop_losers(&assigning, *fileset);
		if (need_folders(&assigning, *fileset, err) < 0)
			return -1;
	}
	return 0;
}
