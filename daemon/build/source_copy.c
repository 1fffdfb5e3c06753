/* A private copy of a source tree, for a build to write in. */
#include "build/workspace.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "sources/folder.h"

static bool is_left_out(struct arena *arena, const struct copy_roots *roots, const char *folder)
{
	return text_equal(folder, roots->to) ||
	       path_matches("*/build/@(lib|temp|bdist).linux-*", folder) ||
	       folder_is_environment(arena, folder);
}

int copy_as_link(struct arena *arena, const struct copy_roots *roots, const char *from,
		 const char *to, struct error *err)
{
	const char *target = path_absolute(arena, from);

	if (access(from, F_OK) < 0)
		return 0;
	if (!text_equal(target, from) && path_is_within(target, roots->from))
		target = arena_printf(arena, "%s%s", roots->to, target + strlen(roots->from));
	return symlink(target, to) < 0 ? error_errno(err, "cannot create '%s'", to) : 0;
}

int copy_with_times(const char *from, const struct stat *status, mode_t mode, const char *to,
		    struct error *err)
{
	const struct timespec times[] = {status->st_atim, status->st_mtim};

	if (file_copy(from, to, mode, err) < 0)
		return -1;
	return utimensat(AT_FDCWD, to, times, 0) < 0 ? error_errno(err, "cannot date '%s'", to) : 0;
}

static int copy_folder(const struct copy_roots *roots, const char *from, const char *to,
		       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings names;

	if (folder_list(scratch, from, &names, err) < 0 || folder_make(to, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *source = path_join(scratch, from, *name);
		const char *target = path_join(scratch, to, *name);
		struct stat status;
		int result = 0;

		if (lstat(source, &status) < 0)
			return error_errno(err, "cannot read '%s'", source);
		if (S_ISREG(status.st_mode))
			result = copy_with_times(source, &status,
						 status.st_mode & S_IXUSR ? 0777 : 0666, target,
						 err);
		else if (S_ISLNK(status.st_mode))
			result = copy_as_link(scratch, roots, source, target, err);
		else if (S_ISDIR(status.st_mode) && !is_left_out(scratch, roots, source))
			result = copy_folder(roots, source, target, err);
		if (result < 0 || cancel_check(err) < 0)
			return -1;
	}
	return 0;
}

int source_copy(const char *from, const char *to, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct copy_roots roots = {path_absolute(scratch, from), path_absolute(scratch, to)};

	if (!path_is_folder(from))
		return error_input(err, "'%s' is not a folder", from);
	return copy_folder(&roots, roots.from, roots.to, err);
}
