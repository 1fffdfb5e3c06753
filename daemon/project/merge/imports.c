/* What the code needs: packages by its imports, and versions by the names that it uses. */
#include "formats/python/requirement.h"
#include "project/merge/merger.h"

static struct project_package *named_by_project(const struct merger *merger, const char *name)
{
	struct project_package *package =
		map_get(&merger->project->by_name, matrix_canonical_name(merger->matrix, name));

	return package && (package->needs.count || package->is_unavailable) ? package : NULL;
}

/* Of the packages that have the module, the one that the project's own files want most. */
static struct project_package *declared_supplier(const struct merger *merger,
						 const struct import_name *row, const char *module)
{
	struct project_package *best = NULL;

	/*
	 * The matrix's row comes first, since the index's `attr` does not supply the module attr.
	 */
	if (!row || !row->distributions.count)
		return named_by_project(merger, name_normalise(merger->arena, module));
	VEC_EACH(name, &row->distributions) {
		struct project_package *package = named_by_project(merger, *name);

		if (package && (!best || package->demand > best->demand))
			best = package;
	}
	return best;
}

/*
 * How much an import calls for its package. If the project is a package that lists its
 * dependencies, what it leaves out and may not need is left out on purpose.
 */
static enum demand demand_of(const struct merger *merger, const struct code_use *use,
			     const struct import_name *row)
{
	const struct project *project = merger->project;

	if (use->reach == REACH_MAIN)
		return use->in_function ? DEMAND_OPTIONAL : DEMAND_IMPORTED;
	if (use->reach < REACH_LIKELY || (row && row->is_large) ||
	    (project->package.is_package && project->declared.entries.count))
		return DEMAND_NONE;
	return DEMAND_OPTIONAL;
}

/* Adds the import as a need of its own, by the index's name or by the git source that a row has. */
static int add_import_need(struct merger *merger, const char *name, const struct code_use *use,
			   struct error *err)
{
	const struct package_name *row = names_package(&merger->matrix->names, name);
	struct project_need need = {.text = name, .origin = use->origin, .strength = STRENGTH_CODE};

	if (row && row->kind == NAME_GIT)
		need.text = arena_printf(merger->arena, "%s @ git+%s", name, row->git);
	return merger_add(merger, &need, err);
}

static int supply(struct merger *merger, const struct code_use *use, const struct import_name *row,
		  struct error *err)
{
	struct project_package *package =
		declared_supplier(merger, row, module_top(merger->arena, use->name));
	const enum demand demand = demand_of(merger, use, row);

	if (!package && row && row->distributions.count)
		package = merger_package(merger, row->distributions.items[0]);
	if (!package) {
		if (demand)
			VEC_PUSH(merger->arena, &merger->project->unknown, *use);
		return 0;
	}
	if (!package->import || use->reach > package->import->reach)
		package->import = use;
	if (demand && !package->is_unavailable && !has_package_need(&package->needs) &&
	    add_import_need(merger, package->name, use, err) < 0)
		return -1;
	if (demand > package->demand)
		package->demand = demand;
	return 0;
}

/* "torch.utils.tensorboard" needs both torch and tensorboard. */
static int merge_import(struct merger *merger, const struct code_use *use, struct error *err)
{
	const char *top = module_top(merger->arena, use->name);
	const struct import_name *row = names_import(&merger->matrix->names, use->name);
	const struct import_name *top_row = names_import(&merger->matrix->names, top);

	if (map_get(&merger->own_imports, use->name) || (use->is_standard && !row))
		return 0;
	if (top_row && top_row != row && supply(merger, use, top_row, err) < 0)
		return -1;
	return use->is_standard ? 0 : supply(merger, use, row, err);
}

int merge_imports(struct merger *merger, struct error *err)
{
	const struct project_code *code = &merger->project->code;

	/* From the highest reach down, so that a package's origin is its most important import. */
	for (int reach = REACH_MAIN; reach > REACH_OTHER; reach--) {
		VEC_EACH(use, &code->imports)
			if ((int)use->reach == reach && merge_import(merger, use, err) < 0)
				return -1;
		VEC_EACH(use, &code->names) {
			const struct import_name *row =
				(int)use->reach == reach && !use->is_standard
					? names_import(&merger->matrix->names, use->name)
					: NULL;

			if (row && strchr(row->module, '.') && supply(merger, use, row, err) < 0)
				return -1;
		}
	}
	if (code->python_2_origin)
		VEC_PUSH(merger->arena, &merger->project->faults,
			 (struct missing_need){
				 "Python 2", code->python_2_origin,
				 "This is Python 2 code, which Python 3 cannot parse, and "
				 "envd supplies only Python 3."});
	return 0;
}

/* The release that the documents name for a package, or NULL. */
static const char *documented_release(const struct merger *merger, const char *name)
{
	const struct project_package *package = map_get(&merger->project->by_name, name);
	const struct specifiers *specifiers =
		package && package->preferred ? &package->preferred->requirement.specifiers : NULL;

	if (specifiers && specifiers->clauses.items[0].op == SPECIFIER_EQUAL)
		return specifiers->clauses.items[0].operand;
	VEC_EACH(need, &merger->project->interpreter)
		if (need->kind == NEED_PYTHON_VERSION && text_equal(name, "python"))
			return need->text;
	return NULL;
}

