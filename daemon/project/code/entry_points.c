/* Which files of a project a user starts. Documents say it best, and else the names of files do. */
#include "base/file.h"
#include "project/code/modules.h"

#define TRAINING "@(*train*|main*|*finetun*|*fine_tun*).py"
#define CONVENTIONAL                                                                               \
	"@(train*|*_train|main*|demo*|test|test_net|eval*|run*|infer*|predict*|generate|sample|"   \
	"example|finetune*|launch*).py"
#define SCRIPT_FOLDER "@(tools|scripts|src|bin)"
/* Matched against a name in lower case with "_" before it, so that "_vis" starts a word. */
#define SIDE_TOOL                                                                                  \
	"@(*@(download|convert|prepar|preproc|visuali|export|gradio|streamlit|webui|onnx|"         \
	"tensorrt|benchmark|dataset|_plot|_extract|_profil|_upload|_publish|_deploy|_flops|"       \
	"_create_|_make_|_merge|_process|_collect_|_print_|_analy|_to_|_check_|"                   \
	"robot|webcam)*|"                                                                          \
	"*_@(app|gui|vis|viz|viewer|server|data|tool|setup|install|prep|split|stats)[._]*)"
#define SIDE_FOLDER                                                                                \
	"?(*/)@(test|tests|doc|docs|data|dataset?(s)|preprocess*|deploy*|gradio|benchmark?(s)|"    \
	"third?([-_])party|3rdparty|extern?(al)|submodules|vendor)/*"
/* Main scripts lie directly in the top tools/ or scripts/. These lie anywhere else in one. */
#define INNER_TOOL "@(@(tools|scripts)/*/*|*/@(tools|scripts)/*)"
#define PERIPHERAL_FOLDER                                                                          \
	"@(test|tests|testing|doc|docs|example?(s)|demo?(s)|tutorial?(s)|notebook?(s)|script?(s)|" \
	"tools|deploy*|benchmark?(s)|config?(s)|third?([-_])party|3rdparty)"

/* Each entry point may need its own walk over the whole project. */
enum {
	MOST_ENTRY_POINTS = 32
};

struct finder {
	struct arena *arena;
	struct code_modules *modules;
	struct code_starts starts;
	struct map added; /* the paths of the starts */
	size_t entry_points;
	bool has_training;
};

/* A folder with an __init__.py is main code, even if it has a setup.py for its extension. */
static bool is_subproject(struct arena *arena, const struct project_tree *tree, const char *folder)
{
	static const char *const manifests[] = {"requirements.txt", "setup.py", "pyproject.toml",
						"environment.yml", "environment.yaml"};

	for (size_t i = 0; i < COUNT_OF(manifests); i++)
		if (project_tree_has(tree, path_join(arena, folder, manifests[i])))
			return !project_tree_has(tree, path_join(arena, folder, "__init__.py"));
	return false;
}

bool code_is_peripheral(struct arena *scratch, const struct project_tree *tree, const char *folder,
			const char *path)
{
	const char *name = path_name(path);

	if (!text_ends(name, ".py") || text_starts(name, "test_") || text_ends(name, "_test.py") ||
	    text_equal(name, "test.py") || text_equal(name, "setup.py") ||
	    text_equal(name, "build.py") || text_equal(name, "conftest.py"))
		return true;
	for (path = path_folder(scratch, path); strlen(path) > strlen(folder);
	     path = path_folder(scratch, path))
		if (path_matches(PERIPHERAL_FOLDER, path_name(path)) ||
		    is_subproject(scratch, tree, path))
			return true;
	return false;
}

static bool is_notebook(const struct code_file *file)
{
	return text_ends(file->path, ".ipynb");
}

static bool imports_web_interface(const struct code_file *file)
{
	VEC_EACH(step, &file->steps)
		if ((text_equal(step->module, "gradio") || text_equal(step->module, "streamlit") ||
		     text_equal(step->module, "cog")) &&
		    !step->place.is_guarded && !step->place.in_function)
			return true;
	return false;
}

static bool names_side_tool(struct arena *arena, const char *path)
{
	return path_matches(SIDE_TOOL,
			    text_lower(arena, arena_printf(arena, "_%s", path_name(path))));
}

