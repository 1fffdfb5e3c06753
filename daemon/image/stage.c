#include "image/stage.h"

#include "base/file.h"
#include "build/workspace.h"
#include "env/elsewhere.h"
#include "install/apply.h"
#include "install/bridges.h"
#include "install/prefix_compilers.h"
#include "install/prefix_variables.h"
#include "install/wheel_binaries.h"

static int fetch_and_build(const struct context *context, struct application *apply,
			   struct error *err)
{
	const struct binary_review review = {
		.context = context, .apply = apply, .host = &apply->set->host};

	if (apply_find_builds(apply, err) < 0 || apply_fetch_for_builds(apply, err) < 0 ||
	    apply_build(apply, false, err) < 0 || apply_fetch(apply, err) < 0)
		return -1;
	VEC_EACH(item, &apply->packages)
		if (item->package->build &&
		    built_wheel_check_requirements(apply->catalog, apply->set, item, err) < 0)
			return -1;
	return wheel_binaries_review(&review, err) < 0 ? -1 : 0;
}

static int describe_prefix(const struct application *apply, struct fetch_list *packages,
			   struct env_spec *spec, struct error *err)
{
	struct catalog *catalog = apply->catalog;
	const struct locked_set *set = apply->set;
	struct strings variables = {0};

	VEC_EACH(item, &apply->packages)
		if (item->package->kind != LOCKED_TOOLCHAIN)
			VEC_PUSH(catalog->arena, packages, *item);
	if (apply_add_pip(catalog, set, packages, err) < 0 ||
	    fetch_list_env_spec(catalog, set, packages, spec, err) < 0 ||
	    bridges_of_set(catalog->arena, catalog->matrix, set, &spec->bridges, err) < 0 ||
	    variables_expose(catalog, set, IMAGE_PREFIX, packages, spec, err) < 0)
		return -1;
	compilers_expose(catalog, set, IMAGE_PREFIX, spec);
	/* An image is often read-only, so torch has to keep what it compiles in the user's home. */
	VEC_EACH(variable, &spec->variables)
		if (!text_starts(*variable, "TORCH_EXTENSIONS_DIR=" IMAGE_PREFIX))
			VEC_PUSH(catalog->arena, &variables, *variable);
	spec->variables = variables;
	spec->preloads = apply->spec.preloads;
	return 0;
}

static struct part *add_part(struct arena *arena, struct stage *stage, const char *name,
			     enum part_kind kind)
{
	struct part *part = NEW(arena, struct part);

	*part = (struct part){.name = name, .kind = kind};
	VEC_PUSH(arena, &stage->parts, part);
	return part;
}

/* From a package's id to its part. */
static struct map add_package_parts(struct arena *arena, const struct fetch_list *packages,
				    struct stage *stage)
{
	struct map parts = {0};

	VEC_EACH(item, packages) {
		const struct locked_package *package = item->package;
		const enum part_kind kind =
			package->kind == LOCKED_NATIVE ? PART_NATIVE : PART_PYTHON;

		map_put(arena, &parts, fetch_item_for_env(item).id,
			add_part(arena, stage,
				 arena_printf(arena, "%s %s", package->name, package->version),
				 package->build ? PART_BUILT : kind));
	}
	return parts;
}

/* A package's own bytecode goes by dates that the image does not keep. It is deleted, not only left
 * out, so that the interpreter starts the same way on every machine. */
static int remove_bytecode(struct arena *arena, const char *folder, struct error *err)
{
	struct strings paths = {0};

	if (tree_list_all(arena, folder, &paths, err) < 0)
		return -1;
	VEC_EACH(path, &paths)
		if (text_equal(path_name(*path), "__pycache__") &&
		    tree_remove(path_join(arena, folder, *path)) < 0)
			return error_errno(err, "cannot remove '%s/%s'", folder, *path);
	return 0;
}

static int list_files(struct arena *arena, const struct fetch_list *packages,
		      const struct map *owners, struct stage *stage, struct error *err)
{
	const struct map parts = add_package_parts(arena, packages, stage);
	struct part *compilers = add_part(arena, stage, "compilers", PART_NATIVE);
	struct part *own = add_part(arena, stage, "envd", PART_ENVD);
	struct strings paths = {0};

	if (tree_list_all(arena, stage->folder, &paths, err) < 0)
		return -1;
	strings_sort(&paths);
	VEC_EACH(path, &paths) {
		const struct staged_file file = {*path, path_join(arena, stage->folder, *path)};
		const char *id = map_get(owners, *path);
		struct part *part = id ? map_get(&parts, id) : NULL;
		struct stat status;

		if (lstat(file.source, &status) < 0)
			return error_errno(err, "cannot read '%s'", file.source);
		/* A layer gets the folders that its files are in. */
		if (S_ISDIR(status.st_mode) && folder_names(arena, file.source).count)
			continue;
		if (!part)
			part = path_is_within(*path, STAGED_TOOLCHAIN) ? compilers : own;
		VEC_PUSH(arena, &part->files, file);
		part->size += S_ISREG(status.st_mode) ? status.st_size : 0;
	}
	return 0;
}

int stage_make(struct context *context, const struct locked_set *set, const char *scratch,
	       struct stage *out, struct error *err)
{
	struct application apply = {.catalog = context->catalog, .set = &out->set};
	const char *parent = path_absolute(context->arena, scratch);
	struct arena *arena = context->arena;
	struct fetch_list packages = {0};
	struct map owners = {0};
	struct env_spec spec;

	*out = (struct stage){.scratch = parent};
	if (set_make_portable(context, set, &out->set, err) < 0 ||
	    fetch_and_build(context, &apply, err) < 0 ||
	    describe_prefix(&apply, &packages, &spec, err) < 0)
		return -1;
	/* The compilers' scripts would quote any other path, which could then not be replaced. */
	if (out->set.toolchain.is_installed &&
	    workspace_plain_folder(arena, scratch, &parent, err) < 0)
		return -1;
	out->folder = path_join(arena, parent, "prefix");
	out->programs = spec.programs;
	out->variables = spec.variables;
	if (env_populate_elsewhere(arena, out->folder, IMAGE_PREFIX, &spec, context->reporter,
				   &owners, err) < 0 ||
	    stage_add_compilers(context->catalog, out, err) < 0 ||
	    remove_bytecode(arena, out->folder, err) < 0)
		return -1;
	return list_files(arena, &packages, &owners, out, err);
}
