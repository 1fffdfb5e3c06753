#include "build/wheel_build.h"

#include "base/file.h"
#include "base/json.h"
#include "build/editable.h"
#include "build/object_cache.h"
#include "formats/binary/elf.h"
#include "formats/python/metadata.h"
#include "formats/web/url.h"

static int add_module(struct arena *arena, const struct build_spec *spec, const char *project,
		      const struct recipe_module *module, const char *tree, struct error *err)
{
	const char *own = path_join(arena, project, module->name);
	const char *target = path_join(arena, tree, module->name);

	if (!path_stays_inside(module->name))
		return error_input(err, "the module '%s' lies outside the wheel", module->name);
	if (path_exists(target) || (spec->editable && path_exists(own)))
		return 0;
	if (path_exists(own))
		return file_copy(own, target, 0666, err);
	if (module->shipped.data)
		return file_write(target, module->shipped, 0666, err);
	return error_set(err, STATUS_BUILD, CAUSE_BUILD_FAILED,
			 "neither the source of %s nor its recipe has '%s'", spec->name,
			 module->name);
}

static int list_binaries(struct arena *arena, const char *tree, struct strings *out,
			 struct error *err)
{
	struct strings names;

	if (tree_list(arena, tree, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (elf_is_file(path_join(arena, tree, *name)))
			VEC_PUSH(arena, out, path_join(arena, tree, *name));
	return 0;
}

/* PEP 610: this is how pip knows an editable. */
static int add_direct_url(struct arena *arena, const char *project, const char *tree,
			  struct error *err)
{
	const struct strings folders = folder_find(arena, tree, "*.dist-info");
	cJSON *origin = json_new(arena);

	if (!folders.count)
		return 0;
	json_put(origin, "url", url_from_path(arena, project));
	cJSON_AddTrueToObject(cJSON_AddObjectToObject(origin, "dir_info"), "editable");
	return file_write(path_join(arena, folders.items[0], "direct_url.json"),
			  slice_of(json_compact(arena, origin)), 0666, err);
}

static int check_gpu_code(struct arena *arena, const struct build_spec *spec,
			  const struct strings *binaries, struct error *err)
{
	struct gpu_code code = {0};

	/* Many projects build their kernels only on request, and otherwise compile at import. */
	if (!binaries->count && !spec->has_recipe) {
		report_note(spec->reporter,
			    "%s has CUDA source, but its build compiled no module; if a variable "
			    "turns that on, set it with --build-env",
			    spec->name);
		return 0;
	}
	if (binaries_read(arena, binaries, &code, NULL, err) < 0)
		return -1;
	if (!code.cubins.count && !code.ptx.count)
		return backend_failure(spec, CAUSE_CPU_BUILD, "was built without GPU code",
				       "Its build script compiled no CUDA source.", err);
	const struct capabilities gaps = coverage_gaps(arena, spec->matrix, &code, &spec->targets);
	const struct strings missing = capabilities_texts(arena, &gaps);
	const struct strings found = gpu_targets_spell(arena, &code.cubins);
	const char *headline =
		arena_printf(arena, "was built with no code for compute capability %s",
			     strings_in_words(arena, &missing, "or"));
	const char *detail = arena_printf(arena, "Its build script chose %s by itself.",
					  found.count ? strings_in_words(arena, &found, "and")
						      : "PTX and no cubin");

	return gaps.count ? backend_failure(spec, CAUSE_EXTENSION_ARCH, headline, detail, err) : 0;
}

static int finish_wheel(struct arena *arena, const struct build_spec *spec,
			const struct workspace *space, const char *wheel, struct strings *in_place,
			struct error *err)
{
	const char *tree = path_join(arena, space->root, "wheel");
	const char *project =
		space->copy ? editable_copy_real(space->copy, space->project) : space->project;
	struct strings binaries = {0}, bundled = {0};

	/* The build could write here, and may have left a link. */
	if (tree_remove(tree) < 0)
		return error_errno(err, "cannot remove '%s'", tree);
	if (wheel_unpack(wheel, tree, err) < 0 ||
	    (space->copy && editable_copy_redirect(space->copy, tree, err) < 0))
		return -1;
	VEC_EACH(module, &spec->modules)
		if (add_module(arena, spec, project, module, tree, err) < 0)
			return -1;
	VEC_EACH(path, in_place)
		if (elf_is_file(*path))
			VEC_PUSH(arena, &binaries, *path);
	if (list_binaries(arena, tree, &binaries, err) < 0)
		return -1;
	/* Test data that only looks like a binary is left as it is. */
	VEC_EACH(path, &binaries)
		if (elf_drop_absolute_search_path(*path, err) < 0 && err->status != STATUS_USAGE)
			return -1;
	if (spec->needs_cuda && check_gpu_code(arena, spec, &binaries, err) < 0)
		return -1;
	if (libraries_bundle(arena, &spec->libraries, binaries, &bundled, err) < 0)
		return -1;
	VEC_EACH(path, &bundled)
		if (!path_is_within(*path, tree))
			VEC_PUSH(arena, in_place, *path);
	if (spec->editable && (add_direct_url(arena, project, tree, err) < 0 ||
			       editable_modules_record(in_place, spec->output_folder, err) < 0))
		return -1;
	return wheel_pack(tree, path_join(arena, spec->output_folder, path_name(wheel)), err);
}

static int run_with_objects(struct arena *arena, const struct build_spec *spec,
			    const struct workspace *space, const char **wheel, struct error *err)
{
	const struct object_cache cache = object_cache_open(arena, spec, space);
	const int result = backend_run(arena, spec, space, wheel, err);

	object_cache_keep(arena, &cache);
	if (result == 0)
		object_cache_report(arena, spec, space);
	return result;
}

int build_wheel(struct arena *arena, const struct build_spec *spec, const char **wheel,
		struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings in_place = {0};
	struct workspace space;
	struct folder before;
	const char *made;

	if (workspace_make(scratch, spec, &space, err) < 0 ||
	    (spec->editable &&
	     folder_scan(scratch, spec->source, FOLDER_MODULES, &before, err) < 0) ||
	    run_with_objects(scratch, spec, &space, &made, err) < 0 ||
	    (space.copy && editable_copy_deliver(space.copy, err) < 0) ||
	    (spec->editable && editable_modules_find(scratch, &before, &in_place, err) < 0))
		return -1;
	if (finish_wheel(scratch, spec, &space, made, &in_place, err) < 0) {
		if (err->status != STATUS_USAGE)
			return -1;
		return backend_failure(spec, CAUSE_BUILD_FAILED, "made a wheel that cannot be used",
				       arena_strdup(scratch, err->message), err);
	}
	*wheel = path_join(arena, spec->output_folder, path_name(made));
	return 0;
}

int build_ask(struct arena *arena, const struct build_spec *spec, const char *question,
	      struct slice *answer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct build_spec quiet = *spec;
	struct metadata metadata;
	struct workspace space;

	/* What is ported is said once, by the build. */
	quiet.reporter = NULL;
	if (workspace_make(scratch, &quiet, &space, err) < 0 ||
	    backend_ask(arena, spec, &space, question, answer, err) < 0)
		return -1;
	if (space.copy)
		*answer =
			slice_of(arena_strdup(arena, editable_copy_real(space.copy, answer->data)));
	if (text_equal(question, ASK_METADATA) &&
	    metadata_parse(scratch, *answer, &metadata, err) < 0)
		return backend_failure(spec, CAUSE_BUILD_FAILED,
				       "made metadata that cannot be used",
				       arena_strdup(scratch, err->message), err);
	return 0;
}