/* A side tool is a script that few users run, such as a converter or a web demo. */
static bool is_side_tool(const struct finder *finder, const struct code_file *file,
			 bool is_imported)
{
	struct arena *arena = finder->arena;
	const bool trains = text_starts(path_name(file->path), "train");

	if (imports_web_interface(file) || is_notebook(file) ||
	    (!trains && names_side_tool(arena, file->path)))
		return true;
	if (is_imported)
		return false;
	for (const char *folder = path_folder(arena, file->path); *folder;
	     folder = path_folder(arena, folder))
		if ((!trains && names_side_tool(arena, folder)) ||
		    (!text_equal(folder, "src") &&
		     is_subproject(arena, finder->modules->tree, folder)))
			return true;
	return path_matches(SIDE_FOLDER, file->path) ||
	       (!trains && path_matches(INNER_TOOL, file->path));
}

static void promote(struct finder *finder, struct code_start *start)
{
	if (start->reach == REACH_MAIN || finder->entry_points == MOST_ENTRY_POINTS)
		return;
	start->reach = REACH_MAIN;
	finder->entry_points++;
	finder->has_training |= path_matches(TRAINING, path_name(start->file->path));
}

static void add(struct finder *finder, struct code_start start, bool is_main)
{
	if (!start.file || !map_add_key(finder->arena, &finder->added, start.file->path))
		return;
	start.reach = REACH_LIKELY;
	if (is_main)
		promote(finder, &start);
	VEC_PUSH(finder->arena, &finder->starts, start);
}

static void add_unless_side_tool(struct finder *finder, struct code_start start)
{
	if (start.file)
		add(finder, start, !is_side_tool(finder, start.file, start.is_imported));
}

/* The folders in which a package's modules usually lie. */
static const char *const package_roots[] = {"", "src", "python", "lib"};

static void add_console_script(struct finder *finder, const struct console_script *script)
{
	const char *path = text_replace(finder->arena, script->module, ".", "/");

	for (size_t i = 0; i < COUNT_OF(package_roots); i++) {
		const struct code_module *module =
			map_get(&finder->modules->by_path,
				path_join(finder->arena, package_roots[i], path));

		if (module && (module->init || module->source)) {
			add_unless_side_tool(
				finder, (struct code_start){.file = module->init ? module->init
										 : module->source,
							    .run_folder = "",
							    .is_imported = true,
							    .script = script->name});
			return;
		}
	}
}

static void add_documented(struct finder *finder, const struct code_hints *hints)
{
	VEC_EACH(program, &hints->first_programs)
		VEC_EACH(script, &hints->scripts)
			if (text_equal(script->name, *program))
				add_console_script(finder, script);
	VEC_EACH(run, &hints->documented)
		add_unless_side_tool(
			finder, (struct code_start){
					.file = map_get(&finder->modules->files_by_path, run->file),
					.run_folder = run->folder});
}

/* Adds the scripts whose path matches. */
static void add_scripts(struct finder *finder, const char *pattern, bool is_main)
{
	VEC_EACH(file, &finder->modules->files) {
		const char *path = (*file)->path, *slash = strchr(path, '/');
		const struct code_start start = {.file = *file, .run_folder = ""};

		/*
		 * At the top the name is enough. In a folder, the file must also act as a script.
		 */
		if ((slash && !(*file)->is_script) ||
		    (slash != NULL) != (strchr(pattern, '/') != NULL) ||
		    (slash && strchr(slash + 1, '/')) || !path_matches(pattern, path) ||
		    text_equal(path_name(path), "setup.py"))
			continue;
		if (is_main)
			add_unless_side_tool(finder, start);
		else
			add(finder, start, false);
	}
}

/*
 * Adds scripts with conventional names. If the documents have already named an entry point, only a
 * training script becomes another, and the rest are side tools.
 */
static void add_conventional(struct finder *finder)
{
	const bool is_documented = finder->entry_points, lacks_training = !finder->has_training;
	bool top_has_some;

	add_scripts(finder, "train*.py", lacks_training);
	add_scripts(finder, "main*.py", lacks_training);
	add_scripts(finder, CONVENTIONAL, !is_documented);
	top_has_some = finder->entry_points;
	if (!finder->has_training)
		add_scripts(finder, SCRIPT_FOLDER "/@(train|train_net|main).py", true);
	add_scripts(finder, SCRIPT_FOLDER "/" CONVENTIONAL, !top_has_some);
}

/* Whether the words of one script's name include the whole name of its neighbour. */
static bool is_variant_of(struct arena *arena, const char *path, const char *other)
{
	const char *name = path_name(path), *other_name = path_name(other);

	return path != other && text_equal(path_folder(arena, path), path_folder(arena, other)) &&
	       strstr(arena_printf(arena, "_%.*s_", (int)strcspn(name, "."), name),
		      arena_printf(arena, "_%.*s_", (int)strcspn(other_name, "."), other_name));
}

