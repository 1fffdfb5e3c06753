#include "sources/folder.h"

#include <limits.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "sources/git/git_work.h"

enum {
	BIG_FILE = 32 << 20,
	HASH_CACHE_LIMIT = 1 << 30,
	/* A file that changed this lately may change again within the same timestamp. */
	RECENT_SECONDS = 2,
};

struct scan {
	struct arena *arena;
	enum folder_part part;
	struct folder *folder;
};

bool folder_is_environment(struct arena *arena, const char *folder)
{
	return path_exists(path_join(arena, folder, "pyvenv.cfg")) ||
	       path_exists(path_join(arena, folder, "conda-meta"));
}

bool folder_is_package(struct arena *arena, const char *folder)
{
	return path_exists(path_join(arena, folder, "__init__.py"));
}

/* What changes when a project is built or installed must not count as a change to its source. */
static bool is_by_product(struct arena *arena, const char *path, const struct folder_entry *entry)
{
	if (path_matches("@(.git|.eggs|__pycache__|*.egg-info|.*_cache|envd.lock|.*.envd*)",
			 path_name(path)))
		return true;
	return S_ISDIR(entry->status.st_mode) &&
	       (path_matches("@(build|dist)", entry->name) || folder_is_environment(arena, path) ||
		path_exists(path_join(arena, path, "matrix.db")));
}

static bool is_build_input(struct arena *arena, const char *path)
{
	const char *name = path_name(path);

	/* Cython writes these beside their source, during the build. */
	if (path_matches("*.@(c|cpp)", name))
		return !path_exists(
			arena_printf(arena, "%.*s.pyx", (int)(strrchr(path, '.') - path), path));
	return path_matches("*.@(cc|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|pyx|pxd|pxi|f|f90|rs|cmake)",
			    name) ||
	       path_matches("*.@(tcc|ipp|tpp|cuinl|def|i|s|S|asm|ptx|F|F90)", name) ||
	       path_matches("*.@(c|cc|cpp|cu|cuh|h|hpp|pyx|pxd|pxi).@(in|tp|j2|jinja)", name) ||
	       path_matches(
		       "@(setup.py|setup.cfg|pyproject.toml|CMakeLists.txt|meson.build|Makefile|"
		       "Cargo.toml|VERSION|version.txt|*requirements*.@(txt|in))",
		       name) ||
	       path_matches("*/requirements/*.txt", path);
}

/*
 * A generated module, such as version.py, is source even though git ignores it, since the package
 * does not import without it.
 */
static bool is_generated_module(struct arena *arena, const char *path, mode_t mode)
{
	const char *name = path_name(path);

	if (S_ISDIR(mode) ? !folder_is_package(arena, path) : !path_matches("*.py?(i)", name))
		return false;
	return folder_is_package(arena, path_parent(arena, path)) ||
	       path_matches("@(*(_)version*(_)|*_pb2?(_grpc)).py", name);
}

static bool is_wanted(const struct scan *scan, const struct git_work *git, const char *path,
		      mode_t mode)
{
	if (scan->part == FOLDER_MODULES && !S_ISDIR(mode))
		return S_ISREG(mode) && path_matches("*.@(py|so*(.+([0-9])))", path_name(path));
	if (!S_ISDIR(mode) &&
	    (!(S_ISREG(mode) || S_ISLNK(mode)) ||
	     (scan->part == FOLDER_BUILD_INPUTS && !is_build_input(scan->arena, path))))
		return false;
	return !git_work_ignores(git, path) || is_generated_module(scan->arena, path, mode);
}

/*
 * A build's results must not count as its inputs, and a change to the prose of a package's
 * description is not worth a build. Sources to compile count whether they are named or not. What
 * git ignores does count, since it may hold local settings.
 */
static bool is_usable_by_scripts(struct arena *arena, const struct git_work *git, const char *path,
				 mode_t mode)
{
	const char *name = path_name(path);

	if (!(S_ISREG(mode) || S_ISLNK(mode)) ||
	    path_matches(
		    "@(README*|LICEN[CS]E*|CHANGE*|*.@(md|rst|log|c|cc|cpp|cxx|cu|so*(.+([0-9]))))",
		    name))
		return false;
	if (path_matches("@(*version*|*.[ao])", name) && git_work_ignores(git, path))
		return false;
	return !text_ends(name, ".py") || !path_exists(arena_printf(arena, "%s.in", path));
}

static int scan_below(const struct scan *scan, const struct git_work *git, const char *below,
		      struct error *err)
{
	struct arena *arena = scan->arena;
	const char *here = path_join(arena, scan->folder->root, below);
	struct strings names;

	if (cancel_check(err) < 0 || folder_list(arena, here, &names, err) < 0)
		return -1;
	if (*below && strings_contain(&names, ".git"))
		git = git_work_find(arena, here);
	VEC_EACH(name, &names) {
		struct folder_entry entry = {.name = path_join(arena, below, *name)};
		const char *path = path_join(arena, scan->folder->root, entry.name);

		if (lstat(path, &entry.status) < 0 || is_by_product(arena, path, &entry))
			continue;
		if (scan->part == FOLDER_BUILD_INPUTS &&
		    is_usable_by_scripts(arena, git, path, entry.status.st_mode))
			VEC_PUSH(arena, &scan->folder->usable, entry);
		if (!is_wanted(scan, git, path, entry.status.st_mode))
			continue;
		if (scan->part == FOLDER_SOURCE || !S_ISDIR(entry.status.st_mode))
			VEC_PUSH(arena, &scan->folder->entries, entry);
		if (S_ISDIR(entry.status.st_mode) && scan_below(scan, git, entry.name, err) < 0)
			return -1;
	}
	return 0;
}

