#include "project/project.h"

#include "base/file.h"

#define CODE_OR_MANIFEST                                                                           \
	"@(*.py|*.ipynb|pyproject.toml|setup.cfg|Pipfile|*.lock|pylock*.toml|*requirements*|"      \
	"@(env|conda)*.y?(a)ml)"

bool project_is_here(const struct project_tree *tree)
{
	bool is_repository = path_exists(".git"), has_more = false;

	VEC_EACH(file, &tree->files) {
		const bool is_at_top = !strchr(*file, '/');

		if (!is_at_top && has_more)
			continue;
		if (path_matches(CODE_OR_MANIFEST, path_name(*file))) {
			if (is_at_top)
				return true;
			has_more = true;
		}
		is_repository |= is_at_top && strncasecmp(*file, "readme", strlen("readme")) == 0;
	}
	/* Some people keep their dotfiles in a repository that is their whole home folder. */
	return is_repository && has_more && !text_equal(tree->root, getenv("HOME"));
}

/*
 * Finds the extension module that an import means, and gives the path at which a build in place
 * would leave it.
 */
static bool find_compiled(struct arena *arena, const struct project *project,
			  const struct code_use *use, struct code_use *out)
{
	VEC_EACH(extension, &project->extensions) {
		VEC_EACH(module, &extension->modules) {
			const char *path = path_join(arena, extension->folder,
						     text_replace(arena, *module, ".", "/"));

			VEC_EACH(root, &project->code.import_roots) {
				const char *below = **root ? path + strlen(*root) + 1 : path, *name;

				if (!tree_is_within(path, *root) || text_equal(path, *root))
					continue;
				name = text_replace(arena, below, "/", ".");
				*out = (struct code_use){.name = name,
							 .path = path,
							 .origin = use->origin,
							 .reach = use->reach};
				if (module_is_within(use->name, name))
					return true;
			}
		}
	}
	return false;
}

static void drop_uses_of(struct code_uses *uses, const char *module)
{
	size_t kept = 0;

	VEC_EACH(use, uses)
		if (!module_is_within(use->name, module) && !module_is_within(module, use->name))
			uses->items[kept++] = *use;
	uses->count = kept;
}

/*
 * The scan takes an import from a folder with no Python files for a third party's. If an extension
 * builds a module there, it is really an absent module of the project.
 */
static void reclassify_compiled_imports(struct arena *arena, struct project *project)
{
	struct project_code *code = &project->code;
	const struct code_uses *lists[] = {&code->imports, &code->names};
	const size_t before = code->absent.count;
	struct code_use module;

	for (size_t i = 0; project->extensions.count && i < COUNT_OF(lists); i++)
		VEC_EACH(use, lists[i])
			if (!use->is_standard && find_compiled(arena, project, use, &module))
				VEC_PUSH(arena, &code->absent, module);
	for (size_t i = before; i < code->absent.count; i++) {
		drop_uses_of(&code->imports, code->absent.items[i].name);
		drop_uses_of(&code->names, code->absent.items[i].name);
	}
}

static void drop_uses_within(struct code_uses *uses, const char *module)
{
	size_t kept = 0;

	VEC_EACH(use, uses)
		if (!module_is_within(use->name, module))
			uses->items[kept++] = *use;
	uses->count = kept;
}

static struct watched_forms forms_to_watch(struct arena *arena, const struct matrix *matrix,
					   const struct bridges *bridges)
{
	struct watched_forms forms = {0};

	VEC_EACH(row, &matrix->names.used)
		watched_forms_add(arena, &forms, row->name);
	VEC_EACH(bridge, bridges)
		VEC_EACH(use, &bridge->uses)
			watched_forms_add(arena, &forms, *use);
	return forms;
}

/* Many applications list their dependencies in pyproject.toml, and are not meant to be built. */
static bool has_package_to_build(struct arena *arena, const struct project *project)
{
	const char *module = text_replace(
		arena, name_normalise(arena, project->package.metadata.name), "-", "_");

	if (project->package.backend || project_tree_has(&project->tree, "setup.py"))
		return true;
	VEC_EACH(file, &project->tree.files)
		if (text_ends(*file, ".py") &&
		    (text_starts(*file, "src/") || strncasecmp(*file, module, strlen(module)) == 0))
			return true;
	return project->package.scripts.count;
}

