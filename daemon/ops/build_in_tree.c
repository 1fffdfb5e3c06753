#include "ops/build_in_tree.h"

#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "build/generated_setup.h"
#include "formats/name.h"
#include "ops/asking.h"
#include "ops/compile.h"
#include "plan/build_imports.h"
#include "project/in_tree.h"
#include "store/scratch.h"

/* The solver's name for one, since its own setup.py often gives none, or a recipe's. */
#define IN_TREE_NAME "extension-in-tree"

struct extension {
	const struct project_extension *found;
	const char *folder; /* from the tree's root */
	struct strings variables;
	struct folder shared;
	struct lock *lock;
	struct stocked source;
	bool is_dropped;
	struct artifact planned; /* the source as the planner knows it */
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

/* Gives the copy of an extension that has no setup.py one of envd's. */
static int complete_copy(const struct destination *destination, const struct extension *extension,
			 const char *folder, struct error *err)
{
	const enum extension_kind kind = extension->found->kind;

	return kind == EXTENSION_SETUP
		       ? 0
		       : generated_setup_write(kind, folder, destination->existing.torch, err);
}

/* The planner needs a setup.py to read. */
static int folder_to_plan(struct job *job, const struct destination *destination,
			  const struct extension *extension, const char **out, struct error *err)
{
	const char *own = path_join(job->arena, extension->shared.root, extension->folder);
	struct folder inputs;

	*out = own;
	if (extension->found->kind == EXTENSION_SETUP)
		return 0;
	if (folder_scan(job->arena, own, FOLDER_BUILD_INPUTS, &inputs, err) < 0 ||
	    scratch_make(job->arena, job->settings.home, "source", out, err) < 0 ||
	    folder_copy(&inputs, *out, err) < 0)
		return -1;
	return complete_copy(destination, extension, *out, err);
}

/* Its key goes by what is compiled, as an editable's does, but by no place on this machine. */
static int plan_extension(struct job *job, const struct destination *destination,
			  struct extension *extension, struct error *err)
{
	struct arena *arena = job->arena;
	const char *root = extension->shared.root, *shared, *folder;
	const char *name = *extension->folder ? extension->folder : path_name(root);
	struct request request = {.requirements = strings_split(arena, IN_TREE_NAME, ""),
				  .editables = strings_split(arena, IN_TREE_NAME, ""),
				  .build_variables = extension->variables};
	struct locked_package *package;

	if (folder_to_plan(job, destination, extension, &folder, err) < 0)
		return -1;
	VEC_PUSH(arena, &request.sources, arena_printf(arena, IN_TREE_NAME "=%s", folder));
	if (destination_plan(job, destination, &request, extension->lock, &extension->source, err) <
	    0)
		return call_by_name(arena, name, err);
	if (folder_hash(arena, job->settings.home, &extension->shared, &shared, err) < 0)
		return -1;
	package = extension->source.package;
	extension->planned = package->artifact;
	package->version = "0";
	package->artifact.is_editable = false;
	package->artifact.sha256 =
		sha256_of(arena, slice_of(arena_printf(arena, BACKEND_IN_PLACE " %s %s",
						       package->artifact.sha256, shared)));
	package->build->subdirectory = *extension->folder ? extension->folder : NULL;
	extension->lock->request.build_variables = extension->variables;
	/* The lock's packages are found by name, so only a copy may take the folder's. */
	extension->source.package = arena_memdup(arena, package, sizeof(*package));
	extension->source.package->name = name;
	return 0;
}

static int compile_extension(struct job *job, const struct destination *destination,
			     struct extension *extension, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct locked_build *build = extension->source.package->build;

	if (scratch_make(scratch, job->settings.home, "source", &build->in_tree, err) < 0 ||
	    in_tree_copy(&extension->shared, extension->folder, build->in_tree, err) < 0 ||
	    complete_copy(destination, extension,
			  path_join(scratch, build->in_tree, extension->folder), err) < 0)
		return -1;
	return compile(job, extension->lock, &extension->source, err);
}

/* A Python file that is there already may be the user's own, and is never replaced. */
static int deliver(struct job *job, const struct extension *extension, cJSON *shown,
		   struct error *err)
{
	const struct store_entry *entry = extension->source.entry;
	struct strings modules = {0}, generated = {0};
	struct arena *arena = job->arena;

	VEC_EACH(file, &entry->files) {
		const char *place = path_join(arena, extension->shared.root, file->path);
		const bool is_python = text_ends(file->path, ".py");

		if (strstr(file->path, ".dist-info/"))
			continue;
		if (!(is_python && path_exists(place)) &&
		    destination_deliver(arena, path_join(arena, entry->tree, file->path), place,
					err) < 0)
			return -1;
		VEC_PUSH(arena, is_python ? &generated : &modules, file->path);
	}
	json_put_strings(shown, "modules", &modules);
	json_put_strings(shown, "generated", &generated);
	if (modules.count)
		return 0;
	if (!extension->found->switches.count)
		return error_set(err, STATUS_BUILD, CAUSE_BUILD_FAILED,
				 "%s failed to build\nIts build ended without compiling a module.",
				 extension->source.package->name);
	report_note(job->reporter, "%s compiles no module unless --build-env sets %s",
		    extension->source.package->name,
		    strings_in_words(arena, &extension->found->switches, "or"));
	return 0;
}

/* Gives the source its entry. A build that lacked a module is planned again with it. */
static int find_or_compile(struct job *job, const struct destination *destination,
			   struct extension *extension, bool *reused, struct error *err)
{
	for (;;) {
		if (destination_look_up(job, extension->lock, &extension->source, err) < 0)
			return -1;
		*reused = extension->source.entry;
		if (*reused || compile_extension(job, destination, extension, err) == 0)
			return 0;
		if (!build_imports_learn(job->catalog, &extension->planned, NULL, err) ||
		    plan_extension(job, destination, extension, err) < 0)
			return -1;
	}
}

static int build_extension(struct job *job, const struct destination *destination,
			   struct extension *extension, cJSON *shown, struct error *err)
{
	bool reused;

