/* What a build works with: its source, its own prefix and its toolchain. */
#include "base/file.h"
#include "build/workspace.h"
#include "db/recipe.h"
#include "install/build_prefix.h"
#include "install/build_retry.h"
#include "install/fetch_list.h"
#include "project/package_info.h"
#include "sources/source_tree.h"
#include "sources/toolkits.h"
#include "store/usage.h"

/* conda's compilers have their prefix written into them, so they get one of their own. */
static int link_conda_toolchain(struct catalog *catalog, const struct fetch_list *list,
				bool is_kept, const char **folder, struct error *err)
{
	struct env_spec spec = {0};
	const struct build_prefix wanted = {.spec = &spec, .is_kept = is_kept};

	VEC_EACH(item, list)
		if (item->package->kind == LOCKED_TOOLCHAIN &&
		    text_equal(item->package->artifact.source, SOURCE_CONDA))
			VEC_PUSH(catalog->arena, &spec.packages, fetch_item_for_env(item));
	return spec.packages.count ? build_prefix_make(catalog, &wanted, folder, err) : 0;
}

/* People build these again after each edit. Without a sandbox, a build could change its tools. */
static bool keeps_tools(const struct build_spec *work)
{
	return work->objects.folder && work->torch_version && work->sandbox != SANDBOX_OFF;
}

static int find_toolkit(struct catalog *catalog, const struct toolchain *toolchain,
			const struct fetch_list *list, const char *conda_prefix,
			struct cuda_toolkit *out, struct error *err)
{
	const char *origin = toolchain->nvcc_origin;

	if (text_equal(origin, SOURCE_CONDA)) {
		out->layout = TOOLKIT_CONDA;
		VEC_PUSH(catalog->arena, &out->trees, conda_prefix);
	} else if (text_equal(origin, SOURCE_SYSTEM)) {
		out->layout = TOOLKIT_LOCAL;
		VEC_EACH(toolkit, local_toolkits_find(catalog))
			if (!out->trees.count && text_equal(toolkit->nvcc, toolchain->nvcc))
				VEC_PUSH(catalog->arena, &out->trees, toolkit->home);
	} else {
		out->layout = text_equal(origin, SOURCE_DEBIAN) ? TOOLKIT_DEBIAN : TOOLKIT_REDIST;
		VEC_EACH(item, list)
			if (text_equal(item->package->artifact.source, origin))
				VEC_PUSH(catalog->arena, &out->trees, item->entry->tree);
	}
	if (out->trees.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_TOOLKIT_MISSING,
		  "the lock builds with the machine's own nvcc %s, and there is none here",
		  toolchain->nvcc);
	error_advice(err, "Name it with --cuda-home, or have envd choose another:");
	return error_fix(err, "envd install --refresh");
}

/* ccache needs the compiler to list the headers that it reads, which early nvcc 10 cannot. */
static bool can_reuse_objects(const struct toolchain *toolchain, bool with_cuda)
{
	return locked_find(&toolchain->packages, "ccache", LOCKED_TOOLCHAIN) &&
	       (!with_cuda || range_holds(">=10.2", toolchain->nvcc));
}

int build_prepare_toolchain(struct catalog *catalog, const struct locked_set *set,
			    struct fetch_list list, bool with_cuda, const char *folder,
			    struct build_spec *work, struct error *err)
{
	struct cuda_toolkit *toolkit = NEW(catalog->arena, struct cuda_toolkit);

	fetch_list_add(catalog->arena, &list, &set->toolchain.packages);
	if (fetch_list_download(catalog, &list, err) < 0 ||
	    link_conda_toolchain(catalog, &list, keeps_tools(work), &folder, err) < 0)
		return -1;
	if (work->objects.tools && can_reuse_objects(&set->toolchain, with_cuda))
		work->objects.ccache = path_join(catalog->arena, folder, "bin/ccache");
	if (text_equal(set->toolchain.gcc_origin, SOURCE_CONDA))
		work->compiler_prefix = folder;
	if (!with_cuda)
		return 0;
	work->toolkit = toolkit;
	work->targets = set->stack.targets;
	work->needs_cuda = true;
	return find_toolkit(catalog, &set->toolchain, &list, folder, toolkit, err);
}

/*
 * A build's requirements are of two kinds: CUDA headers, which join its toolchain, and the rest,
 * which go into its prefix.
 */
static struct fetch_list requirements_of(struct arena *arena, const struct locked_build *build,
					 bool of_toolchain)
{
	struct fetch_list all = {0}, chosen = {0};

	fetch_list_add(arena, &all, &build->requires);
	VEC_EACH(item, &all)
		if ((item->package->kind == LOCKED_TOOLCHAIN) == of_toolchain)
			VEC_PUSH(arena, &chosen, *item);
	return chosen;
}

static int prepare_libraries(struct catalog *catalog, const struct locked_package *package,
			     const char *prefix, struct build_libraries *out, struct error *err)
{
	const struct locked_packages *packages = &package->build->libraries;
	struct arena *arena = catalog->arena;
	const char *include = path_join(arena, prefix, "include");
	struct fetch_list list = {0};

	if (!packages->count)
		return 0;
	fetch_list_add(arena, &list, packages);
	if (fetch_list_download(catalog, &list, err) < 0)
		return -1;
	out->prefix = prefix;
	out->bundle =
		arena_printf(arena, "%s.libs", name_normalise(arena, path_name(package->name)));
	VEC_EACH(item, &list)
		VEC_PUSH(arena, &out->trees, item->entry->tree);
	VEC_PUSH(arena, &out->folders, include);
	VEC_EACH(row, &catalog->matrix->names.headers)
		if (row->folder && locked_find(packages, row->package, LOCKED_TOOLCHAIN))
			strings_add_once(arena, &out->folders,
					 path_join(arena, include, row->folder));
	return link_conda_toolchain(catalog, &list, false, &prefix, err);
}

