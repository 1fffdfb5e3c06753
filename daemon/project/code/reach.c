/* Follows imports from the entry points, to find how surely each file and each use is reached. */
#include "base/error.h"
#include "base/file.h"
#include "project/code/modules.h"

enum {
	MOST_ROOTS = 64
};

/* A file whose steps are being followed, or are waiting to be. */
struct visit {
	struct code_file *file;
	struct code_search *search;
	enum reach reach;
	bool is_run; /* as a script, rather than imported */
	bool has_begun;
	size_t next_step;
};

struct visits VEC(struct visit);

struct walk {
	struct arena *arena;
	struct code_modules *modules;
	struct code_findings *findings;
	/* Imports are followed depth first, as Python does, since they may change sys.path. */
	struct visits stack;
	struct visits waiting[REACH_MAIN + 1];
	struct map searches; /* programs that start with the same sys.path share one */
	struct map packages; /* from the folder of each that the main code uses to its search */
};

static enum reach weaker(enum reach a, enum reach b)
{
	return a < b ? a : b;
}

static enum reach reach_at(const struct visit *visit, struct code_place place)
{
	if (place.in_main_block && !visit->is_run)
		return REACH_OTHER;
	return weaker(visit->reach, place.is_guarded ? REACH_OPTIONAL : REACH_MAIN);
}

static void note_root(struct arena *arena, struct strings *list, const char *root)
{
	if (list->count < MOST_ROOTS && !strings_contain(list, root))
		VEC_PUSH(arena, list, arena_strdup(arena, root));
}

/* What an empty submodule will hold is not known, so any folder in it may exist. */
static bool may_exist(struct walk *walk, struct arena *scratch, const char *folder)
{
	if (!folder)
		return false;
	if (!*folder || code_module_at(walk->modules, folder)->is_folder)
		return true;
	for (; *folder; folder = path_folder(scratch, folder))
		if (code_module_at(walk->modules, folder)->is_empty_submodule)
			return true;
	return false;
}

static void change_path(struct walk *walk, struct arena *scratch, const struct visit *visit,
			const struct code_step *step)
{
	struct strings *roots = &visit->search->roots;
	const size_t count = roots->count;
	const char *folder;

	if (step->place.in_main_block && !visit->is_run)
		return;
	if (step->kind == STEP_PATH_UNKNOWN) {
		visit->search->has_unknown_root = true;
		return;
	}
	folder = code_path_folder(scratch, step->folder, visit->search->run_folder);
	/* A script may assume that it is run from its own folder, though nothing says so. */
	if (!may_exist(walk, scratch, folder))
		folder = code_path_folder(scratch, step->folder,
					  path_folder(scratch, visit->file->path));
	if (!may_exist(walk, scratch, folder))
		return;
	note_root(walk->arena, roots, folder);
	if (step->kind == STEP_PATH_FIRST && roots->count > count) {
		folder = roots->items[count];
		memmove(roots->items + 1, roots->items, count * sizeof(*roots->items));
		roots->items[0] = folder;
	}
	if (visit->reach == REACH_MAIN)
		note_root(walk->findings->arena, &walk->findings->import_roots, folder);
}

static void add_name(struct walk *walk, struct arena *scratch, const struct visit *visit,
		     const struct code_step *import, const struct code_name *name,
		     enum reach import_reach)
{
	struct code_findings *findings = walk->findings;
	struct code_use use = {.name = name->dotted,
			       .reach = weaker(import_reach, reach_at(visit, name->place)),
			       .in_function = name->place.in_function,
			       .is_unguarded = !code_name_is_guarded(import, name)};

	if (name->use == NAME_ASSIGNED) {
		if (use.reach > REACH_OTHER)
			map_put(walk->arena, &findings->assigned_names, name->dotted, name->dotted);
		return;
	}
	findings_add(findings, &findings->names, use, visit->file, name->place.line);
	if (name->use != NAME_CALLED || module_is_standard(name->dotted))
		return;
	if (name->arguments >= 0) {
		use.name = arena_printf(scratch, "%s()/%d", name->dotted, name->arguments);
		findings_add(findings, &findings->names, use, visit->file, name->place.line);
	}
	if (text_equal(name->dotted, "torch.utils.cpp_extension.load") ||
	    text_equal(name->dotted, "torch.utils.cpp_extension.load_inline")) {
		use.name = visit->file->path;
		findings_add(findings, &findings->loaders, use, visit->file, name->place.line);
	}
	if (text_equal(name->dotted, "torch.utils.ffi.create_extension")) {
		use.name = visit->file->path;
		findings_add(findings, &findings->ffi_scripts, use, visit->file, name->place.line);
	}
}

