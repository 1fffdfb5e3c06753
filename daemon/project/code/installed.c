/* What the code of an installed package uses. Unlike a project, it has no entry points to follow.
 */
#include "base/file.h"
#include "formats/python/syntax.h"
#include "project/code/file.h"

/* A wheel has its modules at its top, and a conda package below this folder. */
#define SITE_PACKAGES "site-packages/"

static const char *below_site_packages(const char *path)
{
	const char *folder = strstr(path, SITE_PACKAGES);

	return folder ? folder + strlen(SITE_PACKAGES) : path;
}

static struct code_file read_file(struct string_pool *pool, const struct installed_code *code,
				  const char *path)
{
	struct code_file file = {.path = path_join(pool->arena, code->root, path)};

	code_file_read(pool, &code->forms, &file);
	return file;
}

static void add_use(struct arena *arena, struct code_uses *uses, const char *name, const char *path,
		    struct code_place place)
{
	if (!place.is_guarded && !place.in_main_block)
		VEC_PUSH(arena, uses,
			 (struct code_use){.name = arena_strdup(arena, name),
					   .origin = arena_printf(arena, "%s:%u",
								  below_site_packages(path),
								  place.line),
					   .in_function = place.in_function,
					   .is_unguarded = true});
}

struct code_uses installed_code_uses(struct arena *arena, const struct installed_code *code)
{
	struct code_uses uses = {0};

	VEC_EACH(path, &code->files) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const struct slice text = file_read_or_empty(
			scratch, path_join(scratch, code->root, *path), PYTHON_MOST_BYTES);
		struct string_pool pool = {.arena = scratch};
		struct code_file file;

		if (!text.length || !code->is_of_interest(code->context, text))
			continue;
		file = read_file(&pool, code, *path);
		VEC_EACH(step, &file.steps) {
			if (step->kind != STEP_IMPORT || *step->module == '.')
				continue;
			add_use(arena, &uses, step->module, *path, step->place);
			VEC_EACH(name, &step->names)
				if (name->use != NAME_ASSIGNED && !code_name_is_guarded(step, name))
					add_use(arena, &uses, name->dotted, *path, name->place);
		}
		VEC_EACH(form, &file.forms)
			add_use(arena, &uses, form->dotted, *path, form->place);
	}
	return uses;
}

/* The files that importing a package runs, as they are found. */
struct start {
	struct arena *arena;
	struct map files; /* from a path below site-packages to the path in the package */
	struct strings reached;
	struct map is_reached;
};

/* `module` is a path with no ending. Importing it runs the packages around it too. */
static void reach_module(struct start *start, const char *module)
{
	for (; *module; module = path_folder(start->arena, module)) {
		const char *paths[] = {arena_printf(start->arena, "%s.py", module),
				       path_join(start->arena, module, "__init__.py")};

		for (size_t i = 0; i < COUNT_OF(paths); i++)
			if (map_get(&start->files, paths[i]) &&
			    map_add_key(start->arena, &start->is_reached, paths[i]))
				VEC_PUSH(start->arena, &start->reached, paths[i]);
	}
}

static void reach_import(struct start *start, const char *importer, const struct code_step *step)
{
	const size_t dots = strspn(step->module, ".");
	const char *folder = dots ? importer : "", *module;

	for (size_t i = 0; i < dots; i++)
		folder = path_folder(start->arena, folder);
	module = text_replace(start->arena, step->module + dots, ".", "/");
	module = *module ? path_join(start->arena, folder, module) : folder;
	reach_module(start, step->member ? path_join(start->arena, module, step->member) : module);
}

bool installed_code_starts_with(const struct installed_code *code, const struct code_use *use)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const char *wanted = origin_file(arena, use->origin);
	struct string_pool pool = {.arena = arena};
	struct start start = {.arena = arena};

	if (use->in_function)
		return false;
	VEC_EACH(path, &code->files)
		map_put(arena, &start.files, below_site_packages(*path), *path);
	VEC_EACH(path, &code->files) {
		const char *name = below_site_packages(*path);

		reach_module(&start, arena_strndup(arena, name, strcspn(name, "/.")));
	}
	for (size_t i = 0; i < start.reached.count && !map_get(&start.is_reached, wanted); i++) {
		const char *importer = start.reached.items[i];
		const struct code_file file =
			read_file(&pool, code, map_get(&start.files, importer));

		VEC_EACH(step, &file.steps)
			if (step->kind == STEP_IMPORT && !step->place.is_guarded &&
			    !step->place.in_function && !step->place.in_main_block)
				reach_import(&start, importer, step);
	}
	return map_get(&start.is_reached, wanted);
}
