#include "install/build_target.h"

#include <stdio.h>

#include "base/file.h"
#include "build/object_cache.h"
#include "formats/python/requirement.h"
#include "install/build_retry.h"
#include "install/loop.h"
#include "install/request_reader.h"
#include "project/in_tree.h"

#include "store/usage.h"

/* The planner needs a name, and an extension's setup.py often gives none, or that of a recipe. */
#define IN_TREE_NAME "extension-in-tree"

struct extension {
	struct context *context;
	const struct build_target *target;
	const struct project_extension *found;
	const char *folder; /* from the tree's root */
	struct strings variables;
	struct folder shared;
	struct target_build *build;
	bool is_dropped;
	struct artifact planned; /* the source as the planner knows it */
};

struct extensions VEC(struct extension);

/* Puts the extension's own name into a message of the planner's. */
static int call_by_name(struct arena *arena, const char *name, struct error *err)
{
	const char *unversioned =
		text_replace(arena, err->message, IN_TREE_NAME " 0 ", IN_TREE_NAME " ");

	snprintf(err->message, sizeof(err->message), "%s",
		 text_replace(arena, unversioned, IN_TREE_NAME, name));
	return -1;
}

/* Gives the copy of an extension that has no setup.py one of envd's. */
static int complete_copy(const struct extension *extension, const char *folder, struct error *err)
{
	const enum extension_kind kind = extension->found->kind;

	return kind == EXTENSION_SETUP
		       ? 0
		       : generated_setup_write(kind, folder, extension->target->existing.torch,
					       err);
}

/* The planner needs a setup.py to read. */
static int folder_to_plan(const struct extension *extension, const char **out, struct error *err)
{
	struct context *context = extension->context;
	const char *own = path_join(context->arena, extension->shared.root, extension->folder);
	struct folder inputs;

	*out = own;
	if (extension->found->kind == EXTENSION_SETUP)
		return 0;
	if (folder_scan(context->arena, own, FOLDER_BUILD_INPUTS, &inputs, err) < 0 ||
	    scratch_make(context->arena, context->settings.home, "source", out, err) < 0 ||
	    folder_copy(&inputs, *out, err) < 0)
		return -1;
	return complete_copy(extension, *out, err);
}

/*
 * Like an editable's, its key covers only what is compiled. Unlike that, it covers no local path.
 */
static int plan_extension(struct extension *extension, struct error *err)
{
	struct context *context = extension->context;
	struct arena *arena = context->arena;
	const char *root = extension->shared.root, *shared, *folder = extension->planned.path;
	const char *name = *extension->folder ? extension->folder : path_name(root);
	struct request request = {.requirements = strings_split(arena, IN_TREE_NAME, ""),
				  .editables = strings_split(arena, IN_TREE_NAME, ""),
				  .build_variables = extension->variables};
	struct locked_package *package;

	/* What a failed build has shown is kept under the first plan's folder. */
	if (!folder && folder_to_plan(extension, &folder, err) < 0)
		return -1;
	VEC_PUSH(arena, &request.sources, arena_printf(arena, IN_TREE_NAME "=%s", folder));
	if (build_target_plan(context, extension->target, &request, extension->build, err) < 0)
		return call_by_name(arena, name, err);
	if (folder_hash(arena, context->settings.home, &extension->shared, &shared, err) < 0)
		return -1;
	package = extension->build->source.package;
	extension->planned = package->artifact;
	package->version = "0";
	package->artifact.is_editable = false;
	package->artifact.sha256 =
		sha256_of(arena, slice_of(arena_printf(arena, BACKEND_IN_PLACE " %s %s",
						       package->artifact.sha256, shared)));
	package->build->subdirectory = *extension->folder ? extension->folder : NULL;
	extension->build->plan.set.request.build_variables = extension->variables;
	/* The set's packages are sorted by name, so the one that is renamed is a copy. */
	extension->build->source.package = arena_memdup(arena, package, sizeof(*package));
	extension->build->source.package->name = name;
	return 0;
}

/*
 * Objects that a folder's earlier builds have left are only as good as all that it has ever held.
 * So what is linked from them is kept under a key of that folder's own, which no other clone asks
 * for.
 */
