#include "inspect/loader.h"

#include <sys/stat.h>

#include "base/file.h"
#include "formats/binary/elf.h"

enum {
	CACHE_LIMIT = 64 << 20
};

/* One library being looked for. */
struct search {
	struct loader *loader;
	const char *name;
	const struct library *asker;
	bool is_late;
};

const char *found_by_name(enum found_by found_by)
{
	static const char *const names[] = {
		[FOUND_BY_PATH] = "path",       [FOUND_BY_PRELOAD] = "LD_PRELOAD",
		[FOUND_BY_RPATH] = "RPATH",     [FOUND_BY_LIBRARY_PATH] = "LD_LIBRARY_PATH",
		[FOUND_BY_RUNPATH] = "RUNPATH", [FOUND_BY_CACHE] = "ld.so.cache",
		[FOUND_BY_DEFAULT] = "default",
	};

	return names[found_by];
}

const struct library *loader_find(const struct loader *loader, const char *name)
{
	return map_get(&loader->by_name, name);
}

static const struct library *program_of(const struct loader *loader)
{
	return loader->libraries.count ? loader->libraries.items[0] : NULL;
}

static void add_name(struct loader *loader, const char *name, const struct library *library)
{
	if (name && !loader_find(loader, name))
		map_put(loader->arena, &loader->by_name, name, library);
}

/* A file for another machine is passed over, and one file is loaded once, under any name. */
static const struct library *try_file(const struct search *search, const char *path,
				      enum found_by found_by)
{
	struct loader *loader = search->loader;
	const struct library *program = program_of(loader);
	struct library *library;
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;
	VEC_EACH(loaded, &loader->libraries) {
		if ((*loaded)->device == status.st_dev && (*loaded)->inode == status.st_ino) {
			add_name(loader, search->name, *loaded);
			return *loaded;
		}
	}
	library = NEW(loader->arena, struct library);
	*library = (struct library){.name = search->name,
				    .path = path,
				    .found_by = found_by,
				    .asker = search->asker,
				    .is_late = search->is_late,
				    .device = status.st_dev,
				    .inode = status.st_ino};
	if (elf_read(loader->arena, path, &library->elf, IGNORE_ERROR) < 0 ||
	    (program && !text_equal(library->elf.machine, program->elf.machine)))
		return NULL;
	if (!search->is_late)
		library->needed_for = search->asker ? search->asker->needed_for : library;
	add_name(loader, search->name, library);
	add_name(loader, library->elf.soname, library);
	VEC_PUSH(loader->arena, &loader->libraries, library);
	return library;
}

static const char *expand_origin(struct arena *arena, const char *text, const struct library *owner)
{
	const char *origin = path_parent(arena, owner->path);

	return text_replace(arena, text_replace(arena, text, "${ORIGIN}", "$ORIGIN"), "$ORIGIN",
			    origin);
}

/* `owner` is the file whose place $ORIGIN means. */
static const struct library *try_folders(const struct search *search, const struct strings *folders,
					 const struct library *owner, enum found_by found_by)
{
	struct arena *arena = search->loader->arena;

	VEC_EACH(folder, folders) {
		const char *path =
			path_join(arena, expand_origin(arena, *folder, owner), search->name);
		const struct library *library = try_file(search, path, found_by);

		if (library)
			return library;
	}
	return NULL;
}

static const struct library *try_rpath(const struct search *search, const struct library *owner)
{
	if (owner->elf.runpath.count)
		return NULL;
	return try_folders(search, &owner->elf.search_path, owner, FOUND_BY_RPATH);
}

/* An RPATH also serves whatever its file needs, however indirectly, but not across a dlopen(). */
static const struct library *try_rpaths(const struct search *search)
{
	if (search->asker->elf.runpath.count)
		return NULL;
	for (const struct library *owner = search->asker; owner;
	     owner = owner->is_late ? NULL : owner->asker) {
		const struct library *library = try_rpath(search, owner);

		if (library)
			return library;
	}
	return try_rpath(search, program_of(search->loader));
}

static const struct library *try_cache(const struct search *search)
{
	const struct loader *loader = search->loader;
	const struct strings paths = ld_cache_find(loader->arena, loader->cache, search->name);

	VEC_EACH(path, &paths) {
		const struct library *library = try_file(search, *path, FOUND_BY_CACHE);

		if (library)
			return library;
	}
	return NULL;
}