static void add_forms(struct walk *walk, const struct visit *visit)
{
	VEC_EACH(form, &visit->file->forms)
		findings_add(walk->findings, &walk->findings->forms,
			     (struct code_use){.name = form->dotted,
					       .reach = reach_at(visit, form->place),
					       .in_function = form->place.in_function,
					       .is_unguarded = !form->place.is_guarded},
			     visit->file, form->place.line);
}

static bool needs_visit(const struct visit *visit)
{
	const struct code_file *file = visit->file;

	/* An entry point with another sys.path may find other modules through the same file. */
	return visit->is_run || !file->is_reached || file->reach < visit->reach ||
	       (visit->reach == REACH_MAIN && file->search != visit->search);
}

static void note_package(struct walk *walk, const char *folder, struct code_search *search)
{
	if (folder && !map_get(&walk->packages, folder))
		map_put(walk->arena, &walk->packages, arena_strdup(walk->arena, folder), search);
}

static void follow_import(struct walk *walk, struct arena *scratch, const struct visit *visit,
			  const struct code_step *step)
{
	const struct resolution found =
		code_resolve(scratch, walk->modules, visit->search, visit->file, step);
	const enum reach reach = weaker(reach_at(visit, step->place),
					step->place.in_function ? REACH_LIKELY : REACH_MAIN);
	struct code_findings *findings = walk->findings;
	struct code_use use = {.name = found.is_own ? found.absent_name : step->module,
			       .path = found.absent_path,
			       .reach = reach,
			       .in_function = step->place.in_function,
			       .is_unguarded = !step->place.is_guarded};

	if (!found.is_own) {
		if (step->place.in_function && !visit->is_run)
			use.reach = weaker(reach, REACH_OPTIONAL);
		findings_add(findings, &findings->imports, use, visit->file, step->place.line);
		VEC_EACH(name, &step->names)
			add_name(walk, scratch, visit, step, name, use.reach);
		return;
	}
	if (found.absent_name)
		findings_add(findings, &findings->absent, use, visit->file, step->place.line);
	if (reach == REACH_MAIN) {
		note_package(walk, found.package, visit->search);
		if (found.root)
			note_root(findings->arena, &findings->assumed_roots, found.root);
	}
	for (size_t i = found.files.count; i-- > 0;) {
		const struct visit next = {
			.file = found.files.items[i], .search = visit->search, .reach = reach};
		struct visits *list = reach == visit->reach ? &walk->stack : &walk->waiting[reach];

		next.file->is_imported_under_guard |= step->place.is_guarded;
		if (needs_visit(&next))
			VEC_PUSH(walk->arena, list, next);
	}
}

static void take_step(struct walk *walk)
{
	struct visit *top = &walk->stack.items[walk->stack.count - 1];

	if ((!top->has_begun && !needs_visit(top)) ||
	    (top->has_begun && top->next_step == top->file->steps.count)) {
		walk->stack.count--;
	} else if (!top->has_begun) {
		top->has_begun = top->file->is_reached = true;
		add_forms(walk, top);
		if (top->reach >= top->file->reach) {
			top->file->reach = top->reach;
			top->file->search = top->search;
		}
	} else {
		AUTO_ARENA struct arena *scratch = arena_new();
		const struct code_step *step = &top->file->steps.items[top->next_step++];
		const struct visit visit = *top;

		if (step->kind == STEP_IMPORT)
			follow_import(walk, scratch, &visit, step);
		else
			change_path(walk, scratch, &visit, step);
	}
}

/* Makes every waiting visit that has at least this reach, the strongest first. */
static int drain(struct walk *walk, enum reach least, struct error *err)
{
	for (int reach = REACH_MAIN; reach >= (int)least; reach--) {
		struct visits *waiting = &walk->waiting[reach];

		for (size_t i = 0; i < waiting->count; i++) {
			VEC_PUSH(walk->arena, &walk->stack, waiting->items[i]);
			while (walk->stack.count) {
				if (cancel_check(err) < 0)
					return -1;
				take_step(walk);
			}
		}
		waiting->count = 0;
	}
	return 0;
}

static void wait_for(struct walk *walk, struct visit visit)
{
	VEC_PUSH(walk->arena, &walk->waiting[visit.reach], visit);
}

/* The folder of the outermost package that a file lies in; NULL if it lies in none. */
static const char *package_of(struct walk *walk, const struct code_file *file)
{
	const char *package = NULL;

	for (const char *folder = path_folder(walk->arena, file->path); *folder;
	     folder = path_folder(walk->arena, folder))
		if (code_module_at(walk->modules, folder)->init)
			package = folder;
	return package;
}

/* Such a file works only as "python -m", or with its package installed. */
static bool has_relative_import(const struct code_file *file)
{
	VEC_EACH(step, &file->steps)
		if (step->module && *step->module == '.' && !step->place.is_guarded)
			return true;
	return false;
}