static int confine_key_to_folder(struct extension *extension, const struct source_build *source,
				 struct error *err)
{
	struct catalog *catalog = extension->context->catalog;
	struct build_spec spec = {
		.source = source->copy,
		.sandbox = catalog->settings->sandbox,
		.objects = {.home = catalog->settings->home, .folder = source->tree}};
	struct locked_build *build = source->package->build;
	struct stat status;

	if (build_tools_key(catalog, source, &spec.objects.tools, err) < 0)
		return -1;
	if (!object_cache_has_folder(catalog->arena, &spec))
		return 0;
	if (stat(source->tree, &status) < 0)
		return error_errno(err, "cannot read '%s'", source->tree);
	build->key = sha256_of(catalog->arena,
			       slice_of(arena_printf(catalog->arena, "%s %ju %s", build->key,
						     (uintmax_t)status.st_ino, source->tree)));
	if (build_look_up(catalog, source->package, &extension->build->entry, err) < 0)
		return -1;
	extension->build->reused = extension->build->entry;
	return 0;
}

static int compile_extension(struct extension *extension, struct source_build source,
			     struct error *err)
{
	struct context *context = extension->context;
	AUTO_ARENA struct arena *scratch = arena_new();

	if (scratch_make(scratch, context->settings.home, "source", &source.copy, err) < 0 ||
	    in_tree_copy(&extension->shared, extension->folder, source.copy, err) < 0 ||
	    complete_copy(extension, path_join(scratch, source.copy, extension->folder), err) < 0 ||
	    confine_key_to_folder(extension, &source, err) < 0)
		return -1;
	if (extension->build->reused)
		return 0;
	return build_run(context->catalog, &source, &extension->build->entry, err);
}

/* A Python file that is there already may be the user's own, and is never replaced. */
static int deliver(const struct extension *extension, struct built_extension *out,
		   struct error *err)
{
	struct context *context = extension->context;
	const struct store_entry *entry = extension->build->entry;

	struct arena *arena = context->arena;

	VEC_EACH(file, &entry->files) {
		const char *place = path_join(arena, extension->shared.root, file->path);
		const bool is_python = text_ends(file->path, ".py");

		if (strstr(file->path, ".dist-info/"))
			continue;
		if (!(is_python && path_exists(place)) &&
		    build_deliver(arena, path_join(arena, entry->tree, file->path), place, err) < 0)
			return -1;
		VEC_PUSH(arena, is_python ? &out->generated : &out->modules, file->path);
	}
	if (out->modules.count)
		return 0;
	if (!extension->found->switches.count)
		return error_set(err, STATUS_BUILD, CAUSE_BUILD_FAILED,
				 "%s failed to build\nIts build ended without compiling a module.",
				 extension->build->source.package->name);
	report_note(context->reporter, "%s compiles no module unless --build-env sets %s",
		    extension->build->source.package->name,
		    strings_in_words(arena, &extension->found->switches, "or"));
	return 0;
}

/* For the loop. The extension comes planned, and is planned again where that may mend its build. */
static int attempt_build(void *state, struct error *err)
{
	struct extension *extension = state;
	struct catalog *catalog = extension->context->catalog;
	struct source_build source = extension->build->source;
	struct build_fault fault = {0};
	int reason;

	source.planned = &extension->planned;
	source.tree = extension->shared.root;
	source.fault = &fault;
	if (build_target_look_up(catalog, extension->build, err) < 0)
		return -1;
	if (extension->build->reused || compile_extension(extension, source, err) == 0)
		return REPLAN_NONE;
	reason = build_retry(catalog, &source, err);
	return reason < 0 || plan_extension(extension, err) < 0 ? -1 : reason;
}

static int build_extension(struct extension *extension, struct built_extensions *built,
			   struct error *err)
{
	const struct target_build *build = extension->build;
	struct built_extension done = {.folder = *extension->folder ? extension->folder : "."};

	if (replan_until_done(attempt_build, extension, err) < 0 ||
	    build_target_check(extension->context, extension->target, build, err) < 0 ||
	    deliver(extension, &done, err) < 0)
		return -1;
	done.key = build->source.package->build->key;
	done.reused = build->reused;
	VEC_PUSH(extension->context->arena, built, done);
	return 0;
}

