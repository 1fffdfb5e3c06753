/*
 * What a project has to have made of itself: its own package, those in its folders, and its
 * extensions. An extension is built where it lies or installed, whichever its imports expect.
 */
#include <sys/param.h>

#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/web/url.h"
#include "project/merge/merger.h"

/* How the code gets at an extension's modules. */
struct extension_use {
	bool in_place, installed;
	enum reach reach;
	const struct code_use *import; /* where it is imported as an installed module */
};

enum {
	MOST_README_BYTES = 1 << 20
};

static const struct documented_build *documented_for(const struct project *project,
						     const char *folder)
{
	VEC_EACH(build, &project->documents.builds)
		if (text_equal(build->folder, folder))
			return build;
	return NULL;
}

/*
 * Adds a folder of the project as a package. This replaces its other needs, such as a README's "pip
 * install NAME", unless one of them already names a local path.
 */
static int add_own(struct merger *merger, struct project_need need, const char *name,
		   const char *folder, struct project_package **out, struct error *err)
{
	struct arena *arena = merger->arena;
	const char *url = url_from_path(arena, *folder ? folder : ".");

	*out = merger_package(merger, name_normalise(arena, name));
	(*out)->is_own = true;
	VEC_EACH(parsed, &(*out)->needs)
		if (parsed->requirement.url && url_to_path(arena, parsed->requirement.url) &&
		    !parsed->need.is_optional)
			return 0;
	(*out)->needs = (struct parsed_needs){0};
	(*out)->demand = DEMAND_NONE;
	(*out)->is_unavailable = false;
	need.text = arena_printf(arena, "%s @ %s", name, url);
	return merger_add(merger, &need, err);
}

static bool builds_module_at(struct arena *arena, const struct project_extension *extension,
			     const char *path)
{
	VEC_EACH(module, &extension->modules)
		if (text_equal(path_join(arena, extension->folder,
					 text_replace(arena, *module, ".", "/")),
			       path))
			return true;
	return false;
}

/*
 * The extension that builds an absent module, or NULL. Its setup.py may not show the names of its
 * modules, so the last resort is the innermost extension whose folder holds the module.
 */
static const struct project_extension *extension_of(struct arena *arena,
						    const struct project *project,
						    const struct code_use *module,
						    bool *is_installed)
{
	const struct project_extension *around = NULL;

	*is_installed = false;
	if (ffi_extension_of(&project->ffi, module->path))
		return NULL;
	VEC_EACH(extension, &project->extensions)
		if (builds_module_at(arena, extension, module->path))
			return extension;
	VEC_EACH(extension, &project->extensions) {
		if (extension->kind == EXTENSION_SETUP &&
		    strings_contain(&extension->modules, module->name) &&
		    !tree_is_within(module->path, path_join(arena, extension->folder, "src"))) {
			*is_installed = true;
			return extension;
		}
		if (tree_is_within(module->path, extension->folder) &&
		    (!around || strlen(extension->folder) >= strlen(around->folder)))
			around = extension;
	}
	return around;
}

static bool supplies_import(struct arena *arena, const struct project_extension *extension,
			    const char *import)
{
	const char *top = module_top(arena, import);

	VEC_EACH(module, &extension->modules)
		if (module_is_within(*module, top))
			return true;
	return extension->name &&
	       text_equal(name_normalise(arena, extension->name), name_normalise(arena, top));
}

/* A build script in one of the folders around the module, other than the root; or NULL. */
static const char *build_script_near(struct arena *arena, const struct project *project,
				     const char *path)
{
	static const char *const names[] = {"make.sh", "build.sh", "compile.sh", "Makefile"};

	while (strchr(path, '/')) {
		path = path_parent(arena, path);
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (project_tree_has(&project->tree, path_join(arena, path, names[i])))
				return path_join(arena, path, names[i]);
	}
	return NULL;
}

/* "README.md:12", for the first line of the README that copies or links the module; or NULL. */
static const char *instruction_on(struct arena *arena, const struct project *project,
				  const char *path)
{
	const char *command =
		arena_printf(arena, "*@(cp|mv|ln|wget|curl|clone) *%s*", path_name(path));

	VEC_EACH(file, &project->tree.files) {
		const char *text = path_matches("@(README|Readme|readme|INSTALL)?(.*)", *file)
					   ? project_text(arena, *file, MOST_README_BYTES)
					   : NULL;
		struct slice rest = slice_of(text ? text : ""), line;

		for (unsigned number = 1; slice_next(&rest, '\n', &line); number++)
			if (path_matches(command, slice_dup(arena, line)))
				return arena_printf(arena, "%s:%u", *file, number);
	}
	return NULL;
}

