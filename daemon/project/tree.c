#include "project/tree.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/text/encoding.h"
#include "sources/git/git_work.h"

#define NOT_THE_PROJECT "@(.*|__pycache__|*.egg-info|build|dist|site-packages|node_modules)"
#define RELEVANT_NAME                                                                              \
	"@(*[Dd]ockerfile*|Containerfile*|[Mm]akefile|Pipfile|PKG-INFO|VERSION|README*|INSTALL*|"  \
	"LICEN[SC]E*|.gitmodules|.python-version)"

enum {
	/* A folder with this many files, none relevant, holds data and is not entered further. */
	DATA_ENTRIES = 200,
	/* After this many other files in all, the same holds for any folder with none relevant. */
	MOST_OTHER_FILES = 50000,
	MOST_FILES = 500000,
	MAX_GITMODULES_BYTES = 1 << 20,
};

struct pending {
	const char *folder;
	const struct git_work *git;
};

struct walk {
	struct arena *arena;
	struct project_tree *tree;
	struct VEC(struct pending) folders;
	struct sha256 *stamp;
	size_t other_files;
};

/* Datasets have .txt files by the thousand, so such a file is relevant only by its name. */
static bool is_relevant(const char *folder, const char *name)
{
	static const char *const endings[] = {
		".py",  ".ipynb", ".pyx", ".pxd",  ".pyi", ".md",    ".rst", ".toml",
		".cfg", ".lock",  ".yml", ".yaml", ".sh",  ".bash",  ".in",  ".cff",
		".c",   ".cc",    ".cpp", ".cu",   ".h",   ".hpp",   ".cuh", ".cxx",
		".hh",  ".hxx",   ".inl", ".inc",  ".pxi", ".cmake", ".so"};
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
		if (text_equal(dot, endings[i]))
			return !text_equal(name, "envd.lock");
	if (text_equal(dot, ".txt"))
		return strcasestr(name, "req") || strcasestr(name, "constraints") ||
		       strcasestr(name, "env") || strcasestr(name, "conda") ||
		       strcasestr(name, "pip") || strcasestr(name, "dep") ||
		       strcasestr(name, "readme") || strcasestr(name, "install") ||
		       strcasestr(name, "licen") || strcasestr(name, "version") ||
		       text_equal(name, "CMakeLists.txt") || strcasestr(path_name(folder), "req");
	return path_matches(RELEVANT_NAME, name);
}

/* An environment, or envd's own home. */
static bool holds_packages(const struct strings *names)
{
	return strings_contain(names, "pyvenv.cfg") || strings_contain(names, "conda-meta") ||
	       strings_contain(names, "matrix.db");
}

static bool add_file(struct walk *walk, DIR *parent, const char *folder, const char *name)
{
	struct stat status;
	const char *path;

	if (fstatat(dirfd(parent), name, &status, 0) < 0 || !S_ISREG(status.st_mode))
		return false;
	path = path_join(walk->arena, folder, name);
	VEC_PUSH(walk->arena, &walk->tree->files, path);
	map_put(walk->arena, &walk->tree->index, path, path);
	/* A built module is left out of the stamp, so that building does not change it. */
	if (text_ends(name, ".so"))
		return true;
	sha256_add(walk->stamp, path, strlen(path) + 1);
	sha256_add(walk->stamp, &status.st_size, sizeof(status.st_size));
	sha256_add(walk->stamp, &status.st_ctim, sizeof(status.st_ctim));
	return true;
}

static void visit(struct walk *walk, struct pending here)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_join(scratch, walk->tree->root, here.folder);
	struct strings names = {0}, folders = {0}, relevant = {0};
	DIR *listing = opendir(folder);
	size_t found = 0;

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = arena_strdup(scratch, entry->d_name);

		VEC_PUSH(scratch, &names, name);
		if (folder_entry_is_folder(listing, entry))
			VEC_PUSH(scratch, &folders, name);
		else if (is_relevant(here.folder, name))
			VEC_PUSH(scratch, &relevant, name);
	}
	if (*here.folder && holds_packages(&names))
		relevant.count = folders.count = 0;
	strings_sort(&relevant);
	strings_sort(&folders);
	VEC_EACH(name, &relevant)
		found += add_file(walk, listing, here.folder, *name);
	closedir(listing);
	walk->other_files += names.count - found - folders.count;
	if (*here.folder && !found &&
	    (names.count - folders.count >= DATA_ENTRIES || walk->other_files > MOST_OTHER_FILES))
		return;
	if (!*here.folder || strings_contain(&names, ".git"))
		here.git = git_work_find(walk->arena, folder);
	VEC_EACH(name, &folders)
		if (!path_matches(NOT_THE_PROJECT, *name) &&
		    !git_work_ignores(here.git, path_join(scratch, folder, *name)))
			VEC_PUSH(walk->arena, &walk->folders,
				 (struct pending){path_join(walk->arena, here.folder, *name),
						  here.git});
}

int project_tree_list(struct arena *arena, struct project_tree *out, struct error *err)
{
	struct walk walk = {.arena = arena, .tree = out, .stamp = sha256_new(arena)};
	char *stamp = NEW_ARRAY(arena, char, SHA256_HEX_SIZE);

	*out = (struct project_tree){.root = path_absolute(arena, "."), .stamp = stamp};
	VEC_PUSH(arena, &walk.folders, (struct pending){.folder = ""});
	for (size_t i = 0; i < walk.folders.count; i++) {
		if (cancel_check(err) < 0)
			return -1;
		visit(&walk, walk.folders.items[i]);
		if (out->files.count <= MOST_FILES)
			continue;
		error_input(err, "'%s' has too many files to be one project; the limit is %d",
			    out->root, MOST_FILES);
		return error_advice(
			err, "Run envd in the project's own folder, or name a file with -r.");
	}
	sha256_finish(walk.stamp, stamp);
	strings_sort(&out->files);
	return 0;
}

bool project_tree_has(const struct project_tree *tree, const char *path)
{
	return map_get(&tree->index, path);
}

const char *project_text(struct arena *arena, const char *path, size_t limit)
{
	struct slice bytes;

	return file_read(arena, path, limit, &bytes, IGNORE_ERROR) < 0 ? NULL
								       : text_decode(arena, bytes);
}

bool tree_is_within(const char *path, const char *folder)
{
	return !*folder || path_is_within(path, folder);
}

struct strings tree_submodule_folders(struct arena *arena, const struct project_tree *tree)
{
	const char *text = project_text(arena, path_join(arena, tree->root, ".gitmodules"),
					MAX_GITMODULES_BYTES);
	struct slice rest = slice_of(text ? text : ""), line, key;
	struct strings folders = {0};

	while (slice_next(&rest, '\n', &line)) {
		const char *path;

		if (!slice_next(&line, '=', &key) || !slice_is(slice_trim(key), "path"))
			continue;
		path = path_tidy(arena,
				 text_replace(arena, slice_dup(arena, slice_trim(line)), "\"", ""));
		if (path_stays_inside(path))
			VEC_PUSH(arena, &folders, path);
	}
	return folders;
}
