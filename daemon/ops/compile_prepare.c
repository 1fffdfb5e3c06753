/* What a build works with: its source, its own prefix and its toolchain. */
#include "base/file.h"
#include "build/workspace.h"
#include "db/recipe.h"
#include "ops/compile.h"
#include "project/package_info.h"
#include "sources/source_tree.h"
#include "sources/toolkits.h"
#include "store/scratch.h"

/* conda's compilers have their prefix written into them, so they get one of their own. */
static int link_conda_toolchain(struct job *job, const struct stock *stock, const char *folder,
				struct error *err)
{
	struct env_spec spec = {0};

	VEC_EACH(item, stock)
		if (item->package->kind == LOCKED_TOOLCHAIN &&
		    text_equal(item->package->artifact.source, SOURCE_CONDA))
			VEC_PUSH(job->arena, &spec.packages, stocked_for_env(item));
	return spec.packages.count ? env_populate(folder, NULL, &spec, NULL, err) : 0;
}

static int find_toolkit(struct job *job, const struct toolchain *toolchain,
			const struct stock *stock, const char *conda_prefix,
			struct cuda_toolkit *out, struct error *err)
{
	const char *origin = toolchain->nvcc_origin;

	if (text_equal(origin, SOURCE_CONDA)) {
		out->layout = TOOLKIT_CONDA;
		VEC_PUSH(job->arena, &out->trees, conda_prefix);
	} else if (text_equal(origin, SOURCE_SYSTEM)) {
		out->layout = TOOLKIT_LOCAL;
		VEC_EACH(toolkit, local_toolkits_find(job->catalog))
			if (!out->trees.count && text_equal(toolkit->nvcc, toolchain->nvcc))
				VEC_PUSH(job->arena, &out->trees, toolkit->home);
	} else {
		out->layout = text_equal(origin, SOURCE_DEBIAN) ? TOOLKIT_DEBIAN : TOOLKIT_REDIST;
		VEC_EACH(item, stock)
			if (text_equal(item->package->artifact.source, origin))
				VEC_PUSH(job->arena, &out->trees, item->entry->tree);
	}
	if (out->trees.count)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_TOOLKIT_MISSING,
		  "the lock builds with the machine's own nvcc %s, and there is none here",
		  toolchain->nvcc);
	error_advice(err, "Name it with --cuda-home, or have envd choose another:");
	return error_fix(err, "envd install --refresh");
}

/* `stock` holds what this build adds to the lock's toolchain. */
static int prepare_toolchain(struct job *job, const struct lock *lock, struct stock stock,
			     bool with_cuda, const char *folder, struct build_job *work,
			     struct error *err)
{
	struct cuda_toolkit *toolkit = NEW(job->arena, struct cuda_toolkit);

	stock_add(job->arena, &stock, &lock->toolchain.packages);
	if (stock_fetch(job, &stock, err) < 0 || link_conda_toolchain(job, &stock, folder, err) < 0)
		return -1;
	if (text_equal(lock->toolchain.gcc_origin, SOURCE_CONDA))
		work->compiler_prefix = folder;
	if (!with_cuda)
		return 0;
	work->toolkit = toolkit;
	work->targets = lock->stack.targets;
	work->needs_cuda = true;
	return find_toolkit(job, &lock->toolchain, &stock, folder, toolkit, err);
}

int compile_toolchain(struct job *job, const struct lock *lock, bool with_cuda, const char *folder,
		      struct build_job *work, struct error *err)
{
	return prepare_toolchain(job, lock, (struct stock){0}, with_cuda, folder, work, err);
}

/* A build's requirements go into its prefix, but for the headers that go with its toolchain. */
static struct stock requirements_of(struct arena *arena, const struct locked_build *build,
				    bool of_toolchain)
{
	struct stock all = {0}, chosen = {0};

	stock_add(arena, &all, &build->requires);
	VEC_EACH(item, &all)
		if ((item->package->kind == LOCKED_TOOLCHAIN) == of_toolchain)
			VEC_PUSH(arena, &chosen, *item);
	return chosen;
}

static int prepare_prefix(struct job *job, const struct lock *lock,
			  const struct locked_build *build, const char *prefix, struct error *err)
{
	struct stock stock = requirements_of(job->arena, build, false);
	struct env_spec spec;

	VEC_EACH(reference, &build->uses)
		stock_add(job->arena, &stock,
			  &(struct locked_packages){
				  .items = locked_dereference(&lock->packages, *reference),
				  .count = 1});
	if (stock_fetch(job, &stock, err) < 0 || stock_spec(job, lock, &stock, &spec, err) < 0)
		return -1;
	return env_populate(prefix, NULL, &spec, NULL, err);
}