static struct missing_need describe_absent(struct arena *arena, const struct project *project,
					   const struct code_use *module)
{
	const char *advice = arena_printf(
		arena,
		"This is a fault of the project's own: it has no %s.py, and builds no such module.",
		module->path);
	const char *instruction = instruction_on(arena, project, module->path);
	const char *script = build_script_near(arena, project, module->path);
	const struct ffi_extension *ffi = ffi_extension_of(&project->ffi, module->path);

	if (ffi)
		advice = arena_printf(
			arena,
			"%s builds it with torch.utils.ffi, which torch 1.0 removed. Its C code "
			"is written for TH's tensors, which envd cannot port, and it is no "
			"unchanged "
			"copy of an extension that envd knows. Look for a branch of the project "
			"for PyTorch 1.0 or later.",
			ffi->origin);
	else if (instruction)
		advice = arena_printf(arena,
				      "%s says how to copy it in. envd changes no source of the "
				      "project's, so do that and install again.",
				      instruction);
	else if (script)
		advice = arena_printf(arena,
				      "It may be what %s builds. envd runs no such script, only "
				      "setup.py, Cython and CMake.",
				      script);
	VEC_EACH(submodule, &project->submodules)
		if (submodule->is_empty && path_is_within(module->path, submodule->path))
			advice = arena_printf(
				arena,
				"It lies in the submodule %s, which is empty: git submodule "
				"update --init %s",
				submodule->path, text_shell_word(arena, submodule->path));
	return (struct missing_need){module->name, module->origin, advice};
}

const char *project_module_file(struct arena *arena, const struct project *project,
				const struct code_use *module)
{
	const char *path = path_join(arena, project->tree.root, module->path);
	const char *folder = path_parent(arena, path);
	const struct strings names = folder_names(arena, folder);

	VEC_EACH(name, &names)
		if (module_is_within(*name, path_name(path)) &&
		    (text_ends(*name, ".so") || text_ends(*name, ".py")))
			return path_join(arena, folder, *name);
	return NULL;
}

static bool is_bridged(const struct project *project, const struct code_use *module)
{
	const struct ffi_extension *ffi = ffi_extension_of(&project->ffi, module->path);

	return ffi && ffi->bridge;
}

void project_find_unbuilt(struct arena *arena, const struct project *project,
			  struct missing_needs *all_missing)
{
	VEC_EACH(module, &project->code.absent) {
		bool is_installed, is_explained = false;
		const struct project_extension *extension =
			extension_of(arena, project, module, &is_installed);
		struct missing_need missing = describe_absent(arena, project, module);

		if (module->reach < REACH_MAIN || is_installed || is_bridged(project, module) ||
		    project_module_file(arena, project, module))
			continue;
		VEC_EACH(known, all_missing) {
			const struct project_package *package =
				map_get(&project->by_name, known->name);

			is_explained |= text_equal(known->name, module->name) ||
					(package && package->is_own) ||
					(extension && text_equal(known->origin, extension->origin));
		}
		if (extension && builds_module_at(arena, extension, module->path))
			missing.advice = arena_printf(arena, "%s makes it, and has not been built.",
						      extension->origin);
		if (!is_explained)
			VEC_PUSH(arena, all_missing, missing);
	}
}

static struct extension_use *find_uses(struct merger *merger)
{
	struct arena *arena = merger->arena;
	const struct project *project = merger->project;
	const struct project_extensions *extensions = &project->extensions;
	struct extension_use *uses = NEW_ARRAY(arena, struct extension_use, extensions->count);

	VEC_EACH(module, &project->code.absent) {
		bool is_installed;
		const struct project_extension *extension =
			extension_of(arena, project, module, &is_installed);
		struct extension_use *use = extension ? &uses[extension - extensions->items] : NULL;

		if (is_bridged(project, module))
			continue;
		if (!use) {
			/* A package's build may write modules, such as one with its version. */
			if (module->reach == REACH_MAIN && !project->package.is_package &&
			    !project_module_file(arena, project, module))
				VEC_PUSH(arena, &merger->project->faults,
					 describe_absent(arena, project, module));
			continue;
		}
		*(is_installed ? &use->installed : &use->in_place) = true;
		/* An optional extension is not compiled only for a file such as version.py. */
		if (is_installed || !extension->switches.count || !extension->modules.count ||
		    builds_module_at(arena, extension, module->path))
			use->reach = MAX(use->reach, module->reach);
		if (is_installed)
			map_put(arena, &merger->project->installed_modules, module->name,
				extension);
	}
	VEC_EACH(import, &project->code.imports) {
		VEC_EACH(extension, extensions) {
			struct extension_use *use = &uses[extension - extensions->items];

			if (import->is_standard || extension->kind != EXTENSION_SETUP ||
			    !supplies_import(arena, extension, import->name))
				continue;
			use->installed = true;
			if (!use->import || import->reach > use->import->reach)
				use->import = import;
			use->reach = MAX(use->reach, import->reach);
			map_put(arena, &merger->own_imports, import->name, extension);
			break;
		}
	}
	return uses;
}

/*
 * Values for the variables that switch the extension on, as a document gives them or else "1". A
 * document's other variables are not taken, since envd knows the CUDA and the GPUs here.
 */
static struct strings switches_for(struct arena *arena, const struct project *project,
				   const struct project_extension *extension, enum reach reach)
{
	struct strings variables = {0};

	VEC_EACH(name, &extension->switches) {
		const char *start = arena_printf(arena, "%s=", *name), *chosen = NULL;

		VEC_EACH(build, &project->documents.builds)
			VEC_EACH(variable, &build->variables)
				if (!chosen && text_starts(*variable, start))
					chosen = *variable;
		if (reach == REACH_MAIN)
			VEC_PUSH(arena, &variables,
				 chosen ? chosen : arena_printf(arena, "%s1", start));
	}
	return variables;
}