int folder_scan(struct arena *arena, const char *root, enum folder_part part, struct folder *out,
		struct error *err)
{
	*out = (struct folder){.root = path_absolute(arena, root)};
	if (scan_below(&(struct scan){arena, part, out}, git_work_find(arena, out->root), "", err) <
	    0)
		return -1;
	if (part == FOLDER_BUILD_INPUTS)
		folder_add_script_inputs(arena, out, "", &out->entries);
	return 0;
}

int folder_list_source(struct arena *arena, const char *root, struct strings *out,
		       struct error *err)
{
	struct folder folder;

	if (folder_scan(arena, root, FOLDER_SOURCE, &folder, err) < 0)
		return -1;
	VEC_EACH(entry, &folder.entries)
		if (!S_ISDIR(entry->status.st_mode))
			VEC_PUSH(arena, out, entry->name);
	return 0;
}

/*
 * The hashes of a folder's files, stored as lines of "SHA256 STAMP". A stamp holds the file's
 * ctime, which nobody can set, so it changes with any write.
 */
struct hash_cache {
	struct map known;
	struct buffer next;
	time_t stable_before;
	bool has_news;
};

static void read_hash_cache(struct arena *arena, const char *path, struct hash_cache *cache)
{
	struct slice text = file_read_or_empty(arena, path, HASH_CACHE_LIMIT), line;

	while (slice_next(&text, '\n', &line))
		if (line.length > SHA256_HEX_SIZE)
			map_put(arena, &cache->known, slice_dup(arena, line) + SHA256_HEX_SIZE,
				arena_strndup(arena, line.data, SHA256_HEX_SIZE - 1));
}

static int hash_file(struct arena *arena, struct hash_cache *cache, const char *path,
		     const struct stat *status, char hex[SHA256_HEX_SIZE], struct error *err)
{
	const char *stamp = arena_printf(arena, "%ju %jd %jd.%ld %jd.%ld",
					 (uintmax_t)status->st_ino, (intmax_t)status->st_size,
					 (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
					 (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
	const char *known = map_get(&cache->known, stamp);

	if (known)
		memcpy(hex, known, SHA256_HEX_SIZE);
	else if (cancel_check(err) < 0 || sha256_of_file(path, hex, err) < 0)
		return -1;
	if (status->st_ctime < cache->stable_before) {
		buffer_printf(&cache->next, "%s %s\n", hex, stamp);
		cache->has_news |= !known;
	}
	return 0;
}

static int read_link(const char *path, char target[PATH_MAX], struct error *err)
{
	const ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length < 0)
		return error_errno(err, "cannot read the link '%s'", path);
	target[length] = '\0';
	return 0;
}

int folder_hash(struct arena *arena, const char *home, const struct folder *folder,
		const char **out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *cache_file = arena_printf(scratch, "%s/cache/folders/%s", home,
					      sha256_of(scratch, slice_of(folder->root)));
	struct hash_cache cache = {.next.arena = scratch,
				   .stable_before = time(NULL) - RECENT_SECONDS};
	struct buffer list = {.arena = scratch};

	read_hash_cache(scratch, cache_file, &cache);
	VEC_EACH(entry, &folder->entries) {
		const char *path = path_join(scratch, folder->root, entry->name);
		char content[PATH_MAX];

		if (S_ISDIR(entry->status.st_mode))
			continue;
		if (S_ISLNK(entry->status.st_mode)
			    ? read_link(path, content, err) < 0
			    : hash_file(scratch, &cache, path, &entry->status, content, err) < 0)
			return -1;
		buffer_add(&list, entry->name, strlen(entry->name) + 1);
		buffer_add(&list, content, strlen(content) + 1);
	}
	if (cache.has_news)
		file_publish(cache_file, buffer_slice(&cache.next), IGNORE_ERROR);
	*out = sha256_of(arena, buffer_slice(&list));
	return 0;
}

static int copy_entry(const struct stat *status, const char *from, const char *to,
		      struct error *err)
{
	char target[PATH_MAX];

	if (S_ISDIR(status->st_mode))
		return folder_make(to, err);
	if (S_ISREG(status->st_mode) && status->st_size < BIG_FILE)
		return file_copy(from, to, status->st_mode & 0777, err);
	if (S_ISLNK(status->st_mode) && read_link(from, target, err) < 0)
		return -1;
	if (symlink(S_ISLNK(status->st_mode) ? target : from, to) < 0)
		return error_errno(err, "cannot create the link '%s'", to);
	return 0;
}

int folder_copy(const struct folder *folder, const char *to, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (folder_make(to, err) < 0)
		return -1;
	VEC_EACH(entry, &folder->entries) {
		const char *place = path_join(scratch, to, entry->name);
		const char *parent = path_parent(scratch, place);

		/* Only a FOLDER_SOURCE scan lists folders, so the parent may be missing. */
		if (cancel_check(err) < 0 ||
		    (!path_exists(parent) && folder_make(parent, err) < 0) ||
		    copy_entry(&entry->status, path_join(scratch, folder->root, entry->name), place,
			       err) < 0)
			return -1;
	}
	return 0;
}