int project_read(struct arena *arena, const struct matrix *matrix, bool has_gpu,
		 struct project *project, struct error *err)
{
	const struct project_tree *tree = &project->tree;
	struct code_hints hints;

	if (documents_read(arena, matrix, tree, &project->documents, err) < 0 ||
	    manifests_read(arena, tree, &project->documents.manifests, has_gpu, &project->choice,
			   &project->declared, &project->manifests, err) < 0)
		return -1;
	if ((project_tree_has(tree, "setup.py") || project_tree_has(tree, "pyproject.toml")) &&
	    package_info_read(arena, ".", &tree->files, &project->package, err) < 0)
		return -1;
	project->package.is_package =
		project->package.is_package && has_package_to_build(arena, project);
	project->extensions = project_extensions_find(arena, tree);
	project->submodules = submodules_list(arena, tree->root);
	project->bridges = bridges_read(arena, matrix);
	hints = (struct code_hints){project->documents.runs, project->package.scripts,
				    project->documents.first_programs, project->package.is_package,
				    forms_to_watch(arena, matrix, &project->bridges)};
	if (project_code_read(arena, tree, &hints, &project->code, err) < 0)
		return -1;
	reclassify_compiled_imports(arena, project);
	project->ffi = ffi_extensions_find(arena, &project->bridges, &project->code);
	if (project->ffi.count) {
		/* Only their build scripts and generated wrappers use it, and those are reported.
		 */
		drop_uses_within(&project->code.imports, "torch.utils.ffi");
		drop_uses_within(&project->code.names, "torch.utils.ffi");
	}
	return 0;
}

/* Whether an import, a build or a requirement of the project needs something in the folder. */
static bool leads_into(struct arena *arena, const struct project *project, const char *folder)
{
	const char *name = name_normalise(arena, path_name(folder));

	VEC_EACH(module, &project->code.absent)
		if (module->reach >= REACH_LIKELY && path_is_within(module->path, folder))
			return true;
	VEC_EACH(import, &project->code.imports)
		if (import->reach >= REACH_LIKELY &&
		    text_equal(name, name_normalise(arena, module_top(arena, import->name))))
			return true;
	VEC_EACH(build, &project->documents.builds)
		if (!build->is_optional && path_is_within(build->folder, folder))
			return true;
	VEC_EACH(need, &project->declared.entries)
		if (!need->is_optional && strchr(need->text, '/') && !strstr(need->text, "git+") &&
		    strstr(need->text, folder))
			return true;
	/* A build's scripts may take headers from anywhere below their own folder. */
	VEC_EACH(extension, &project->extensions)
		if (tree_is_within(folder, extension->folder))
			return true;
	return false;
}

struct submodules project_wanted_submodules(struct arena *arena, const struct project *project)
{
	struct submodules wanted = {0};

	VEC_EACH(submodule, &project->submodules)
		if (submodule->is_empty &&
		    (project->wants_all_submodules || leads_into(arena, project, submodule->path)))
			VEC_PUSH(arena, &wanted, *submodule);
	return wanted;
}

const char *project_first_command(struct arena *arena, const struct project *project,
				  const char **folder)
{
	const char *script = project->code.first_script;

	*folder = "";
	if (script && project->package.is_package && !text_has_control(script))
		return text_shell_word(arena, script);
	VEC_EACH(file, &project->code.entry_points) {
		VEC_EACH(run, &project->documents.runs) {
			if (text_equal(run->file, *file)) {
				*folder = run->folder;
				return run->command;
			}
		}
		if (text_ends(*file, ".py") && !text_ends(*file, "__init__.py") &&
		    !project->package.scripts.count) {
			const bool runs_beside = file == project->code.entry_points.items &&
						 text_equal(project->code.first_run_folder,
							    path_folder(arena, *file));

			*folder = runs_beside ? project->code.first_run_folder : "";
			return arena_printf(
				arena, "python %s",
				text_shell_word(arena, runs_beside ? path_name(*file) : *file));
		}
	}
	return NULL;
}