static struct code_search *search_for(struct walk *walk, const char *first_root,
				      const char *run_folder, enum reach reach)
{
	const char *key = arena_printf(walk->arena, "%d\n%s\n%s", reach, first_root, run_folder);
	struct code_search *search = map_entry(walk->arena, &walk->searches, key, sizeof(*search));

	if (search->run_folder)
		return search;
	search->run_folder = run_folder;
	note_root(walk->arena, &search->roots, first_root);
	note_root(walk->arena, &search->usual_roots, run_folder);
	note_root(walk->arena, &search->usual_roots, "");
	note_root(walk->arena, &search->usual_roots, "src");
	VEC_EACH(root, &walk->findings->import_roots)
		if (reach == REACH_OTHER)
			note_root(walk->arena, &search->usual_roots, *root);
	return search;
}

static void add_start(struct walk *walk, const struct code_start *start)
{
	const char *path = start->file->path, *package = package_of(walk, start->file);
	const char *folder = path_folder(walk->arena, path), *root = folder;
	const bool is_module =
		start->is_imported || has_relative_import(start->file) ||
		(package && (start->reach == REACH_OTHER || text_ends(path, "/__main__.py")));
	struct visit visit = {.reach = start->reach};

	if (is_module)
		root = package                     ? path_folder(walk->arena, package)
		       : text_starts(path, "src/") ? "src"
						   : "";
	visit.search = search_for(
		walk, root, text_ends(path, ".ipynb") ? folder : start->run_folder, start->reach);
	if (start->reach == REACH_MAIN)
		note_root(walk->findings->arena, &walk->findings->import_roots, root);
	if (start->reach == REACH_MAIN && !walk->findings->first_root) {
		walk->findings->first_root = arena_strdup(walk->findings->arena, root);
		walk->findings->first_run_folder =
			arena_strdup(walk->findings->arena, start->run_folder);
	}
	if (is_module && (start->is_imported || start->reach == REACH_MAIN))
		note_package(walk, package, visit.search);
	/* The packages around a module run before it, the outermost first. */
	for (const char *slash = path; is_module && (slash = strchr(slash, '/')); slash++) {
		visit.file = code_module_at(walk->modules, arena_strndup(walk->arena, path,
									 (size_t)(slash - path)))
				     ->init;
		if (visit.file)
			wait_for(walk, visit);
	}
	visit.file = start->file;
	visit.is_run = !text_ends(path, "/__init__.py");
	wait_for(walk, visit);
}

/*
 * If the file is an ordinary module of a package that the main code uses, the sys.path with which
 * that package was found; else NULL.
 */
static struct code_search *search_of_sibling(struct walk *walk, const struct code_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	for (const char *folder = path_folder(scratch, file->path); *folder;
	     folder = path_folder(scratch, folder)) {
		struct code_search *search = map_get(&walk->packages, folder);

		if (search)
			return code_is_peripheral(scratch, walk->modules->tree, folder, file->path)
				       ? NULL
				       : search;
	}
	return NULL;
}

/*
 * Configuration may load any module of a used package by name, so those that no import led to
 * become REACH_LIKELY. The exception is one that a sibling imports under a guard, which is meant to
 * be optional. A first pass at REACH_OPTIONAL finds those.
 */
static int reach_siblings(struct walk *walk, struct error *err)
{
	struct visits siblings = {0};

	VEC_EACH(file, &walk->modules->files) {
		const struct visit visit = {
			.file = *file,
			.search = (*file)->is_reached ? NULL : search_of_sibling(walk, *file),
			.reach = REACH_OPTIONAL};

		if (visit.search) {
			VEC_PUSH(walk->arena, &siblings, visit);
			wait_for(walk, visit);
		}
	}
	if (drain(walk, REACH_OPTIONAL, err) < 0)
		return -1;
	VEC_EACH(visit, &siblings) {
		visit->reach = REACH_LIKELY;
		if (!visit->file->is_imported_under_guard)
			wait_for(walk, *visit);
	}
	return drain(walk, REACH_OTHER, err);
}

int code_reach(struct code_modules *modules, const struct code_starts *starts,
	       struct code_findings *findings, struct error *err)
{
	struct walk walk = {.arena = modules->pool.arena, .modules = modules, .findings = findings};

	VEC_EACH(start, starts)
		add_start(&walk, start);
	if (drain(&walk, REACH_OPTIONAL, err) < 0 || reach_siblings(&walk, err) < 0)
		return -1;
	for (size_t i = 0; i < modules->files.count; i++) {
		struct code_file *file = modules->files.items[i];

		if (file->is_reached)
			continue;
		add_start(&walk, &(struct code_start){.file = file, .run_folder = ""});
		if (drain(&walk, REACH_OTHER, err) < 0)
			return -1;
	}
	return 0;
}
