#include "build/object_cache.h"

#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "store/usage.h"

#define HEADERS "*.@(cuh|h|hh|hpp|hxx|inl|inc)"

static bool add_file(struct buffer *identity, const char *name, const char *path)
{
	char sha256[SHA256_HEX_SIZE];

	if (sha256_of_file(path, sha256, IGNORE_ERROR) < 0)
		return false;
	buffer_printf(identity, "%zu %s file %s\n", strlen(name), name, sha256);
	return true;
}

static struct buffer identity_of_tools(struct arena *arena, const struct build_spec *spec,
				       const char *kind)
{
	struct buffer identity = {.arena = arena};

	buffer_printf(&identity, "%s %s %s %d\n", kind, spec->objects.tools, launcher_digest(),
		      spec->sandbox == SANDBOX_OFF);
	return identity;
}

static const char *cache_path(const struct build_spec *spec, struct buffer *identity)
{
	return arena_printf(identity->arena, "%s/cache/objects/%s", spec->objects.home,
			    sha256_of(identity->arena, buffer_slice(identity)));
}

/* Goes by everything that the build sees of its source, but for the .git that envd has made. */
static const char *cache_of_source(struct arena *arena, const struct build_spec *spec,
				   const struct workspace *space)
{
	const char *top = space->copy ? space->copy->top : space->source;
	struct buffer identity = identity_of_tools(arena, spec, "source");
	struct strings names;

	if (!path_is_within(top, space->root) || tree_list(arena, top, &names, IGNORE_ERROR) < 0)
		return NULL;
	buffer_printf(&identity, "%s\n", space->project + strlen(top));
	VEC_EACH(name, &names) {
		const char *path = path_join(arena, top, *name), *real = path_absolute(arena, path);

		if (text_starts(*name, ".git/") &&
		    (spec->git_folder || (space->copy && space->git_folders.count)))
			continue;
		if (!text_equal(real, path))
			buffer_printf(&identity, "%zu %s link %s\n", strlen(*name), *name,
				      real + (path_is_within(real, top) ? strlen(top) : 0));
		else if (!add_file(&identity, *name, path))
			return NULL;
	}
	return cache_path(spec, &identity);
}

/* The names of headers count, since a new one may hide one of the system's. */
static const char *cache_of_folder(struct arena *arena, const struct build_spec *spec)
{
	struct buffer identity = identity_of_tools(arena, spec, "folder");
	struct folder inputs;

	if (!spec->objects.folder ||
	    folder_scan(arena, spec->source, FOLDER_BUILD_INPUTS, &inputs, IGNORE_ERROR) < 0)
		return NULL;
	buffer_printf(&identity, "%s\n", path_absolute(arena, spec->objects.folder));
	VEC_EACH(entry, &inputs.entries)
		if (path_matches(HEADERS, entry->name))
			buffer_printf(&identity, "%zu %s\n", strlen(entry->name), entry->name);
		else if (!path_matches(COMPILED_FILES, entry->name) &&
			 !add_file(&identity, entry->name,
				   path_join(arena, inputs.root, entry->name)))
			return NULL;
	return cache_path(spec, &identity);
}

/* Only plain files are copied: through a link, a build could have envd read any file for it. */
static bool copy_files(struct arena *arena, const char *from, const char *to)
{
	struct strings names;
	struct stat status;

	if (lstat(from, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    tree_list(arena, from, &names, IGNORE_ERROR) < 0)
		return false;
	VEC_EACH(name, &names) {
		const char *file = path_join(arena, from, *name),
			   *copy = path_join(arena, to, *name);

		if (lstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
		    (folder_make(path_parent(arena, copy), IGNORE_ERROR) < 0 ||
		     copy_with_times(file, &status, 0666, copy, IGNORE_ERROR) < 0))
			return false;
	}
	return path_exists(to);
}

static int lock_cache(struct arena *arena, const char *home, const char *path)
{
	usage_hold(home, path);
	return file_lock(arena_printf(arena, "%s.lock", path), true, IGNORE_ERROR);
}

static bool take(struct arena *arena, const struct object_cache *cache, const char *path)
{
	if (!path || !path_exists(path))
		return false;
	AUTO_CLOSE int held = lock_cache(arena, cache->home, path);

	if (held >= 0 && copy_files(arena, path, cache->copy))
		return true;
	tree_remove(cache->copy);
	return false;
}

static void replace(struct arena *arena, const struct object_cache *cache, const char *path)
{
	if (!path || !path_exists(cache->copy))
		return;
	const char *aside = arena_printf(arena, "%s.%s.tmp", path, random_hex(arena));
	AUTO_CLOSE int held = lock_cache(arena, cache->home, path);

	if (held < 0 || !copy_files(arena, cache->copy, aside) || tree_remove(path) < 0 ||
	    rename(aside, path) < 0)
		tree_remove(aside);
}

bool object_cache_has_folder(struct arena *arena, const struct build_spec *spec)
{
	const char *path = spec->objects.tools ? cache_of_folder(arena, spec) : NULL;

	return path && path_exists(path);
}

struct object_cache object_cache_open(struct arena *arena, const struct build_spec *spec,
				      const struct workspace *space)
{
	struct object_cache cache = {.home = spec->objects.home,
				     .copy = path_join(arena, space->root, "objects")};

	if (!spec->objects.ccache)
		return cache;
	cache.of_folder = cache_of_folder(arena, spec);
	if (take(arena, &cache, cache.of_folder))
		return cache;
	cache.of_source = cache_of_source(arena, spec, space);
	take(arena, &cache, cache.of_source);
	return cache;
}

/* launcher/compile.py has a folder for each object, and renames the command if it runs it. */
void object_cache_report(struct arena *arena, const struct build_spec *spec,
			 const struct workspace *space)
{
	const size_t reused = folder_find(arena, space->root, "compiles/*/command").count;
	const size_t compiled = folder_find(arena, space->root, "compiles/*/compiled").count;

	if (reused)
		report_note(spec->reporter, "%s: compiled %zu of %zu files, and reused the rest",
			    spec->name, compiled, compiled + reused);
}

void object_cache_keep(struct arena *arena, const struct object_cache *cache)
{
	replace(arena, cache, cache->of_source);
	replace(arena, cache, cache->of_folder);
}
