/*
 * The files of a project, as offer_files() takes them. The first is read, with the extra and the
 * group "a", as whatever its name or its content says that it is. Then all are read as a
 * project, for its manifests and its extensions.
 */
#include "base/file.h"
#include "base/hash.h"
#include "fuzz.h"
#include "project/extensions.h"
#include "project/manifests.h"

static void check_needs(const struct project_needs *needs)
{
	VEC_EACH(entry, &needs->entries) {
		REQUIRE(entry->text && strchr(entry->origin, ':'));
		VEC_EACH(hash, &entry->hashes)
			REQUIRE(sha256_is_valid(*hash));
	}
	VEC_EACH(name, &needs->no_binary)
		REQUIRE(!strings_contain(&needs->only_binary, *name));
}

static void read_project(struct arena *arena, struct slice input, struct error *err)
{
	struct project_tree tree = {.root = "/nonexistent"};
	const struct strings documented = {0};
	const bool has_gpu = input.length % 2;
	struct project_choice choice = {0};
	struct project_needs needs = {0};
	struct project_extensions extensions;
	struct manifests manifests;

	for (struct slice file; slice_next(&input, '\f', &file);) {
		const char *name = take_line(arena, &file);

		if (path_stays_inside(name) && !project_tree_has(&tree, name)) {
			VEC_PUSH(arena, &tree.files, name);
			map_put(arena, &tree.index, name, name);
		}
	}
	strings_sort(&tree.files);
	extensions = project_extensions_find(arena, &tree);
	VEC_EACH(extension, &extensions)
		REQUIRE(extension->folder && strchr(extension->origin, ':'));
	if (!accepted(manifests_read(arena, &tree, &documented, has_gpu, &choice, &needs,
				     &manifests, err),
		      err))
		return;
	check_needs(&needs);
	VEC_EACH(passed, &manifests.passed)
		REQUIRE(passed->reason && !strings_contain(&needs.paths, passed->path));
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct project_choice choice = {0};
	struct project_needs file = {0};
	const char *path;

	offer_files(input);
	read_project(arena, input, err);
	path = arena_printf(arena, "/nonexistent/%s", take_line(arena, &input));
	VEC_PUSH(arena, &choice.extras.wanted, "a");
	VEC_PUSH(arena, &choice.groups.wanted, "a");
	if (accepted(project_file_read(arena, path, &choice, &file, err), err))
		check_needs(&file);
}
