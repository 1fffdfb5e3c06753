#include "project/in_tree.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/pattern.h"

#define HEADER "*.@(h|hh|hpp|hxx|cuh|inl|inc|pxd|pxi|cmake)"
#define NATIVE_SOURCE "*.@(c|cc|cpp|cxx|cu)"
#define READ_BY_SCRIPTS                                                                            \
	"@(*.py|README*|LICENSE*|VERSION|version.txt|*requirements*.txt|CMakeLists.txt|*.in)"
#define TEST_OR_DOC "?(*/)@(test|doc)?(s)/*"

/* A call by its long name, or an import of the function, which may span lines. */
#define LOADER                                                                                     \
	"^[^#]*\\bcpp_extension\\.load(_inline)?\\s*\\(|"                                          \
	"^\\s*from\\s+torch\\.utils\\.cpp_extension\\s+import\\s*(\\(([^)]|\n)*|[^#(]*)"           \
	"\\bload(_inline)?\\b"

enum {
	SCRIPT_LIMIT = 1 << 20
};

static bool loads_at_import(const struct pattern *loader, const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = project_text(scratch, path, SCRIPT_LIMIT);

	return text && strstr(text, "cpp_extension") && pattern_find(loader, slice_of(text), NULL);
}

static int find_here(struct arena *arena, size_t most_files, struct in_tree *out, struct error *err)
{
	const struct pattern *loader = pattern_compile(arena, LOADER, false);
	struct project_tree tree;

	if (project_tree_list(arena, &tree, err) < 0)
		return -1;
	out->found = project_extensions_find(arena, &tree);
	VEC_EACH(file, &tree.files) {
		if (!most_files || !text_ends(*file, ".py") || path_matches(TEST_OR_DOC, *file))
			continue;
		most_files--;
		if (loads_at_import(loader, *file))
			VEC_PUSH(arena, &out->loaders, *file);
	}
	return 0;
}

int in_tree_find(struct arena *arena, const char *root, size_t most_files, struct in_tree *out,
		 struct error *err)
{
	AUTO_CLOSE int before = open(".", O_PATH | O_CLOEXEC);
	int result;

	*out = (struct in_tree){.root = path_absolute(arena, root)};
	if (before < 0 || chdir(root) < 0)
		return error_errno(err, "cannot enter the folder '%s'", root);
	result = find_here(arena, most_files, out, err);
	if (fchdir(before) < 0)
		return error_errno(err, "cannot return from the folder '%s'", root);
	/* With a limit the caller only wants hints, so a folder that is too large is no error. */
	return result < 0 && most_files != SIZE_MAX && err->status == STATUS_USAGE ? 0 : result;
}

static struct strings other_extensions(struct arena *arena, const struct folder *inputs,
				       const char *extension)
{
	struct strings folders = {0};

	VEC_EACH(entry, &inputs->entries) {
		const char *folder, *text;

		if (!text_ends(entry->name, "/setup.py"))
			continue;
		folder = path_parent(arena, entry->name);
		text = project_text(arena, path_join(arena, inputs->root, entry->name),
				    SCRIPT_LIMIT);
		if (!tree_is_within(extension, folder) && text && strstr(text, "ext_modules"))
			VEC_PUSH(arena, &folders, folder);
	}
	return folders;
}

static bool is_below_any(const char *name, const struct strings *folders)
{
	VEC_EACH(folder, folders)
		if (tree_is_within(name, *folder))
			return true;
	return false;
}

struct folder in_tree_shared(struct arena *arena, const struct folder *inputs,
			     const char *extension)
{
	const struct strings others = other_extensions(arena, inputs, extension);
	struct folder shared = {.root = inputs->root};

	VEC_EACH(entry, &inputs->entries)
		if (!tree_is_within(entry->name, extension) &&
		    (path_matches(HEADER, entry->name) ||
		     (path_matches(NATIVE_SOURCE, entry->name) &&
		      !is_below_any(entry->name, &others))))
			VEC_PUSH(arena, &shared.entries, *entry);
	folder_add_script_inputs(arena, inputs, extension, &shared.entries);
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
		if (!tree_is_within(entry->name, extension) &&
		    (path_matches(HEADER, entry->name) || path_matches(NATIVE_SOURCE, entry->name)))
			VEC_PUSH(scratch, &outside.entries, *entry);
	VEC_EACH(entry, &all.entries)
		if (S_ISREG(entry->status.st_mode) && entry->status.st_size <= SCRIPT_LIMIT &&
		    !tree_is_within(entry->name, extension) && !path_matches(HEADER, entry->name) &&
		    !path_matches(NATIVE_SOURCE, entry->name) &&
		    path_matches(READ_BY_SCRIPTS, path_name(entry->name)))
			VEC_PUSH(scratch, &outside.entries, *entry);
	if (folder_copy(&outside, to, err) < 0 ||
	    folder_scan(scratch, path_join(scratch, shared->root, extension), FOLDER_SOURCE, &own,
			err) < 0)
		return -1;
	return folder_copy(&own, path_join(scratch, to, extension), err);
}