/* The build's own requirements come first on its import path, and the lender's packages after. */
static int borrow(struct arena *arena, const struct lock *lock, struct build_job *work,
		  struct error *err)
{
	const struct lender *lender = lock->lender;

	work->torch_prefix = lender->prefix;
	strings_add_once(arena, &work->readable, lender->prefix);
	strings_add_once(arena, &work->readable, lender->base);
	strings_extend(arena, &work->readable, &lender->folders);
	return file_write(arena_printf(arena, "%s/lib/python%s/site-packages/envd-lent.pth",
				       work->prefix, lock->python),
			  slice_of(strings_join(arena, &lender->folders, "\n")), 0666, err);
}

static int prepare_source(struct job *job, const struct lock *lock, struct locked_package *package,
			  struct build_job *work, struct error *err)
{
	struct arena *arena = job->arena;
	const cJSON *recipe, *modules, *each;
	const char *subdirectory = package->build->subdirectory;
	struct source_tree tree;
	struct package_info project;

	if (package->build->in_tree) {
		work->source = package->build->in_tree;
		work->subdirectory = subdirectory;
		work->backend = BACKEND_IN_PLACE;
		work->follows_links = true;
		return 0;
	}
	if (source_tree_open(job->catalog, &package->artifact, subdirectory, &tree, err) < 0 ||
	    source_read(job->catalog, &package->artifact, subdirectory, &project, err) < 0 ||
	    compile_recipe(job, package->build, &recipe, err) < 0)
		return -1;
	work->source = tree.top;
	work->subdirectory = tree.subdirectory;
	work->git_folder = tree.git_folder;
	work->editable = package->artifact.is_editable;
	work->follows_links = text_equal(package->artifact.source, SOURCE_PATH) &&
			      path_is_folder(package->artifact.path);
	work->backend = project.backend;
	work->backend_path = project.backend_path;
	work->has_recipe = recipe;
	work->recipe_source = recipe_source(recipe, package->build->label);
	work->variables = recipe_variables(arena, recipe, work->recipe_source,
					   package->build->uses_cuda ? &lock->stack.targets
								     : &(struct capabilities){0});
	modules = json_get(recipe, "modules");
	cJSON_ArrayForEach(each, modules)
		VEC_PUSH(arena, &work->modules,
			 (struct recipe_module){json_string_or(each, "name", ""),
						recipe_module(recipe, each)});
	return 0;
}

int compile_prepare(struct job *job, struct arena *arena, const struct lock *lock,
		    struct locked_package *package, struct build_job *work, struct error *err)
{
	const struct locked_build *build = package->build;
	const struct artifact *source = &package->artifact;
	const char *identity = build->key       ? build->key
			       : source->commit ? source->commit
						: source->sha256;
	const struct strings variables =
		request_build_variables(arena, &lock->request, package->name);
	const char *scratch, *tools;

	*work = (struct build_job){
		.name = text_equal(package->version, "0")
				? package->name
				: arena_printf(arena, "%s %s", package->name, package->version),
		.torch_version = build->uses_torch ? lock->stack.torch : NULL,
		.matrix = job->matrix,
		.log_path = job_in_home(
			job, "logs", arena_printf(arena, "%s-%.12s.log", package->name, identity)),
		.reporter = job->reporter,
		.jobs = job->settings.jobs,
		.sandbox = job->settings.sandbox,
	};
	if (scratch_make(arena, job->settings.home, "build", &scratch, err) < 0 ||
	    workspace_plain_folder(arena, scratch, &tools, err) < 0)
		return -1;
	work->prefix = path_join(arena, tools, "prefix");
	work->output_folder = path_join(arena, scratch, "wheel");
	if (prepare_source(job, lock, package, work, err) < 0 ||
	    (build->uses_toolchain &&
	     prepare_toolchain(job, lock, requirements_of(job->arena, build, true),
			       build->uses_cuda, path_join(arena, tools, "toolchain"), work,
			       err) < 0) ||
	    prepare_prefix(job, lock, build, work->prefix, err) < 0 ||
	    (lock->lender && borrow(arena, lock, work, err) < 0) ||
	    folder_make(work->output_folder, err) < 0)
		return -1;
	strings_extend(arena, &work->variables, &variables);
	return folder_make(path_parent(arena, work->log_path), err);
}
