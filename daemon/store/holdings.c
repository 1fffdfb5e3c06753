#include "store/holdings.h"

#include <limits.h>
#include <time.h>

#include "base/file.h"
#include "store/layout.h"
#include "store/manifest.h"
#include "store/stated.h"

enum {
	/* Longer than any build, for a machine whose clock is wrong too. */
	LEFTOVER_SECONDS = 7 * 24 * 60 * 60
};

static const struct area {
	enum holding_kind kind;
	const char *folder, *suffix; /* each holding's name is hex digits and the suffix */
} areas[] = {
	{HOLDING_ARCHIVE, "store/v1", ""},        {HOLDING_BUILD, "builds", ""},
	{HOLDING_GIT, "cache/git", ""},           {HOLDING_GIT, "cache/trees", ""},
	{HOLDING_INDEX, "cache/channels", ".db"}, {HOLDING_INDEX, "cache/pages", ""},
};

static int64_t size_by_walking(struct arena *arena, const char *root)
{
	struct strings names = {0};
	struct error ignored;
	struct stat status;
	int64_t size = 0;

	tree_list(arena, root, &names, &ignored);
	VEC_EACH(name, &names)
		if (lstat(path_join(arena, root, *name), &status) == 0)
			size += status.st_size;
	return size;
}

static int64_t size_of_folder(const struct holding *holding)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct store_entry entry;
	struct error ignored;
	int64_t size = 0;

	if (holding->kind != HOLDING_ARCHIVE ||
	    manifest_read(scratch, path_join(scratch, holding->path, "manifest"), &entry,
			  &ignored) < 0)
		return size_by_walking(scratch, holding->path);
	VEC_EACH(file, &entry.files)
		size += file->size;
	return size;
}

static void add_holding(struct arena *arena, const struct area *area, const char *path,
			struct holdings *out)
{
	struct holding holding = {.kind = area->kind, .path = path, .id = path_name(path)};
	struct store_file described;
	struct stat status;

	if (!text_equal(holding.id + strspn(holding.id, "0123456789abcdef"), area->suffix) ||
	    lstat(path, &status) < 0)
		return;
	manifest_describe(&described, &status);
	holding.used = described.mtime;
	holding.size = S_ISDIR(status.st_mode) ? size_of_folder(&holding) : status.st_size;
	VEC_PUSH(arena, out, holding);
}

static int longest_unused_first(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	return a->used == b->used ? strcmp(a->path, b->path) : a->used < b->used ? -1 : 1;
}

int holdings_list(struct arena *arena, const char *home, struct holdings *out, struct error *err)
{
	*out = (struct holdings){0};
	for (const struct area *area = areas; area < areas + COUNT_OF(areas); area++) {
		const char *folder = path_join(arena, home, area->folder);
		struct strings names;

		if (folder_list(arena, folder, &names, err) < 0)
			return -1;
		VEC_EACH(name, &names)
			add_holding(arena, area, path_join(arena, folder, *name), out);
	}
	VEC_SORT(out, longest_unused_first);
	return 0;
}

static void remove_leftovers(struct arena *arena, const char *folder, const char *suffix)
{
	const struct strings names = folder_names(arena, folder);
	struct stat status;

	VEC_EACH(name, &names) {
		const char *path = path_join(arena, folder, *name);

		if (text_ends(path, suffix) && lstat(path, &status) == 0 &&
		    time(NULL) - status.st_mtime > LEFTOVER_SECONDS)
			tree_remove(path);
	}
}

void holdings_sweep(const struct store *store)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	store_sweep(store);
	remove_leftovers(scratch, path_join(scratch, store->home, "tmp"), "");
	for (size_t i = 0; i < COUNT_OF(areas); i++)
		remove_leftovers(scratch, path_join(scratch, store->home, areas[i].folder), ".tmp");
}

static bool is_as_unpacked(const struct holding *archive, const struct store_file *file,
			   const char *path)
{
	char sha256[SHA256_HEX_SIZE];
	struct error unreadable;

	return manifest_matches(file, path) &&
	       (!file->sha256 ||
		(sha256_of_file(path, sha256, &unreadable) == 0 &&
		 (text_equal(sha256, file->sha256) || stated_is_unchanged(archive->path, file))));
}

const char *holding_find_change(struct arena *arena, const struct holding *archive)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *tree = path_join(scratch, archive->path, "tree");
	struct store_entry entry;
	struct strings present;
	struct error damaged;

	if (manifest_read(scratch, path_join(scratch, archive->path, "manifest"), &entry,
			  &damaged) < 0 ||
	    tree_list(scratch, tree, &present, &damaged) < 0)
		return "manifest";
	VEC_EACH(file, &entry.files)
		if (!is_as_unpacked(archive, file, path_join(scratch, tree, file->path)))
			return arena_strdup(arena, file->path);
	VEC_EACH(name, &present)
		if (!store_entry_find(&entry, *name))
			return arena_strdup(arena, *name);
	return NULL;
}

const char *holding_signer(struct arena *arena, const struct holding *archive)
{
	struct error absent;
	struct slice key;

	return file_read(arena, path_join(arena, archive->path, "signer"), NAME_MAX, &key,
			 &absent) < 0
		       ? NULL
		       : key.data;
}