static int prepare_prefix(struct catalog *catalog, const struct source_build *source,
			  struct build_spec *work, struct error *err)
{
	const struct locked_build *build = source->package->build;
	const struct foreign_packages *foreign = source->foreign;
	struct fetch_list list = requirements_of(catalog->arena, build, false);
	struct env_spec spec;
	struct build_prefix wanted = {.spec = &spec, .is_kept = keeps_tools(work)};

	VEC_EACH(reference, &build->uses)
		fetch_list_add(
			catalog->arena, &list,
			&(struct locked_packages){
				.items = locked_dereference(&source->set->packages, *reference),
				.count = 1});
	if (foreign) {
		wanted.foreign_folders = foreign->folders;
		work->torch_prefix = foreign->prefix;
		strings_add_once(catalog->arena, &work->readable, foreign->prefix);
		strings_add_once(catalog->arena, &work->readable, foreign->base);
		strings_extend(catalog->arena, &work->readable, &foreign->folders);
	}
	if (fetch_list_download(catalog, &list, err) < 0 ||
	    fetch_list_env_spec(catalog, source->set, &list, &spec, err) < 0)
		return -1;
	return build_prefix_make(catalog, &wanted, &work->prefix, err);
}

static int prepare_source(struct catalog *catalog, const struct source_build *source,
			  struct build_spec *work, struct error *err)
{
	struct arena *arena = catalog->arena;
	struct locked_package *package = source->package;
	const cJSON *recipe, *modules, *each;
	const char *subdirectory = package->build->subdirectory;
	struct source_tree tree;
	struct package_info project;

	if (source->copy) {
		work->source = source->copy;
		work->subdirectory = subdirectory;
		work->backend = BACKEND_IN_PLACE;
		work->follows_links = true;
		work->objects.folder = source->tree;
		return 0;
	}
	if (source_tree_open(catalog, &package->artifact, subdirectory, &tree, err) < 0 ||
	    source_read(catalog, &package->artifact, subdirectory, &project, err) < 0 ||
	    build_recipe(catalog->arena, catalog->matrix, package->build, &recipe, err) < 0)
		return -1;
	work->source = tree.top;
	work->subdirectory = tree.subdirectory;
	work->git_folder = tree.git_folder;
	work->editable = package->artifact.is_editable;
	work->objects.folder = work->editable ? tree.top : NULL;
	work->follows_links = text_equal(package->artifact.source, SOURCE_PATH) &&
			      path_is_folder(package->artifact.path);
	work->backend = project.backend;
	work->backend_path = project.backend_path;
	work->has_recipe = recipe;
	work->recipe_source = recipe_source(recipe, package->build->label);
	work->variables = recipe_variables(arena, recipe, work->recipe_source,
					   package->build->uses_cuda ? &source->set->stack.targets
								     : &(struct capabilities){0});
	modules = json_get(recipe, "modules");
	cJSON_ArrayForEach(each, modules)
		VEC_PUSH(arena, &work->modules,
			 (struct recipe_module){json_string_or(each, "name", ""),
						recipe_module(recipe, each)});
	return 0;
}

int build_prepare(struct catalog *catalog, struct arena *arena, const struct source_build *source,
		  struct build_spec *work, struct error *err)
{
	const struct locked_set *set = source->set;
	const struct locked_package *package = source->package;
	const struct locked_build *build = package->build;
	const struct artifact *artifact = &package->artifact;
	const char *identity = build->key         ? build->key
			       : artifact->commit ? artifact->commit
						  : artifact->sha256;
	const struct strings variables =
		request_build_variables(arena, &set->request, package->name);
	const char *scratch, *tools;

	*work = (struct build_spec){
		.name = text_equal(package->version, "0")
				? package->name
				: arena_printf(arena, "%s %s", package->name, package->version),
		.torch_version = build->uses_torch ? set->stack.torch : NULL,
		.matrix = catalog->matrix,
		.log_path =
			catalog_home_path(catalog, "logs",
					  arena_printf(arena, "%s-%.12s%s%s.log", package->name,
						       identity, build->tools_date ? "-" : "",
						       build->tools_date ? build->tools_date : "")),
		.reporter = catalog->reporter,
		.objects.home = catalog->settings->home,
		.fault = source->fault,
		.jobs = catalog->settings->jobs,
		.sandbox = catalog->settings->sandbox,
	};
	if (build_refuse_repeat(catalog, source, err) < 0 ||
	    scratch_make(arena, catalog->settings->home, "build", &scratch, err) < 0 ||
	    workspace_plain_folder(arena, scratch, &tools, err) < 0)
		return -1;
	work->prefix = path_join(arena, tools, "prefix");
	work->output_folder = path_join(arena, scratch, "wheel");
	if (prepare_source(catalog, source, work, err) < 0 ||
	    (build->uses_torch &&
	     build_tools_key(catalog, source, &work->objects.tools, err) < 0) ||
	    (build->uses_toolchain &&
	     build_prepare_toolchain(catalog, set, requirements_of(catalog->arena, build, true),
				     build->uses_cuda, path_join(arena, tools, "toolchain"), work,
				     err) < 0) ||
	    prepare_libraries(catalog, package, path_join(arena, tools, "libraries"),
			      &work->libraries, err) < 0 ||
	    prepare_prefix(catalog, source, work, err) < 0 ||
	    folder_make(work->output_folder, err) < 0)
		return -1;
	strings_extend(arena, &work->variables, &variables);
	return folder_make(path_parent(arena, work->log_path), err);
}
