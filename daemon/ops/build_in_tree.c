/* build --inplace: a project's own extensions, built from a copy and left among the source. */
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "ops/compile.h"
#include "ops/destination.h"
#include "project/in_tree.h"
#include "store/scratch.h"

/* The solver's name for one, since its own setup.py often gives none, or a recipe's. */
#define IN_TREE_NAME "extension-in-tree"

struct extension {
	const char *folder; /* from the tree's root */
	struct folder shared;
	struct lock *lock;
	struct stocked source;
};

struct extensions VEC(struct extension);

static int call_by_name(struct arena *arena, const char *name, struct error *err)
{
	const char *unversioned =
		text_replace(arena, err->message, IN_TREE_NAME " 0 ", IN_TREE_NAME " ");

	snprintf(err->message, sizeof(err->message), "%s",
		 text_replace(arena, unversioned, IN_TREE_NAME, name));
	return -1;
}

/* Its key goes by what is compiled, as an editable's does, but by no place on this machine. */
static int plan_extension(struct job *job, const struct destination *destination,
			  struct extension *extension, struct error *err)
{
	struct arena *arena = job->arena;
	const char *root = extension->shared.root, *shared;
	const char *name = *extension->folder ? extension->folder : path_name(root);
	struct request request = {.requirements = strings_split(arena, IN_TREE_NAME, ""),
				  .editables = strings_split(arena, IN_TREE_NAME, "")};
	struct locked_package *package;

	VEC_PUSH(
		arena, &request.sources,
		arena_printf(arena, IN_TREE_NAME "=%s", path_join(arena, root, extension->folder)));
	if (destination_plan(job, destination, &request, extension->lock, &extension->source, err) <
	    0)
		return call_by_name(arena, name, err);
	if (folder_hash(arena, job->settings.home, &extension->shared, &shared, err) < 0)
		return -1;
	package = extension->source.package;
	package->name = name;
	package->version = "0";
	package->artifact.is_editable = false;
	package->artifact.sha256 =
		sha256_of(arena, slice_of(arena_printf(arena, BACKEND_IN_PLACE " %s %s",
						       package->artifact.sha256, shared)));
	package->build->subdirectory = *extension->folder ? extension->folder : NULL;
	return 0;
}

static int compile_extension(struct job *job, struct extension *extension, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct locked_build *build = extension->source.package->build;

	if (scratch_make(scratch, job->settings.home, "source", &build->in_tree, err) < 0 ||
	    in_tree_copy(&extension->shared, extension->folder, build->in_tree, err) < 0)
		return -1;
	return compile(job, extension->lock, &extension->source, err);
}

static int build_extension(struct job *job, const struct destination *destination,
			   struct extension *extension, cJSON *shown, struct error *err)
{
	struct arena *arena = job->arena;
	const char *folder = path_join(arena, extension->shared.root, extension->folder);
	struct stocked *source = &extension->source;
	struct strings modules = {0};

	if (destination_look_up(job, extension->lock, source, err) < 0)
		return -1;
	json_put(shown, "folder", *extension->folder ? extension->folder : ".");
	json_put(shown, "key", source->package->build->key);
	cJSON_AddBoolToObject(shown, "reused", source->entry != NULL);
	if ((!source->entry && compile_extension(job, extension, err) < 0) ||
	    destination_try(job, destination, source, err) < 0)
		return -1;
	VEC_EACH(file, &source->entry->files) {
		if (strstr(file->path, ".dist-info/"))
			continue;
		if (destination_deliver(arena, path_join(arena, source->entry->tree, file->path),
					path_join(arena, folder, file->path), err) < 0)
			return -1;
		VEC_PUSH(arena, &modules, path_join(arena, extension->folder, file->path));
	}
	json_put_strings(shown, "modules", &modules);
	return 0;
}

static int find_extensions(struct job *job, const char *root, struct extensions *out,
			   struct error *err)
{
	struct in_tree tree;
	struct folder inputs;

	if (!path_is_folder(root))
		return error_input(err, "--inplace takes a project's folder, and '%s' is none",
				   root);
	if (in_tree_find(job->arena, root, SIZE_MAX, &tree, err) < 0)
		return -1;
	if (!tree.extensions.count) {
		error_input(err, "no setup.py in or below '%s' has ext_modules", root);
		if (!tree.loaders.count)
			return error_advice(err,
					    "Name the project's folder, or an extension's own.");
		error_advice(err,
			     "%s compiles at import, for which the environment needs compilers:",
			     tree.loaders.items[0]);
		return error_fix(err, "envd install --compilers always");
	}
	if (folder_scan(job->arena, tree.root, FOLDER_BUILD_INPUTS, &inputs, err) < 0)
		return -1;
	VEC_EACH(folder, &tree.extensions)
		VEC_PUSH(job->arena, out,
			 (struct extension){
				 .folder = *folder,
				 .lock = NEW(job->arena, struct lock),
				 .shared = in_tree_shared(job->arena, &tree, &inputs, *folder)});
	return 0;
}

/* All are planned first, so that a refusal comes before any compiling. */
int build_in_tree(struct job *job, const struct destination *destination, const char *root,
		  struct error *err)
{
	struct extensions extensions = {0};
	const struct lock *fullest = NULL;
	cJSON *shown;

	if (find_extensions(job, root, &extensions, err) < 0)
		return -1;
	VEC_EACH(extension, &extensions) {
		if (plan_extension(job, destination, extension, err) < 0)
			return -1;
		if (!fullest || extension->lock->toolchain.nvcc)
			fullest = extension->lock;
	}
	destination_show(job, destination, fullest);
	shown = cJSON_AddArrayToObject(job->result, "extensions");
	VEC_EACH(extension, &extensions)
		if (build_extension(job, destination, extension, json_append(shown), err) < 0)
			return -1;
	return 0;
}