static int install_extension(struct merger *merger, const struct project_extension *extension,
			     const struct extension_use *use, struct error *err)
{
	const struct project *project = merger->project;
	const char *folder = *extension->folder ? extension->folder : project->tree.root;
	struct project_package *package;

	if (add_own(merger,
		    (struct project_need){.origin = extension->origin, .strength = STRENGTH_CODE},
		    extension->name && name_is_valid(extension->name) ? extension->name
								      : path_name(folder),
		    extension->folder, &package, err) < 0)
		return -1;
	package->import = use->import;
	package->variables = switches_for(merger->arena, project, extension, use->reach);
	if (use->reach == REACH_MAIN && package->demand < DEMAND_IMPORTED)
		package->demand = DEMAND_IMPORTED;
	return 0;
}

static int merge_extensions(struct merger *merger, struct project_package *itself,
			    struct error *err)
{
	struct project *project = merger->project;
	const struct extension_use *uses = find_uses(merger);

	VEC_EACH(extension, &project->extensions) {
		const struct extension_use *use = &uses[extension - project->extensions.items];
		const struct documented_build *documented =
			documented_for(project, extension->folder);
		const bool is_documented = documented && !documented->is_optional;
		const struct strings variables =
			switches_for(merger->arena, project, extension, use->reach);

		/* The project's own editable install builds these modules in place. */
		if (itself && !*extension->folder && extension->kind == EXTENSION_SETUP) {
			itself->variables = variables;
			continue;
		}
		if (use->reach == REACH_OTHER && !documented)
			continue;
		if (use->installed || (!use->in_place && is_documented && !documented->in_place &&
				       extension->kind == EXTENSION_SETUP)) {
			if (install_extension(merger, extension, use, err) < 0)
				return -1;
		} else if (use->in_place || is_documented) {
			VEC_PUSH(merger->arena, &project->in_place,
				 (struct in_place_build){extension, variables, use->reach});
		}
	}
	return 0;
}

/* The package that a bridge puts behind an ffi extension is needed as that extension was. */
static int merge_ffi_extensions(struct merger *merger, struct error *err)
{
	const struct project *project = merger->project;

	VEC_EACH(module, &project->code.absent) {
		if (!is_bridged(project, module) || module->reach == REACH_OTHER)
			continue;
		VEC_EACH(text, &ffi_extension_of(&project->ffi, module->path)->bridge->requires) {
			struct project_package *package = merger_package(
				merger, request_entry_name(merger->arena, merger->matrix, *text));

			if (!has_package_need(&package->needs) &&
			    merger_add(
				    merger,
				    &(struct project_need){.text = *text, .origin = module->origin},
				    err) < 0)
				return -1;
			if (!package->import || module->reach > package->import->reach)
				package->import = module;
			if (module->reach == REACH_MAIN && package->demand < DEMAND_IMPORTED)
				package->demand = DEMAND_IMPORTED;
		}
	}
	return 0;
}

static bool is_extension(const struct project *project, const char *folder)
{
	VEC_EACH(extension, &project->extensions)
		if (text_equal(extension->folder, folder))
			return true;
	return false;
}

/* Packages in the project's folders, which its instructions install. */
static int merge_documented_folders(struct merger *merger, struct error *err)
{
	const struct project *project = merger->project;

	VEC_EACH(build, &project->documents.builds) {
		const struct project_need need = {
			.text = arena_printf(merger->arena, "./%s", build->folder),
			.origin = build->origin,
			.strength = STRENGTH_DOCUMENTATION,
			.editable = true};

		if (*build->folder && !build->is_optional && !build->in_place &&
		    !is_extension(project, build->folder) && merger_add(merger, &need, err) < 0)
			return -1;
	}
	return 0;
}

static void mark_folders_as_own(struct merger *merger)
{
	VEC_EACH(package, &merger->project->packages) {
		VEC_EACH(parsed, &(*package)->needs) {
			const char *url = parsed->requirement.url;
			const char *path = url ? url_to_path(merger->arena, url) : NULL;

			(*package)->is_own |= path && path_is_folder(path) &&
					      path_is_within(path, merger->project->tree.root);
		}
	}
}

int merge_own_packages(struct merger *merger, struct error *err)
{
	struct project *project = merger->project;
	const struct project_need need = {.origin = project_tree_has(&project->tree, "setup.py")
							    ? "setup.py:1"
							    : "pyproject.toml:1",
					  .strength = STRENGTH_MANIFEST,
					  .editable = true};
	struct project_package *itself = NULL;

	if ((project->package.is_package &&
	     add_own(merger, need, project->package.metadata.name, "", &itself, err) < 0) ||
	    merge_documented_folders(merger, err) < 0 ||
	    merge_extensions(merger, itself, err) < 0 || merge_ffi_extensions(merger, err) < 0)
		return -1;
	mark_folders_as_own(merger);
	return 0;
}