static bool has_bridge(const struct project *project, const char *package, const char *use)
{
	VEC_EACH(bridge, &project->bridges) {
		if (!text_equal(bridge->package, package))
			continue;
		if (bridge_serves(bridge, use))
			return true;
		/* An alias makes its module too. Each name taken from there is judged on its own.
		 */
		VEC_EACH(alias, &bridge->aliases)
			if (text_starts(alias->old_name, use) &&
			    alias->old_name[strlen(use)] == ':')
				return true;
	}
	return false;
}

static void add_range(struct merger *merger, const struct code_use *use, const char *package,
		      const char *range)
{
	struct arena *arena = merger->arena;
	const char *documented = documented_release(merger, package);
	struct project_need need = {
		.kind = NEED_CONSTRAINT, .origin = use->origin, .strength = STRENGTH_CODE};

	/* The authors used a version without that name, so the code that uses it never ran. */
	if (documented && !version_in(documented, range) &&
	    (use->reach < REACH_MAIN || use->in_function))
		return;
	need.text = arena_printf(arena, "%s%s", package, range);
	need.written = use->name;
	if (*range != '<' || !has_bridge(merger->project, package, use->name))
		strings_add_once(arena, &merger->project->unbridged_bounds, need.text);
	VEC_EACH(known, &merger->project->bounds)
		if (text_equal(known->text, need.text))
			return;
	VEC_PUSH(arena, &merger->project->bounds, need);
}

static void add_bound(struct merger *merger, const struct code_use *use, const char *package,
		      const char *sign, const char *version)
{
	if (version)
		add_range(merger, use, package, arena_printf(merger->arena, "%s%s", sign, version));
}

static void bound_by_uses(struct merger *merger, const struct code_uses *uses, enum reach reach)
{
	VEC_EACH(use, uses) {
		if (use->reach != reach)
			continue;
		const struct used_names rows =
			names_used(merger->arena, &merger->matrix->names, use->name);

		VEC_EACH(row, &rows) {
			add_bound(merger, use, row->package, ">=", row->first);
			add_bound(merger, use, row->package, "<", row->gone);
		}
	}
}

static void bound_by_requirements(struct merger *merger, enum reach reach)
{
	VEC_EACH(use, &merger->project->code.forms) {
		const struct strings words = strings_split(merger->arena, use->name, " ");
		const struct import_name *row;
		const struct project_package *package;

		if (use->reach != reach || !text_starts(use->name, CODE_REQUIRES))
			continue;
		row = names_import(&merger->matrix->names, words.items[1]);
		package = declared_supplier(merger, row, words.items[1]);
		if (package)
			add_range(merger, use, package->name, words.items[2]);
	}
}

/* The main code's bounds come first, since the later of two that conflict is dropped. */
void merge_used_names(struct merger *merger)
{
	const struct project_code *code = &merger->project->code;

	add_bound(merger,
		  &(struct code_use){.name = "its syntax",
				     .origin = code->oldest_python_origin,
				     .reach = REACH_MAIN},
		  "python", ">=", code->oldest_python);
	if (code->async_name_origin)
		add_bound(merger,
			  &(struct code_use){.name = "'async' as a name",
					     .origin = code->async_name_origin,
					     .reach = REACH_MAIN},
			  "python", "<", ASYNC_KEYWORD_PYTHON);
	for (int reach = REACH_MAIN; reach >= REACH_LIKELY; reach--) {
		bound_by_requirements(merger, (enum reach)reach);
		bound_by_uses(merger, &code->imports, (enum reach)reach);
		bound_by_uses(merger, &code->names, (enum reach)reach);
	}
}

/* When the name was removed, as YYYY-MM-DD; NULL if the matrix does not say. */
static const char *removal_date(const struct merger *merger, const struct used_name *row)
{
	const char *date =
		row->gone ? names_release_date(&merger->matrix->names, row->package, row->gone)
			  : NULL;

	VEC_EACH(bridge, &merger->project->bridges)
		if (!date && text_equal(bridge->package, row->package) &&
		    bridge_serves(bridge, row->name))
			date = bridge->date;
	return date;
}

void project_bound_by_forms(struct arena *arena, const struct matrix *matrix, const char *era,
			    struct project *project)
{
	struct merger merger = {.arena = arena, .matrix = matrix, .project = project};

	VEC_EACH(use, &project->code.forms) {
		const struct used_names rows = names_used(arena, &matrix->names, use->name);

		VEC_EACH(row, &rows) {
			const char *removed = removal_date(&merger, row);

			if (use->reach >= REACH_LIKELY && text_equal(row->name, use->name) &&
			    !(era && removed && strcmp(era, removed) >= 0))
				add_bound(&merger, use, row->package, "<", row->gone);
		}
	}
}
