/*
 * Native code in the folders around a request: extensions to build, and code that compiles at
 * import.
 */
#include "base/file.h"
#include "formats/web/url.h"
#include "install/request_reader.h"
#include "project/in_tree.h"

enum {
	/* An install must not wait for a walk through someone's data. */
	MOST_ENTRIES = 20000,
	MOST_NAMED = 4,
};

static struct strings installed_folders(struct arena *arena, const struct request *request)
{
	struct strings folders = {0};

	VEC_EACH(text, &request->requirements) {
		struct requirement requirement;
		const char *path;

		if (requirement_parse(arena, *text, PARSE_LENIENT, &requirement, IGNORE_ERROR) <
			    0 ||
		    !requirement.url)
			continue;
		path = url_to_path(arena, url_without_fragment(arena, requirement.url));
		if (path && path_is_folder(path))
			strings_add_once(arena, &folders, path_absolute(arena, path));
	}
	return folders;
}

static const char *project_of(struct arena *arena, const char *file)
{
	const char *folder = path_absolute(arena, path_parent(arena, file));

	return text_equal(path_name(folder), "requirements") ? path_parent(arena, folder) : folder;
}

static const char *as_seen_from_here(struct arena *arena, const char *path)
{
	const char *here = path_join(arena, path_absolute(arena, "."), "");

	if (text_equal(path_join(arena, path, ""), here))
		return ".";
	return text_starts(path, here) ? path + strlen(here) : path;
}

static void list_extensions(struct arena *arena, const struct in_tree *tree,
			    const struct strings *installed, struct nearby_code *out)
{
	struct strings unbuilt = {0};

	VEC_EACH(extension, &tree->found) {
		const char *path =
			path_absolute(arena, path_join(arena, tree->root, extension->folder));

		if (!strings_contain(installed, path))
			strings_add_once(arena, &unbuilt, as_seen_from_here(arena, path));
	}
	if (!unbuilt.count || out->root)
		return;
	out->root = as_seen_from_here(arena, tree->root);
	out->extensions = unbuilt;
}

int nearby_code_find(struct arena *arena, const struct strings *files, struct request *request,
		     struct nearby_code *out, struct error *err)
{
	const struct strings installed = installed_folders(arena, request);
	struct strings roots = {0};

	VEC_EACH(file, files)
		if (path_exists(*file))
			strings_add_once(arena, &roots, project_of(arena, *file));
	VEC_EACH(folder, &installed)
		strings_add_once(arena, &roots, *folder);
	VEC_EACH(root, &roots) {
		struct in_tree tree;

		if (in_tree_find(arena, *root, MOST_ENTRIES, &tree, err) < 0)
			return -1;
		if (!strings_contain(&installed, *root))
			list_extensions(arena, &tree, &installed, out);
		if (!tree.loaders.count || request->compiles_at_import)
			continue;
		request->compiles_at_import = true;
		out->compiles_at_import =
			as_seen_from_here(arena, path_join(arena, *root, tree.loaders.items[0]));
	}
	return 0;
}

static void tell_of_extensions(const struct context *context, const struct nearby_code *nearby)
{
	struct arena *arena = context->arena;

	const char *root = nearby->root, *prefix = context->options.prefix;
	struct strings folders = {0};
	struct buffer command = {.arena = arena};

	if (!root)
		return;
	strings_extend(arena, &folders, &nearby->extensions);
	if (folders.count > MOST_NAMED) {
		folders.items[MOST_NAMED - 1] =
			arena_printf(arena, "%zu more", folders.count - MOST_NAMED + 1);
		folders.count = MOST_NAMED;
	}
	buffer_puts(&command, "envd build --inplace");
	if (!text_equal(root, "."))
		buffer_printf(&command, " %s", text_shell_word(arena, root));
	if (prefix)
		buffer_printf(&command, " --prefix %s", text_shell_word(arena, prefix));
	report_note(context->reporter,
		    "the project has extensions of its own, in %s; to build them: %s",
		    strings_in_words(arena, &folders, "and"), buffer_text(&command));
}

void nearby_code_tell(const struct context *context, const struct install_result *result)
{
	const struct locked_set *set = &result->plan.set;
	const char *loader = result->nearby.compiles_at_import;

	if (set->toolchain.is_installed && (loader || result->changed))
		report_note(
			context->reporter,
			"%s%sthe environment has its own %sg++ and ninja once it is activated, and "
			"under 'envd run'; --compilers never leaves them out",
			loader ? loader : "", loader ? " compiles at import, so " : "",
			set->toolchain.nvcc ? "nvcc, " : "");
	tell_of_extensions(context, &result->nearby);
}