/*
 * Tries both Debian's and Fedora's folders, which is safe because a file for another machine is
 * passed over. Nix and Gentoo Prefix keep glibc elsewhere, and its folder is then the default.
 */
static const struct library *try_defaults(const struct search *search)
{
	const struct library *program = program_of(search->loader);
	const char *triplet =
		arena_printf(search->loader->arena, "%s-linux-gnu", program->elf.machine);
	const struct library *libc = loader_find(search->loader, "libc.so.6");
	const char *folders[] = {libc ? path_parent(search->loader->arena, libc->path) : "/lib",
				 path_join(search->loader->arena, "/lib", triplet),
				 path_join(search->loader->arena, "/usr/lib", triplet),
				 "/lib64",
				 "/usr/lib64",
				 "/lib",
				 "/usr/lib"};

	return try_folders(search, &(struct strings){.items = folders, .count = COUNT_OF(folders)},
			   program, FOUND_BY_DEFAULT);
}

static const struct library *find(const struct search *search)
{
	const struct loader *loader = search->loader;
	const struct library *asker = search->asker, *library = loader_find(loader, search->name);

	if (!library && strchr(search->name, '/'))
		return try_file(search,
				asker ? expand_origin(loader->arena, search->name, asker)
				      : search->name,
				FOUND_BY_PATH);
	if (library || !asker)
		return library;
	library = try_rpaths(search);
	if (!library)
		library = try_folders(search, &loader->library_path, program_of(loader),
				      FOUND_BY_LIBRARY_PATH);
	if (!library)
		library = try_folders(search, &asker->elf.runpath, asker, FOUND_BY_RUNPATH);
	if (!library)
		library = try_cache(search);
	return library ? library : try_defaults(search);
}

/* Breadth first, as the loader goes. */
static void load_dependencies(struct loader *loader)
{
	while (loader->resolved < loader->libraries.count) {
		const struct library *asker = loader->libraries.items[loader->resolved++];

		VEC_EACH(name, &asker->elf.needed)
			if (!find(&(struct search){
				    .loader = loader, .name = *name, .asker = asker}))
				VEC_PUSH(loader->arena, &loader->absent,
					 (struct absent_library){*name, asker});
	}
}

const struct library *loader_open(struct loader *loader, const struct library *caller,
				  const char *name)
{
	const struct library *library = find(&(struct search){loader, name, caller, caller});

	load_dependencies(loader);
	return library;
}

/* An empty element, as `LD_LIBRARY_PATH=$LD_LIBRARY_PATH:dir` leaves, is the working folder. */
static struct strings split_library_path(struct arena *arena, const char *text)
{
	struct strings folders = {0};
	struct slice rest, folder;

	if (!text || !*text)
		return folders;
	rest = slice_of(arena_printf(arena, "%s:", text_replace(arena, text, ";", ":")));
	while (slice_next(&rest, ':', &folder))
		VEC_PUSH(arena, &folders, folder.length ? slice_dup(arena, folder) : ".");
	return folders;
}

static void preload(struct loader *loader, const struct library *program, const char *text)
{
	const struct strings names = strings_split(loader->arena, text ? text : "", " :");

	VEC_EACH(name, &names) {
		const size_t before = loader->libraries.count;
		const struct library *library =
			find(&(struct search){.loader = loader, .name = *name, .asker = program});

		if (loader->libraries.count > before)
			((struct library *)library)->found_by = FOUND_BY_PRELOAD;
	}
}

struct loader *loader_start(struct arena *arena, const char *program)
{
	struct loader *loader = NEW(arena, struct loader);
	const struct library *first;

	loader->arena = arena;
	loader->library_path = split_library_path(arena, getenv("LD_LIBRARY_PATH"));
	loader->cache = file_read_or_empty(arena, "/etc/ld.so.cache", CACHE_LIMIT);
	/* The program's $ORIGIN is that of its real path, unlike a library's. */
	first = find(&(struct search){.loader = loader, .name = path_absolute(arena, program)});
	if (!first)
		return NULL;
	preload(loader, first, getenv("LD_PRELOAD"));
	load_dependencies(loader);
	return loader;
}
