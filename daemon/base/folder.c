#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"

int folder_make(const char *path, struct error *err)
{
	int result = mkdir(path, 0777);

	if (result < 0 && errno == ENOENT && strchr(path, '/')) {
		AUTO_ARENA struct arena *scratch = arena_new();

		if (folder_make(path_parent(scratch, path), err) < 0)
			return -1;
		result = mkdir(path, 0777);
	}
	if (result < 0) {
		const int number = errno;

		if (path_is_folder(path))
			return 0;
		errno = number;
		return error_errno(err, "cannot create the folder '%s'", path);
	}
	return 0;
}

static void remove_deferred(void *path)
{
	tree_remove(path);
}

int folder_make_temporary(struct arena *arena, const char *stem, const char **out,
			  struct error *err)
{
	char *path = arena_printf(arena, "%s%s", stem, random_hex(arena));

	if (folder_make(path, err) < 0)
		return -1;
	arena_defer(arena, remove_deferred, path);
	*out = path;
	return 0;
}

static const struct dirent *next_entry(DIR *folder)
{
	const struct dirent *entry;

	do
		entry = readdir(folder);
	while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}

bool folder_entry_is_folder(DIR *folder, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

/* With a list for the `folders` it enters them. Without one, they go to *out like files. */
static int collect(struct arena *arena, const char *root, const char *below,
		   struct strings *folders, struct strings *out, struct error *err)
{
	const char *path = *below ? path_join(arena, root, below) : root;
	DIR *folder = opendir(path);
	int result = 0;

	if (!folder)
		return errno == ENOENT ? 0 : error_errno(err, "cannot list '%s'", path);
	for (const struct dirent *entry; result == 0 && (entry = next_entry(folder));) {
		const char *name = path_join(arena, below, entry->d_name);

		if (folders && folder_entry_is_folder(folder, entry))
			result = collect(arena, root, name, folders, out, err);
		else
			VEC_PUSH(arena, out, name);
	}
	closedir(folder);
	if (folders)
		VEC_PUSH(arena, folders, below);
	return result;
}

static int collect_sorted(struct arena *arena, const char *root, bool descend, struct strings *out,
			  struct error *err)
{
	*out = (struct strings){0};
	if (collect(arena, root, "", descend ? &(struct strings){0} : NULL, out, err) < 0)
		return -1;
	strings_sort(out);
	return 0;
}

int folder_list(struct arena *arena, const char *path, struct strings *out, struct error *err)
{
	return collect_sorted(arena, path, false, out, err);
}

int tree_list(struct arena *arena, const char *root, struct strings *out, struct error *err)
{
	return collect_sorted(arena, root, true, out, err);
}

int tree_list_all(struct arena *arena, const char *root, struct strings *out, struct error *err)
{
	return collect(arena, root, "", out, out, err);
}

static int remove_at(int parent, const char *name)
{
	DIR *folder;
	int fd;

	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR && errno != EPERM)
		return -1;
	/* Archives and builds leave folders that their owner cannot write to. */
	fchmodat(parent, name, S_IRWXU, 0);
	fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -1;
	folder = fdopendir(fd);
	if (!folder) {
		close(fd);
		return -1;
	}
	for (const struct dirent *entry; (entry = next_entry(folder));)
		remove_at(fd, entry->d_name);
	closedir(folder);
	return unlinkat(parent, name, AT_REMOVEDIR);
}

int tree_remove(const char *path)
{
	return remove_at(AT_FDCWD, path);
}

struct strings folder_names(struct arena *arena, const char *path)
{
	struct strings names;

	return folder_list(arena, path, &names, IGNORE_ERROR) < 0 ? (struct strings){0} : names;
}

struct strings folder_find(struct arena *arena, const char *folder, const char *pattern)
{
	const char *slash = strchr(pattern, '/');
	const char *part = arena_strndup(arena, pattern, strcspn(pattern, "/"));
	const struct strings names = folder_names(arena, folder);
	struct strings paths = {0};

	VEC_EACH(name, &names) {
		if (!path_matches(part, *name))
			continue;
		const char *path = path_join(arena, folder, *name);
		const struct strings found =
			slash ? folder_find(arena, path, slash + 1) : (struct strings){&path, 1, 1};

		strings_extend(arena, &paths, &found);
	}
	return paths;
}