static struct extension extension_of(struct context *context, const struct build_target *target,
				     const struct project_extension *found,
				     const struct folder *inputs, struct strings variables)
{
	struct arena *arena = context->arena;
	struct extension extension = {.context = context,
				      .target = target,
				      .found = found,
				      .folder = found->folder,
				      .build = NEW(arena, struct target_build),
				      .shared = in_tree_shared(arena, inputs, found->folder)};

	strings_extend(arena, &extension.variables, &variables);
	if (found->kind == EXTENSION_CYTHON)
		VEC_PUSH(arena, &extension.variables,
			 arena_printf(arena, "ENVD_MODULES=%s",
				      strings_join(arena, &found->modules, " ")));
	return extension;
}

int build_extension_in_place(struct context *context, const struct build_target *target,
			     const struct project_extension *extension, struct strings variables,
			     struct built_extensions *built, struct error *err)
{
	struct extension planned;
	struct folder inputs;

	if (folder_scan(context->arena, ".", FOLDER_BUILD_INPUTS, &inputs, err) < 0)
		return -1;
	planned = extension_of(context, target, extension, &inputs, variables);
	if (plan_extension(&planned, err) < 0)
		return -1;
	return build_extension(&planned, built, err);
}

static int find_extensions(struct context *context, const char *root,
			   struct project_extensions *out, struct error *err)
{
	struct in_tree tree;

	if (!path_is_folder(root))
		return error_input(err, "--inplace takes a project's folder, and '%s' is none",
				   root);
	if (in_tree_find(context->arena, root, SIZE_MAX, &tree, err) < 0)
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
 * Where some extensions have a setup.py, Cython or CMake files that none of them builds are often
 * leftovers. So an error about such files becomes a warning, and they are dropped.
 */
static bool drop_if_leftover(struct context *context, const struct extensions *all,
			     struct extension *failed, const struct error *err)
{
	if (failed->found->kind == EXTENSION_SETUP ||
	    (err->status != STATUS_BUILD && err->status != STATUS_PROBLEM))
		return false;
	VEC_EACH(other, all)
		failed->is_dropped |= other->found->kind == EXTENSION_SETUP;
	if (failed->is_dropped)
		report_warning(context->reporter, cause_name(err->cause), "%s", err->message);
	return failed->is_dropped;
}

/* One that fails to build does not keep the others from being built. The first is the error. */
static int build_each(struct context *context, const struct extensions *extensions,
		      struct built_extensions *built, struct error *err)
{

	int result = 0;

	VEC_EACH(extension, extensions) {

		struct error failure = {0};

		if (extension->is_dropped || build_extension(extension, built, &failure) == 0 ||
		    drop_if_leftover(context, extensions, extension, &failure))
			continue;
		if (failure.status != STATUS_BUILD) {
			*err = failure;
			return -1;
		}
		if (result < 0) {
			report_warning(context->reporter, cause_name(failure.cause), "%s",
				       failure.message);
		} else {
			*err = failure;
			result = -1;
		}
	}
	return result;
}

/* All are planned first, so that a refusal comes before any compiling. */
int build_all_in_place(struct context *context, const struct build_target *target, const char *root,
		       const struct locked_set **set, struct built_extensions *built,
		       struct error *err)
{
	struct request request = target->existing.set->request, asked = {0};
	struct project_extensions found = {0};
	struct extensions extensions = {0};
	struct arena *arena = context->arena;
	const struct locked_set *shown = NULL;
	struct folder inputs;

	if (request_add_build_variables(context, &asked, err) < 0 ||
	    find_extensions(context, root, &found, err) < 0 ||
	    folder_scan(arena, root, FOLDER_BUILD_INPUTS, &inputs, err) < 0)
		return -1;
	request_merge(arena, context->matrix, &request, &asked);
	VEC_EACH(each, &found) {
		const char *name = each->name ? name_normalise(arena, each->name) : IN_TREE_NAME;

		VEC_PUSH(arena, &extensions,
			 extension_of(context, target, each, &inputs,
				      request_build_variables(arena, &request, name)));
	}
	VEC_EACH(extension, &extensions) {
		if (plan_extension(extension, err) < 0 &&
		    !drop_if_leftover(context, &extensions, extension, err))
			return -1;
		if (!extension->is_dropped && (!shown || extension->build->plan.set.toolchain.nvcc))
			shown = &extension->build->plan.set;
	}
	*set = shown;
	return build_each(context, &extensions, built, err);
}
