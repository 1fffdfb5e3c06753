/* Runs the steps that code/modules.h lists, and gathers what they find. */
#include "project/code.h"
#include "project/code/modules.h"

static const char *origin_of(struct arena *arena, const struct code_file *file, uint32_t line)
{
	return line ? arena_printf(arena, "%s:%u", file->path, line) : NULL;
}

/* An absent module goes by its path, since one name may lead to several. */
static const char *key_of(const struct code_use *use)
{
	return use->path ? use->path : use->name;
}

void findings_add(struct code_findings *findings, struct use_set *set, struct code_use use,
		  const struct code_file *file, uint32_t line)
{
	struct arena *arena = findings->arena;
	struct code_use *known = map_get(&set->by_name, key_of(&use));

	if (!known) {
		known = NEW(arena, struct code_use);
		known->name = arena_strdup(arena, use.name);
		known->path = arena_strdup(arena, use.path);
		known->is_standard = set != &findings->loaders && set != &findings->ffi_scripts &&
				     module_is_standard(use.name);
		map_put(arena, &set->by_name, key_of(known), known);
		VEC_PUSH(arena, &set->all, known);
	}
	known->is_unguarded |= use.is_unguarded;
	if (known->origin &&
	    (use.reach < known->reach ||
	     (use.reach == known->reach && (use.in_function || !known->in_function))))
		return;
	known->origin = arena_printf(arena, "%s:%u", file->path, line);
	known->reach = use.reach;
	known->in_function = use.in_function;
}

/* After `np.float = float`, no version of the library needs to have that name. */
static bool is_assigned(const struct code_findings *findings, const char *name)
{
	char *prefix = arena_strndup(findings->arena, name, strcspn(name, "("));

	for (char *dot; (dot = strrchr(prefix, '.')); *dot = '\0')
		if (map_get(&findings->assigned_names, prefix))
			return true;
	return false;
}

static int compare_uses(const void *a, const void *b)
{
	return strcmp(key_of(a), key_of(b));
}

static struct code_uses sorted_uses(const struct code_findings *findings, const struct use_set *set)
{
	struct code_uses uses = {0};

	VEC_EACH(use, &set->all)
		if (set != &findings->names || !is_assigned(findings, (*use)->name))
			VEC_PUSH(findings->arena, &uses, **use);
	VEC_SORT(&uses, compare_uses);
	return uses;
}

static void report_syntax(struct arena *arena, const struct code_files *files,
			  struct project_code *out)
{
	uint32_t minor = 0;

	VEC_EACH(each, files) {
		const struct code_file *file = *each;

		out->files_read += file->was_read;
		if (file->reach != REACH_MAIN)
			continue;
		if (!out->python_2_origin)
			out->python_2_origin = origin_of(arena, file, file->python_2_line);
		if (!out->async_name_origin)
			out->async_name_origin = origin_of(arena, file, file->async_name_line);
		if (file->minor > minor) {
			minor = file->minor;
			out->oldest_python = arena_printf(arena, "3.%u", minor);
			out->oldest_python_origin = origin_of(arena, file, file->minor_line);
		}
	}
}

int project_code_read(struct arena *arena, const struct project_tree *tree,
		      const struct code_hints *hints, struct project_code *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct code_findings findings = {.arena = arena};
	struct code_modules modules;
	struct code_starts starts;

	if (code_modules_read(scratch, tree, &hints->forms, &modules, err) < 0)
		return -1;
	starts = code_find_starts(&modules, hints);
	if (code_reach(&modules, &starts, &findings, err) < 0)
		return -1;
	*out = (struct project_code){.imports = sorted_uses(&findings, &findings.imports),
				     .names = sorted_uses(&findings, &findings.names),
				     .absent = sorted_uses(&findings, &findings.absent),
				     .loaders = sorted_uses(&findings, &findings.loaders),
				     .ffi_scripts = sorted_uses(&findings, &findings.ffi_scripts),
				     .forms = sorted_uses(&findings, &findings.forms),
				     .import_roots = findings.import_roots,
				     .first_run_folder = findings.first_run_folder,
				     .first_root = findings.first_root};
	VEC_EACH(root, &findings.assumed_roots)
		if (!strings_contain(&out->import_roots, *root))
			VEC_PUSH(arena, &out->assumed_roots, *root);
	VEC_EACH(start, &starts) {
		if (start->reach != REACH_MAIN)
			continue;
		if (!out->entry_points.count)
			out->first_script = start->script;
		VEC_PUSH(arena, &out->entry_points, arena_strdup(arena, start->file->path));
	}
	report_syntax(arena, &modules.files, out);
	return 0;
}
