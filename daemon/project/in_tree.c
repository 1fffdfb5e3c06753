#include "project/in_tree.h"

#include "base/cancel.h"
#include "base/file.h"
#include "base/pattern.h"
#include "formats/encoding.h"
#include "sources/git_work.h"

#define HEADER "*.@(h|hh|hpp|hxx|cuh|inl|inc|pxd|pxi|cmake)"
#define NATIVE_SOURCE "*.@(c|cc|cpp|cxx|cu)"
#define READ_BY_SCRIPTS                                                                            \
	"@(*.py|README*|LICENSE*|VERSION|version.txt|*requirements*.txt|CMakeLists.txt|*.in)"
#define NOT_THE_PROJECT "@(.*|__pycache__|*.egg-info|build|dist|site-packages|test?(s)|doc?(s))"

/* A call by its long name, or an import of the function, which may span lines. */
#define LOADER                                                                                     \
	"^[^#]*\\bcpp_extension\\.load(_inline)?\\s*\\(|"                                          \
	"^\\s*from\\s+torch\\.utils\\.cpp_extension\\s+import\\s*(\\(([^)]|\n)*|[^#(]*)"           \
	"\\bload(_inline)?\\b"

enum {
	SCRIPT_LIMIT = 1 << 20
};

struct pending {
	const char *folder;
	const struct git_work *git;
};

struct search {
	struct arena *arena;
	struct in_tree *tree;
	const struct pattern *loader;
	struct VEC(struct pending) folders;
	size_t entries_left;
};

static void read_script(struct search *search, const char *folder, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *file = path_join(scratch, folder, name), *text;
	struct in_tree *tree = search->tree;
	struct error unreadable;
	struct slice bytes;

	if (file_read(scratch, path_join(scratch, tree->root, file), SCRIPT_LIMIT, &bytes,
		      &unreadable) < 0)
		return;
	text = text_decode(scratch, bytes);
	if (text_equal(name, "setup.py")) {
		if (strstr(text, "ext_modules"))
			VEC_PUSH(search->arena, &tree->extensions, folder);
	} else if (strstr(text, "cpp_extension") &&
		   pattern_find(search->loader, slice_of(text), NULL)) {
		VEC_PUSH(search->arena, &tree->loaders, arena_strdup(search->arena, file));
	}
}

/* An environment, or envd's own home. */
static bool holds_packages(const struct strings *names)
{
	return strings_contain(names, "pyvenv.cfg") || strings_contain(names, "conda-meta") ||
	       strings_contain(names, "matrix.db");
}

static void visit(struct search *search, struct pending here)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_join(search->arena, search->tree->root, here.folder);
	struct strings names = {0};
	struct error unreadable;

	if (folder_list(scratch, folder, &names, &unreadable) < 0 ||
	    (*here.folder && holds_packages(&names)))
		return;
	if (!*here.folder || strings_contain(&names, ".git"))
		here.git = git_work_find(search->arena, folder);
	/* A folder of data that is too big to look at must not hide its neighbours. */
	if (names.count > search->entries_left)
		return;
	search->entries_left -= names.count;
	VEC_EACH(name, &names) {
		const char *path = path_join(scratch, folder, *name);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode) && !path_matches(NOT_THE_PROJECT, *name) &&
		    !git_work_ignores(here.git, path))
			VEC_PUSH(search->arena, &search->folders,
				 (struct pending){path_join(search->arena, here.folder, *name),
						  here.git});
		else if (S_ISREG(status.st_mode) && text_ends(*name, ".py"))
			read_script(search, here.folder, *name);
	}
}

int in_tree_find(struct arena *arena, const char *root, size_t most_entries, struct in_tree *out,
		 struct error *err)
{
	struct search search = {.arena = arena,
				.tree = out,
				.loader = pattern_compile(arena, LOADER, false),
				.entries_left = most_entries};

	*out = (struct in_tree){.root = path_absolute(arena, root)};
	VEC_PUSH(arena, &search.folders, (struct pending){.folder = ""});
	for (size_t i = 0; i < search.folders.count && search.entries_left; i++) {
		if (cancel_check(err) < 0)
			return -1;
		visit(&search, search.folders.items[i]);
	}
	strings_sort(&out->extensions);
	strings_sort(&out->loaders);
	return 0;
}

static bool lies_in(const char *name, const char *folder)
{
	return !*folder || (text_starts(name, folder) && name[strlen(folder)] == '/');
}

static struct strings other_extensions(struct arena *arena, const struct folder *inputs,
				       const char *extension)
{
	struct strings folders = {0};

	VEC_EACH(entry, &inputs->entries) {
		const char *folder;
		struct error unreadable;
		struct slice bytes;

		if (!text_ends(entry->name, "/setup.py"))
			continue;
		folder = path_parent(arena, entry->name);
		if (!lies_in(extension, folder) &&
		    file_read(arena, path_join(arena, inputs->root, entry->name), SCRIPT_LIMIT,
			      &bytes, &unreadable) == 0 &&
		    strstr(text_decode(arena, bytes), "ext_modules"))
			VEC_PUSH(arena, &folders, folder);
	}
	return folders;
}

static bool lies_in_any(const char *name, const struct strings *folders)
{
	VEC_EACH(folder, folders)
		if (lies_in(name, *folder))
			return true;
	return false;
}

struct folder in_tree_shared(struct arena *arena, const struct folder *inputs,
			     const char *extension)
{
	const struct strings others = other_extensions(arena, inputs, extension);
	struct folder shared = {.root = inputs->root};

	VEC_EACH(entry, &inputs->entries)
		if (!lies_in(entry->name, extension) &&
		    (path_matches(HEADER, entry->name) ||
		     (path_matches(NATIVE_SOURCE, entry->name) &&
		      !lies_in_any(entry->name, &others))))
			VEC_PUSH(arena, &shared.entries, *entry);
	return shared;
}

int in_tree_copy(const struct folder *shared, const char *extension, const char *to,
		 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct folder all = {0}, outside = {.root = shared->root}, own;

	if (*extension && folder_scan(scratch, shared->root, FOLDER_SOURCE, &all, err) < 0)
		return -1;
	VEC_EACH(entry, &shared->entries)
		VEC_PUSH(scratch, &outside.entries, *entry);
	VEC_EACH(entry, &all.entries)
		if (S_ISREG(entry->status.st_mode) && entry->status.st_size <= SCRIPT_LIMIT &&
		    !lies_in(entry->name, extension) && !path_matches(HEADER, entry->name) &&
		    !path_matches(NATIVE_SOURCE, entry->name) &&
		    path_matches(READ_BY_SCRIPTS, path_name(entry->name)))
			VEC_PUSH(scratch, &outside.entries, *entry);
	if (folder_copy(&outside, to, err) < 0 ||
	    folder_scan(scratch, path_join(scratch, shared->root, extension), FOLDER_SOURCE, &own,
			err) < 0)
		return -1;
	return folder_copy(&own, path_join(scratch, to, extension), err);
}
