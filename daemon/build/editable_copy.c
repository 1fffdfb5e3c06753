#include "build/editable.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "build/workspace.h"
#include "sources/folder.h"
#include "sources/git/git_work.h"

#define SOURCE_FILES "*.@(py|pyx|pxd|c|cc|cpp|cxx|cu|cuh|h|hh|hpp|f|f90|rs|cmake)"

enum {
	BIG_FILE = 32 << 20,
	BIG_FOLDER_FILES = 2000,
	BIG_FOLDER_BYTES = 256 << 20,
};

bool editable_copy_skips(struct arena *arena, const char *real)
{
	/* CMake's records hold the paths of one build, and fail any other. */
	return path_matches("@(.git|__pycache__|.*_cache|envd.lock|CMakeCache.txt|CMakeFiles)",
			    path_name(real)) ||
	       path_matches("*/build/@(lib|temp|bdist).linux-*", real) ||
	       (path_exists(path_join(arena, real, "HEAD")) &&
		path_exists(path_join(arena, real, "refs"))) ||
	       folder_is_environment(arena, real) ||
	       path_exists(path_join(arena, real, "matrix.db"));
}

struct measure {
	int64_t files, bytes;
	bool has_source;
};

static bool is_big(const struct measure *measure)
{
	return measure->files > BIG_FOLDER_FILES || measure->bytes > BIG_FOLDER_BYTES;
}

/* Stops once the folder is known to be big. */
static void measure_folder(struct arena *arena, const char *folder, struct measure *measure)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;

	if (!listing)
		return;
	while (!is_big(measure) && (entry = readdir(listing))) {
		struct stat status;

		if (*entry->d_name == '.' ||
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		measure->files++;
		measure->bytes += status.st_size < BIG_FILE ? status.st_size : 0;
		measure->has_source |= path_matches(SOURCE_FILES, entry->d_name);
		if (S_ISDIR(status.st_mode))
			measure_folder(arena, path_join(arena, folder, entry->d_name), measure);
	}
	closedir(listing);
}

/*
 * Whether a folder is a big data set, to be linked and not copied. A folder with source is copied
 * even if it holds data, as are build/ and src/, since a build writes in them.
 */
static bool is_data(const struct git_work *git, const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings names = folder_names(scratch, folder);
	const bool is_ignored = git_work_ignores(git, folder);
	struct measure measure = {0};

	if (path_matches("@(build|src)", path_name(folder)))
		return false;
	VEC_EACH(name, &names)
		if (!is_ignored && path_matches(SOURCE_FILES, *name))
			return false;
	measure_folder(scratch, folder, &measure);
	return is_big(&measure) && (is_ignored || !measure.has_source);
}

/*
 * Copies a file, and links to anything else. Its status later shows whether the build changed it.
 */
static int add_file_or_link(struct editable_copy *copy, const char *real, const struct stat *status,
			    const char *to, struct error *err)
{
	const struct copy_roots roots = {copy->real_top, copy->top};
	struct stat *copied = NEW(copy->arena, struct stat);
	/* A build writes over its earlier libraries, so those are copied whatever their size. */
	const bool is_copied =
		S_ISREG(status->st_mode) &&
		(status->st_size < BIG_FILE || path_matches("*.@(a|o|so*(.+([0-9])))", real));

	if (is_copied ? copy_with_times(real, status, status->st_mode & ACCESSPERMS, to, err) < 0
		      : copy_as_link(copy->arena, &roots, real, to, err) < 0)
		return -1;
	if (lstat(to, copied) < 0)
		return error_errno(err, "cannot read '%s'", to);
	map_put(copy->arena, &copy->copied, to, copied);
	return 0;
}

static int add_git_folder(struct editable_copy *copy, const struct git_work *git, const char *top,
			  struct error *err)
{
	const char *git_folder = path_join(copy->arena, top, ".git");

	if (!git_work_history(copy->arena, git))
		return 0;
	VEC_PUSH(copy->arena, &copy->git_folders, git_folder);
	return git_work_write_git_folder(git, top, git_folder, err);
}

static int add_folder(struct editable_copy *copy, const struct git_work *git, const char *real,
		      const char *to, struct error *err);

static int add_entry(struct editable_copy *copy, const struct git_work *git, const char *real,
		     const char *to, struct error *err)
{
	struct stat status;

	if (path_is_within(copy->real_source, real))
		return add_folder(copy, git, real, to, err);
	if (lstat(real, &status) < 0 || access(real, R_OK) < 0 ||
	    editable_copy_skips(copy->arena, real) || path_is_within(copy->top, real) ||
	    (*path_name(real) == '.' && git_work_ignores(git, real)))
		return 0;
	if (S_ISDIR(status.st_mode) && path_is_within(real, copy->real_source) &&
	    !is_data(git, real))
		return add_folder(copy, git, real, to, err);
	return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)
		       ? add_file_or_link(copy, real, &status, to, err)
		       : 0;
}

static int add_folder(struct editable_copy *copy, const struct git_work *git, const char *real,
		      const char *to, struct error *err)
{
	struct arena *arena = copy->arena;
	const bool is_repository = path_exists(path_join(arena, real, ".git"));
	struct strings names;

	if (cancel_check(err) < 0 || folder_list(arena, real, &names, err) < 0 ||
	    folder_make(to, err) < 0)
		return -1;
	if (is_repository)
		git = git_work_find(arena, real);
	VEC_EACH(name, &names)
		if (add_entry(copy, git, path_join(arena, real, *name), path_join(arena, to, *name),
			      err) < 0)
			return -1;
	return is_repository ? add_git_folder(copy, git, to, err) : 0;
}

/* A repository that holds the home, as one for dotfiles does, is not the project's. */
static const char *top_of(struct arena *arena, const char *source)
{
	const struct git_work *git = git_work_find(arena, source);
	const char *below = git ? git_work_relative(git, source) : "", *top;
	const char *home = variable_value("HOME");

	if (!*below)
		return source;
	top = path_parent(arena, arena_strndup(arena, source, strlen(source) - strlen(below)));
	return home && path_is_within(path_absolute(arena, home), top) ? source : top;
}

int editable_copy_make(struct arena *arena, const char *source, const char *parent,
		       struct editable_copy *out, struct error *err)
{
	const char *name;

	*out = (struct editable_copy){.arena = arena, .real_source = path_absolute(arena, source)};
	out->real_top = top_of(arena, out->real_source);
	name = path_name(out->real_top);
	/* In a binary, the real path has to fit where the copy's was. */
	do
		parent = path_join(arena, parent, "source");
	while (strlen(parent) < strlen(out->real_top));
	out->top = path_join(arena, parent, path_suits_compilers(name) ? name : "project");
	out->source =
		arena_printf(arena, "%s%s", out->top, out->real_source + strlen(out->real_top));
	return add_folder(out, NULL, out->real_top, out->top, err);
}