	json_put(shown, "folder", *extension->folder ? extension->folder : ".");
	if (find_or_compile(job, destination, extension, &reused, err) < 0)
		return -1;
	json_put(shown, "key", extension->source.package->build->key);
	cJSON_AddBoolToObject(shown, "reused", reused);
	if (destination_try(job, destination, &extension->source, err) < 0)
		return -1;
	return deliver(job, extension, shown, err);
}

static struct extension extension_of(struct arena *arena, const struct project_extension *found,
				     const struct folder *inputs, struct strings variables)
{
	struct extension extension = {.found = found,
				      .folder = found->folder,
				      .lock = NEW(arena, struct lock),
				      .shared = in_tree_shared(arena, inputs, found->folder)};

	strings_extend(arena, &extension.variables, &variables);
	if (found->kind == EXTENSION_CYTHON)
		VEC_PUSH(arena, &extension.variables,
			 arena_printf(arena, "ENVD_MODULES=%s",
				      strings_join(arena, &found->modules, " ")));
	return extension;
}

int build_extension_in_place(struct job *job, const struct destination *destination,
			     const struct project_extension *extension,
			     const struct strings *variables, cJSON *shown, struct error *err)
{
	struct extension planned;
	struct folder inputs;

	if (folder_scan(job->arena, ".", FOLDER_BUILD_INPUTS, &inputs, err) < 0)
		return -1;
	planned = extension_of(job->arena, extension, &inputs,
			       variables ? *variables : (struct strings){0});
	if (plan_extension(job, destination, &planned, err) < 0)
		return -1;
	return build_extension(job, destination, &planned, shown, err);
}

static int find_extensions(struct job *job, const char *root, struct project_extensions *out,
			   struct error *err)
{
	struct in_tree tree;

	if (!path_is_folder(root))
		return error_input(err, "--inplace takes a project's folder, and '%s' is none",
				   root);
	if (in_tree_find(job->arena, root, SIZE_MAX, &tree, err) < 0)
		return -1;
	*out = tree.found;
	if (out->count)
		return 0;
	error_input(err,
		    "no setup.py in or below '%s' has ext_modules, and no Cython or CMake file "
		    "makes a module",
		    root);
	if (!tree.loaders.count)
		return error_advice(err, "Name the project's folder, or an extension's own.");
	error_advice(err, "%s compiles at import, for which the environment needs compilers:",
		     tree.loaders.items[0]);
	return error_fix(err, "envd install --compilers always");
}

/*
 * Beside extensions that have a setup.py, files that none builds are often leftovers. If the error
 * is about such files, it becomes a warning.
 */
static bool drops(struct job *job, const struct extensions *all, struct extension *failed,
		  const struct error *err)
{
	if (failed->found->kind == EXTENSION_SETUP ||
	    (err->status != STATUS_BUILD && err->status != STATUS_PROBLEM))
		return false;
	VEC_EACH(other, all)
		failed->is_dropped |= other->found->kind == EXTENSION_SETUP;
	if (failed->is_dropped)
		report_warning(job->reporter, cause_name(err->cause), "%s", err->message);
	return failed->is_dropped;
}

/* One that fails to build does not keep the others from being built. The first is the error. */
static int build_all(struct job *job, const struct destination *destination,
		     const struct extensions *extensions, struct error *err)
{
	cJSON *list = cJSON_AddArrayToObject(job->result, "extensions");
	int result = 0;

	VEC_EACH(extension, extensions) {
		cJSON *shown = json_new(job->arena);
		struct error failure = {0};

		if (extension->is_dropped)
			continue;
		if (build_extension(job, destination, extension, shown, &failure) == 0) {
			cJSON_AddItemToArray(list, cJSON_Duplicate(shown, true));
		} else if (drops(job, extensions, extension, &failure)) {
			continue;
		} else if (failure.status != STATUS_BUILD) {
			*err = failure;
			return -1;
		} else if (result < 0) {
			report_warning(job->reporter, cause_name(failure.cause), "%s",
				       failure.message);
		} else {
			*err = failure;
			result = -1;
		}
	}
	return result;
}

/* All are planned first, so that a refusal comes before any compiling. */
int build_in_tree(struct job *job, const struct destination *destination, const char *root,
		  struct error *err)
{
	struct request request = destination->existing.lock->request, asked = {0};
	struct project_extensions found = {0};
	struct extensions extensions = {0};
	struct arena *arena = job->arena;
	const struct lock *fullest = NULL;
	struct folder inputs;

	if (asking_build_variables(job, &asked, err) < 0 ||
	    find_extensions(job, root, &found, err) < 0 ||
	    folder_scan(arena, root, FOLDER_BUILD_INPUTS, &inputs, err) < 0)
		return -1;
	request_merge(arena, job->matrix, &request, &asked);
	VEC_EACH(each, &found) {
		const char *name = each->name ? name_normalise(arena, each->name) : IN_TREE_NAME;

		VEC_PUSH(arena, &extensions,
			 extension_of(arena, each, &inputs,
				      request_build_variables(arena, &request, name)));
	}
	VEC_EACH(extension, &extensions) {
		if (plan_extension(job, destination, extension, err) < 0 &&
		    !drops(job, &extensions, extension, err))
			return -1;
		if (!extension->is_dropped && (!fullest || extension->lock->toolchain.nvcc))
			fullest = extension->lock;
	}
	destination_show(job, destination, fullest);
	return build_all(job, destination, &extensions, err);
}