/*
 * Beside train.py, train_tpu.py is a variant that few will run, so it becomes a side tool. The
 * first entry point is never demoted.
 */
static void demote_variants(struct finder *finder)
{
	struct VEC(struct code_start *) entry_points = {0};

	VEC_EACH(start, &finder->starts)
		if (start->reach == REACH_MAIN)
			VEC_PUSH(finder->arena, &entry_points, start);
	for (size_t i = 1; i < entry_points.count; i++)
		VEC_EACH(other, &entry_points)
			if ((*other)->reach == REACH_MAIN &&
			    is_variant_of(finder->arena, entry_points.items[i]->file->path,
					  (*other)->file->path))
				entry_points.items[i]->reach = REACH_LIKELY;
}

static void add_packages(struct finder *finder, bool is_main)
{
	VEC_EACH(file, &finder->modules->files) {
		const char *folder, *root;

		if (!text_ends((*file)->path, "/__init__.py"))
			continue;
		folder = path_folder(finder->arena, (*file)->path);
		root = path_folder(finder->arena, folder);
		for (size_t i = 0; i < COUNT_OF(package_roots); i++)
			if (text_equal(root, package_roots[i]) &&
			    !path_matches(PERIPHERAL_FOLDER, path_name(folder)))
				add(finder,
				    (struct code_start){
					    .file = *file, .run_folder = "", .is_imported = true},
				    is_main);
	}
}

/* An empty __init__.py only lets scripts import their neighbours, and is nothing to start. */
static bool has_only_empty_packages(const struct finder *finder)
{
	VEC_EACH(file, &finder->modules->files)
		if (text_ends((*file)->path, "/__init__.py") && (*file)->steps.count)
			return false;
	return true;
}

static size_t depth_of(const char *path)
{
	return slice_count(slice_of(path), '/');
}

static bool is_module(const struct code_file *file)
{
	return text_ends(file->path, ".py") &&
	       !path_matches("@(?(*/)@(setup|conftest).py|@(test|tests|doc|docs)/*)", file->path);
}

static bool is_any_script(const struct code_file *file)
{
	return file->is_script && is_module(file);
}

static bool is_conventional(const struct code_file *file)
{
	return is_any_script(file) && path_matches(CONVENTIONAL, path_name(file->path)) &&
	       !path_matches(SIDE_FOLDER, file->path);
}

/* If there is no entry point yet, takes the wanted files that lie nearest to the root. */
static void fall_back(struct finder *finder, bool (*is_wanted)(const struct code_file *))
{
	size_t least = SIZE_MAX;

	if (finder->entry_points)
		return;
	VEC_EACH(file, &finder->modules->files)
		if (depth_of((*file)->path) < least && is_wanted(*file))
			least = depth_of((*file)->path);
	VEC_EACH(file, &finder->modules->files)
		if (depth_of((*file)->path) == least && is_wanted(*file))
			add(finder,
			    (struct code_start){.file = *file,
						.run_folder =
							path_folder(finder->arena, (*file)->path)},
			    false);
	VEC_EACH(start, &finder->starts)
		if (depth_of(start->file->path) == least && is_wanted(start->file))
			promote(finder, start);
}

static bool is_top_script(const struct code_file *file)
{
	return !strchr(file->path, '/') && is_any_script(file);
}

struct code_starts code_find_starts(struct code_modules *modules, const struct code_hints *hints)
{
	struct finder finder = {.arena = modules->pool.arena, .modules = modules};

	add_documented(&finder, hints);
	/* A web interface is no side tool where it is the first thing that users are told to run.
	 */
	if (finder.starts.count && imports_web_interface(finder.starts.items[0].file))
		promote(&finder, &finder.starts.items[0]);
	VEC_EACH(script, &hints->scripts)
		add_console_script(&finder, script);
	add_conventional(&finder);
	if (hints->is_package)
		add_packages(&finder, !finder.entry_points);
	VEC_EACH(start, &finder.starts)
		if (!finder.entry_points && !is_notebook(start->file))
			promote(&finder, start);
	fall_back(&finder, is_top_script);
	fall_back(&finder, is_conventional);
	fall_back(&finder, is_notebook);
	if (!finder.entry_points && !has_only_empty_packages(&finder))
		add_packages(&finder, true);
	fall_back(&finder, is_any_script);
	fall_back(&finder, is_module);
	demote_variants(&finder);
	VEC_EACH(file, &modules->files)
		if (is_notebook(*file) && !strchr((*file)->path, '/'))
			add(&finder, (struct code_start){.file = *file, .run_folder = ""}, false);
	return finder.starts;
}
