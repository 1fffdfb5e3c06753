#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"

char *path_join(struct arena *arena, const char *folder, const char *name)
{
	return arena_printf(arena, "%s%s%s", folder, !*folder || text_ends(folder, "/") ? "" : "/",
			    name);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return ".";
	return slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

const char *path_folder(struct arena *arena, const char *path)
{
	return strchr(path, '/') ? path_parent(arena, path) : "";
}

const char *path_tidy(struct arena *arena, const char *path)
{
	const struct strings parts = strings_split(arena, path, "/");
	struct strings kept = {0};

	VEC_EACH(part, &parts) {
		if (text_equal(*part, "..") && kept.count &&
		    !text_equal(kept.items[kept.count - 1], ".."))
			kept.count--;
		else if (!text_equal(*part, "."))
			VEC_PUSH(arena, &kept, *part);
	}
	return arena_printf(arena, "%s%s", *path == '/' ? "/" : "",
			    strings_join(arena, &kept, "/"));
}

const char *path_absolute(struct arena *arena, const char *path)
{
	const char *name = path_name(path), *parent;
	char resolved[PATH_MAX];

	if (realpath(path, resolved))
		return slice_dup(arena, slice_of(resolved));
	if (text_equal(path, "."))
		return path;
	parent = path_absolute(arena, path_parent(arena, path));
	if (!*name || text_equal(name, "."))
		return parent;
	return text_equal(name, "..") ? path_parent(arena, parent) : path_join(arena, parent, name);
}

bool path_stays_inside(const char *path)
{
	struct slice rest = slice_of(path), part;

	if (!*path || *path == '/')
		return false;
	while (slice_next(&rest, '/', &part))
		if (slice_is(part, ".."))
			return false;
	return true;
}

bool path_is_within(const char *path, const char *folder)
{
	const size_t length = strlen(folder);

	return text_starts(path, folder) &&
	       (!path[length] || path[length] == '/' || text_ends(folder, "/"));
}

bool path_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

bool path_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Unsigned, so that an absurd date wraps. */
static int64_t nanoseconds_of(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

int64_t mtime_of(const struct stat *status)
{
	return nanoseconds_of(status->st_mtim);
}

int64_t ctime_of(const struct stat *status)
{
	return nanoseconds_of(status->st_ctim);
}

const char *path_beside(struct arena *arena, const char *file, const char *path)
{
	if (path[0] == '/' || !strchr(file, '/'))
		return path;
	return path_join(arena, path_parent(arena, file), path);
}

bool path_matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}
