/* Where an import leads, by Python's rules, with fallbacks for what reading cannot know. */
#include "base/file.h"
#include "project/code/modules.h"

enum {
	MOST_NAMESAKES = 16,     /* modules of one name that are tried as a last resort */
	MOST_STAR_IMPORTS = 200, /* followed in search of one name */
	MOST_PARTS = 32,
};

struct query {
	struct arena *arena;
	struct code_modules *modules;
	const struct code_search *search;
	const struct code_file *importer;
	const struct code_step *import;
	struct strings parts; /* of the module's name */
	const char *member;   /* NULL for "*" too */
};

static const struct code_module *child_of(const struct query *query, const char *folder,
					  const char *name)
{
	return code_module_at(query->modules, path_join(query->arena, folder, name));
}

static bool is_built(const struct code_module *module)
{
	return !module->init && !module->source && (module->cython || module->is_compiled);
}

static bool exists(const struct code_module *module)
{
	return module->is_folder || module->source || is_built(module);
}

static struct code_file *file_of(const struct code_module *module)
{
	return module->init ? module->init : module->source ? module->source : module->cython;
}

static bool is_star(const struct code_step *step)
{
	return step->kind == STEP_IMPORT && text_equal(step->member, "*");
}

/* Whether the file may have the name, itself or through "from a import *". */
static bool provides(const struct query *query, const struct code_file *file, const char *name,
		     unsigned *budget)
{
	if (file->has_hidden_globals || code_file_binds(file, name) ||
	    (text_starts(name, "__") && text_ends(name, "__")))
		return true;
	VEC_EACH(step, &file->steps) {
		struct resolution source;

		if (!is_star(step))
			continue;
		if (!*budget)
			return true;
		--*budget;
		source = code_resolve(query->arena, query->modules, query->search, file, step);
		if (!source.is_own || source.absent_name) {
			/* An unknown module may give any name that "*" takes. */
			if (*name != '_')
				return true;
		} else if (source.last && provides(query, source.last, name, budget)) {
			return true;
		}
	}
	return false;
}

static bool has_member(const struct query *query, const struct code_file *file, const char *name)
{
	unsigned budget = MOST_STAR_IMPORTS;

	return file && provides(query, file, name, &budget);
}

static void add_file(const struct query *query, struct resolution *found,
		     const struct code_module *module)
{
	if (file_of(module))
		VEC_PUSH(query->arena, &found->files, file_of(module));
}

/*
 * The folder from which to spell the dotted name of what a relative import leads to: the innermost
 * one on sys.path that is not itself a package.
 */
static const char *root_around(const struct query *query, const char *path)
{
	for (const char *folder = path_folder(query->arena, path); *folder;
	     folder = path_folder(query->arena, folder))
		if ((strings_contain(&query->search->roots, folder) || text_equal(folder, "src")) &&
		    !code_module_at(query->modules, folder)->init)
			return folder;
	return "";
}

static void set_absent(const struct query *query, struct resolution *found, const char *path)
{
	const char *root = found->root ? found->root : root_around(query, path);

	found->absent_path = path;
	found->absent_name =
		text_replace(query->arena, path + strlen(root) + (*root != '\0'), "/", ".");
}

static void take_member(const struct query *query, const struct code_module *package,
			struct resolution *found)
{
	const struct code_module *member = child_of(query, package->path, query->member);
	/*
	 * An __init__.py that imports a name from its own package may bind it in an `except` too.
	 * That does not make the module exist.
	 */
	const bool asks_itself =
		package->init == query->importer && !query->import->place.in_function;

	if (file_of(member) || is_built(member) || member->is_empty_submodule) {
		add_file(query, found, member);
		if (is_built(member) || member->is_empty_submodule)
			set_absent(query, found, member->path);
	} else if (!member->is_folder &&
		   (asks_itself || !has_member(query, package->init, query->member))) {
		set_absent(query, found, member->path);
	}
}

/* Follows the parts of the name down from a folder. */
static struct resolution descend(const struct query *query, const char *folder, bool is_root)
{
	const struct code_module *module = code_module_at(query->modules, folder);
	struct resolution found = {.is_own = true, .root = is_root ? folder : NULL};

	if (!is_root && module->init)
		add_file(query, &found, module);
	VEC_EACH(part, &query->parts) {
		const struct code_file *init = module->init;

		module = child_of(query, module->path, *part);
		add_file(query, &found, module);
		if (is_root && part == query->parts.items && (module->init || !module->source))
			found.package = module->is_folder ? module->path : NULL;
		/* Such a package may make up its modules, as by writing to sys.modules. */
		if (!exists(module) && init && init->has_hidden_globals && **part != '_')
			return found;
		if (!exists(module) || is_built(module) || module->is_empty_submodule) {
			const char *path = module->path;

			while (++part < query->parts.items + query->parts.count)
				path = path_join(query->arena, path, *part);
			set_absent(query, &found, path);
			return found;
		}
		if (module->source && !module->init) {
			found.last = module->source;
			return found;
		}
	}
	found.last = module->init;
	if (query->member)
		take_member(query, module, &found);
	else if (module->init && is_star(query->import))
		VEC_EACH(name, &module->init->exported)
			if (!strpbrk(*name, "./") && !code_file_binds(module->init, *name))
				add_file(query, &found, child_of(query, module->path, *name));
	return found;
}

