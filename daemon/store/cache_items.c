#include "store/cache_items.h"

#include <time.h>

#include "base/file.h"
#include "store/compiled.h"
#include "store/integrity.h"
#include "store/layout.h"
#include "store/manifest.h"
#include "store/ownership.h"
#include "store/usage.h"

enum {
	/* Longer than any build, for a machine whose clock is wrong too. */
	LEFTOVER_SECONDS = 7 * 24 * 60 * 60
};

static const struct area {
	enum cache_item_kind kind;
	const char *folder, *names;
	bool (*is_own)(const char *path);
} areas[] = {
	{CACHE_ITEM_ARCHIVE, "store/v1", HEX_64, is_own_entry},
	{CACHE_ITEM_BUILD, "builds", HEX_64, is_own_build},
	{CACHE_ITEM_GIT, "cache/git", HEX_64, is_own_repository},
	{CACHE_ITEM_GIT, "cache/trees", GIT_TREE_PREFIX HEX_40, path_is_folder},
	{CACHE_ITEM_INDEX, "cache/channels", HEX_16 ".db", is_own_channel_index},
	{CACHE_ITEM_INDEX, "cache/pages", HEX_64, is_own_page},
	{CACHE_ITEM_IMAGE, "cache/images", IMAGE_BLOB_PREFIX HEX_64, path_exists},
	{CACHE_ITEM_OBJECTS, "cache/objects", HEX_64, is_own_repository},
	{CACHE_ITEM_TOOLS, "cache/tools", HEX_64, is_own_repository},
};

/* A kept prefix links its libraries from the store, where they are counted while they are there. */
static int64_t size_by_walking(struct arena *arena, const char *root, bool skips_linked)
{
	struct strings names = {0};
	struct stat status;
	int64_t size = 0;

	tree_list(arena, root, &names, IGNORE_ERROR);
	VEC_EACH(name, &names)
		if (lstat(path_join(arena, root, *name), &status) == 0 &&
		    (!skips_linked || status.st_nlink == 1))
			size += status.st_size;
	return size;
}

static int64_t size_of_folder(const struct cache_item *cache_item)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct store_entry entry;
	int64_t size = 0;

	if (cache_item->kind == CACHE_ITEM_TOOLS)
		return size_by_walking(scratch, cache_item->path, true);
	if (cache_item->kind != CACHE_ITEM_ARCHIVE ||
	    manifest_read(scratch, path_join(scratch, cache_item->path, "manifest"), &entry,
			  IGNORE_ERROR) < 0)
		return size_by_walking(scratch, cache_item->path, false);
	VEC_EACH(file, &entry.files)
		size += file->size;
	return size + size_by_walking(scratch,
				      path_join(scratch, cache_item->path, COMPILED_FOLDER), false);
}

static void add_item(struct arena *arena, const struct area *area, const char *path,
		     struct cache_items *out)
{
	struct cache_item cache_item = {.kind = area->kind, .path = path, .id = path_name(path)};
	struct stat status;

	if (!path_matches(area->names, cache_item.id) || !area->is_own(path) ||
	    lstat(path, &status) < 0)
		return;
	cache_item.used = mtime_of(&status);
	cache_item.size = S_ISDIR(status.st_mode) ? size_of_folder(&cache_item) : status.st_size;
	VEC_PUSH(arena, out, cache_item);
}

static int longest_unused_first(const void *left, const void *right)
{
	const struct cache_item *a = left, *b = right;

	return a->used == b->used ? strcmp(a->path, b->path) : a->used < b->used ? -1 : 1;
}

int cache_items_list(struct arena *arena, const char *home, struct cache_items *out,
		     struct error *err)
{
	*out = (struct cache_items){0};
	for (const struct area *area = areas; area < areas + COUNT_OF(areas); area++) {
		const char *folder = path_join(arena, home, area->folder);
		struct strings names;

		if (folder_list(arena, folder, &names, err) < 0)
			return -1;
		VEC_EACH(name, &names)
			add_item(arena, area, path_join(arena, folder, *name), out);
	}
	VEC_SORT(out, longest_unused_first);
	return 0;
}

static void remove_leftovers(struct arena *arena, const char *folder, const char *pattern)
{
	const struct strings paths = folder_find(arena, folder, pattern);
	struct stat status;

	VEC_EACH(path, &paths)
		if (lstat(*path, &status) == 0 && time(NULL) - status.st_mtime > LEFTOVER_SECONDS)
			tree_remove(*path);
}

void cache_items_sweep(const struct store *store)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	store_sweep(store);
	remove_leftovers(scratch, path_join(scratch, store->home, "tmp"), SCRATCH_NAMES);
	for (size_t i = 0; i < COUNT_OF(areas); i++)
		remove_leftovers(scratch, path_join(scratch, store->home, areas[i].folder),
				 arena_printf(scratch, "%s" ASIDE_SUFFIX, areas[i].names));
}

int cache_item_evict(const char *home, const struct cache_item *cache_item, struct error *err)
{
	if (cache_item->kind == CACHE_ITEM_ARCHIVE &&
	    repacked_note_leaving(cache_item->path, err) < 0)
		return -1;
	return usage_evict(home, cache_item->path, err);
}

/* A file that is missing, added, or of another size, time or mode. */
static const char *find_listed_change(struct arena *arena, const struct store_entry *entry)
{
	struct strings present;

	if (tree_list(arena, entry->tree, &present, IGNORE_ERROR) < 0)
		return "tree";
	VEC_EACH(file, &entry->files)
		if (!manifest_matches(file, path_join(arena, entry->tree, file->path)))
			return file->path;
	VEC_EACH(name, &present)
		if (!store_entry_find(entry, *name))
			return *name;
	return NULL;
}

int cache_item_find_change(struct arena *arena, const struct cache_item *archive, const char **out,
			   struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct store_entry entry = {.tree = path_join(scratch, archive->path, "tree")};
	const struct store_file *changed;

	compiled_drop_damaged(archive->path);
	*out = "manifest";
	if (manifest_read(scratch, path_join(scratch, archive->path, "manifest"), &entry,
			  IGNORE_ERROR) < 0)
		return 0;
	*out = arena_strdup(arena, find_listed_change(scratch, &entry));
	if (*out)
		return 0;
	if (integrity_find_change(&entry, &changed, err) < 0)
		return -1;
	*out = changed ? arena_strdup(arena, changed->path) : NULL;
	return 0;
}