/* A folder with no __init__.py counts only if it has what is asked of it. */
static bool offers(const struct query *query, const struct code_module *top)
{
	const char *next = query->parts.count > 1 ? query->parts.items[1] : query->member;

	if (top->source == query->importer && !top->init)
		return false;
	if (top->init || top->source || is_built(top) || top->is_empty_submodule)
		return true;
	return top->has_python && next && !module_is_standard(query->parts.items[0]) &&
	       exists(child_of(query, top->path, next));
}

/* Keeps the first match, unless a later one has nothing absent, in which case it returns true. */
static bool try_root(const struct query *query, const char *root, struct resolution *best)
{
	struct resolution found;

	if (!offers(query, child_of(query, root, query->parts.items[0])))
		return false;
	found = descend(query, root, true);
	if (!best->is_own || !found.absent_name)
		*best = found;
	return !found.absent_name;
}

/*
 * A file is often named after the library that it wraps, so the same name proves nothing. It must
 * also define the first member that the importer uses.
 */
static bool fits_its_use(const struct query *query, const struct code_module *top, bool if_unused)
{
	const struct code_file *file = file_of(top);
	const char *name = query->parts.items[0];

	if (!file || (top->init && query->parts.count > 1))
		return true;
	if (query->parts.count > 1)
		return false;
	VEC_EACH(step, &file->steps)
		if (!top->init && step->module && module_is_within(step->module, name))
			return false;
	VEC_EACH(use, &query->import->names) {
		const char *member = strchr(use->dotted, '.');

		if (!member || use->use == NAME_ASSIGNED)
			continue;
		member = module_top(query->arena, member + 1);
		if (text_starts(member, "__"))
			continue;
		return top->cython || code_file_binds(file, member) ||
		       (top->init && exists(child_of(query, top->path, member)));
	}
	return if_unused;
}

static bool try_namesake(const struct query *query, const struct code_module *top,
			 struct resolution *best)
{
	const char *root = path_folder(query->arena, top->path);
	const bool is_inner = code_module_at(query->modules, root)->init;
	struct resolution found = {0};

	/* A module in a package has no top-level name, except for a script in the same folder. */
	if (is_inner && !query->search->has_unknown_root &&
	    !text_equal(root, path_folder(query->arena, query->importer->path)))
		return false;
	if (!(file_of(top) || top->has_python) || !fits_its_use(query, top, !is_inner))
		return false;
	/* A partial match more likely shares a library's name than lacks a submodule. */
	if (!try_root(query, root, &found) &&
	    (!found.is_own || best->is_own || is_inner ||
	     !(top->cython || (top->init && query->search->has_unknown_root))))
		return false;
	*best = found;
	return !found.absent_name;
}

/* The last resort: a module of that name that no known part of sys.path leads to. */
static void try_elsewhere(const struct query *query, struct resolution *best)
{
	const char *name = query->parts.items[0], *folder = query->importer->path;
	const struct module_list *namesakes = map_get(&query->modules->by_name, name);
	const struct code_module *submodule =
		map_get(&query->modules->submodules, text_lower(query->arena, name));

	while (namesakes && *folder) {
		const struct code_module *top;

		folder = path_folder(query->arena, folder);
		top = map_get(&query->modules->by_path, path_join(query->arena, folder, name));
		if (top && try_namesake(query, top, best))
			return;
	}
	for (size_t i = 0; namesakes && i < namesakes->count && i < MOST_NAMESAKES; i++) {
		const struct code_module *top = namesakes->items[i];

		/* What lies among tests may be a stand-in for the real thing. */
		if (!path_matches("?(*/)@(test|tests|docs)/*", top->path) &&
		    try_namesake(query, top, best))
			return;
	}
	if (submodule && !best->is_own)
		*best = (struct resolution){.is_own = true,
					    .absent_name = query->import->module,
					    .absent_path = submodule->path};
}

static struct resolution resolve_relative(const struct query *query)
{
	const char *folder = query->importer->path;

	for (const char *dot = query->import->module; *dot == '.'; dot++) {
		if (!*folder)
			return (struct resolution){.is_own = true};
		folder = path_folder(query->arena, folder);
	}
	return descend(query, folder, false);
}

struct resolution code_resolve(struct arena *scratch, struct code_modules *modules,
			       const struct code_search *search, const struct code_file *importer,
			       const struct code_step *import)
{
	const struct query query = {
		.arena = scratch,
		.modules = modules,
		.search = search,
		.importer = importer,
		.import = import,
		.parts = strings_split(scratch, import->module, "."),
		.member = is_star(import) ? NULL : import->member,
	};
	struct resolution best = {0};

	if (query.parts.count > MOST_PARTS)
		return best;
	if (*import->module == '.')
		return resolve_relative(&query);
	VEC_EACH(root, &search->roots)
		if (try_root(&query, *root, &best))
			return best;
	/* Only what is certainly on sys.path hides the standard library. */
	if (module_is_standard(import->module) && !module_was_removed(import->module))
		return (struct resolution){0};
	VEC_EACH(root, &search->usual_roots)
		if (try_root(&query, *root, &best))
			return best;
	try_elsewhere(&query, &best);
	return best;
}
