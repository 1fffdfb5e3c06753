/* What a project's code says it needs: packages by its imports, and versions by the names it uses.
 */
#include "formats/python/name.h"
#include "project/weighing.h"

static const char *top_of(struct arena *arena, const char *name)
{
	return arena_strndup(arena, name, strcspn(name, "."));
}

static struct project_package *named_by_project(const struct weighing *weighing, const char *name)
{
	struct project_package *package =
		map_get(&weighing->project->by_name, matrix_canonical_name(weighing->matrix, name));

	return package && (package->said.count || package->is_out_of_reach) ? package : NULL;
}

/* Of the packages that have the module, the one that the project's own files want most. */
static struct project_package *declared_supplier(const struct weighing *weighing,
						 const struct import_name *row, const char *module)
{
	struct project_package *best = NULL;

	/* A row knows better: the index's `attr` does not supply the module of that name. */
	if (!row || !row->distributions.count)
		return named_by_project(weighing, name_normalise(weighing->arena, module));
	VEC_EACH(name, &row->distributions) {
		struct project_package *package = named_by_project(weighing, *name);

		if (package && (!best || package->demand > best->demand))
			best = package;
	}
	return best;
}

/* A package that lists its dependencies has left the others out on purpose. */
static enum demand demand_of(const struct weighing *weighing, const struct code_use *use,
			     const struct import_name *row)
{
	const struct project *project = weighing->project;

	if (use->reach == REACH_MAIN)
		return use->in_function ? DEMAND_OPTIONAL : DEMAND_IMPORTED;
	if (use->reach < REACH_LIKELY || (row && row->is_large) ||
	    (project->package.is_package && project->declared.entries.count))
		return DEMAND_NONE;
	return DEMAND_OPTIONAL;
}

static bool has_asking_claim(const struct project_package *package)
{
	VEC_EACH(claim, &package->said)
		if (claim->need.kind == NEED_PACKAGE)
			return true;
	return false;
}

/* Adds the import as a need of its own, by the index's name or by the git source that a row has. */
static int add_claim(struct weighing *weighing, const char *name, const struct code_use *use,
		     struct error *err)
{
	const struct package_name *row = names_package(weighing->names, name);
	struct project_need need = {.text = name, .origin = use->origin, .strength = STRENGTH_CODE};
	struct project_package *added;

	if (row && row->kind == NAME_GIT)
		need.text = arena_printf(weighing->arena, "%s @ git+%s", name, row->git);
	return weighing_add(weighing, &need, &added, err);
}

static int supply(struct weighing *weighing, const struct code_use *use,
		  const struct import_name *row, struct error *err)
{
	struct project_package *package =
		declared_supplier(weighing, row, top_of(weighing->arena, use->name));
	const enum demand demand = demand_of(weighing, use, row);

	if (!package && row && row->distributions.count)
		package = weighing_package(weighing, row->distributions.items[0]);
	if (!package) {
		if (demand)
			VEC_PUSH(weighing->arena, &weighing->project->unknown, *use);
		return 0;
	}
	if (!package->import || use->reach > package->import->reach)
		package->import = use;
	if (demand && !package->is_out_of_reach && !has_asking_claim(package) &&
	    add_claim(weighing, package->name, use, err) < 0)
		return -1;
	if (demand > package->demand)
		package->demand = demand;
	return 0;
}

/* "torch.utils.tensorboard" needs both torch and tensorboard. */
static int weigh_import(struct weighing *weighing, const struct code_use *use, struct error *err)
{
	const char *top = top_of(weighing->arena, use->name);
	const struct import_name *row = names_import(weighing->names, use->name);
	const struct import_name *top_row = names_import(weighing->names, top);

	if (map_get(&weighing->own_imports, use->name) || (use->is_standard && !row))
		return 0;
	if (top_row && top_row != row && supply(weighing, use, top_row, err) < 0)
		return -1;
	return use->is_standard ? 0 : supply(weighing, use, row, err);
}

int weigh_imports(struct weighing *weighing, struct error *err)
{
	const struct project_code *code = &weighing->project->code;

	/* The origin of a package is then the import that matters most. */
	for (int reach = REACH_MAIN; reach > REACH_OTHER; reach--) {
		VEC_EACH(use, &code->imports)
			if ((int)use->reach == reach && weigh_import(weighing, use, err) < 0)
				return -1;
		VEC_EACH(use, &code->names) {
			const struct import_name *row =
				(int)use->reach == reach && !use->is_standard
					? names_import(weighing->names, use->name)
					: NULL;

			if (row && strchr(row->module, '.') && supply(weighing, use, row, err) < 0)
				return -1;
		}
	}
	if (code->python_2_origin)
		VEC_PUSH(weighing->arena, &weighing->project->faults,
			 (struct project_gap){
				 "Python 2", code->python_2_origin,
				 "This is Python 2 code, which Python 3 cannot parse, and "
				 "envd supplies only Python 3."});
	return 0;
}

/* The release that the documents name for a package, or NULL. */
static const char *documented_release(const struct weighing *weighing, const char *name)
{
	const struct project_package *package = map_get(&weighing->project->by_name, name);
	const struct specifiers *specifiers =
		package && package->preferred ? &package->preferred->requirement.specifiers : NULL;

	if (specifiers && specifiers->clauses.items[0].op == SPECIFIER_EQUAL)
		return specifiers->clauses.items[0].operand;
	VEC_EACH(need, &weighing->project->interpreter)
		if (need->kind == NEED_PYTHON_VERSION && text_equal(name, "python"))
			return need->text;
	return NULL;
}

static void add_bound(struct weighing *weighing, const struct code_use *use, const char *package,
		      const char *sign, const char *version)
{
	struct arena *arena = weighing->arena;
	const char *documented = documented_release(weighing, package), *range;
	struct project_need need = {
		.kind = NEED_CONSTRAINT, .origin = use->origin, .strength = STRENGTH_CODE};

	if (!version)
		return;
	range = arena_printf(arena, "%s%s", sign, version);
	/* Its authors ran the project without that name, so the code that uses it is dead. */
	if (documented && !version_in(documented, range) &&
	    (use->reach < REACH_MAIN || use->in_function))
		return;
	need.text = arena_printf(arena, "%s%s", package, range);
	need.written = use->name;
	VEC_EACH(known, &weighing->project->bounds)
		if (text_equal(known->text, need.text))
			return;
	VEC_PUSH(arena, &weighing->project->bounds, need);
}

static void bound_by_uses(struct weighing *weighing, const struct code_uses *uses, enum reach reach)
{
	VEC_EACH(use, uses) {
		if (use->reach != reach)
			continue;
		const struct used_names rows =
			names_used(weighing->arena, weighing->names, use->name);

		VEC_EACH(row, &rows) {
			add_bound(weighing, use, row->package, ">=", row->first);
			add_bound(weighing, use, row->package, "<", row->gone);
		}
	}
}

/* The main code's come first, since the later of two bounds that conflict gives way. */
void weigh_used_names(struct weighing *weighing)
{
	const struct project_code *code = &weighing->project->code;

	add_bound(weighing,
		  &(struct code_use){.name = "its syntax",
				     .origin = code->oldest_python_origin,
				     .reach = REACH_MAIN},
		  "python", ">=", code->oldest_python);
	if (code->async_name_origin)
		add_bound(weighing,
			  &(struct code_use){.name = "'async' as a name",
					     .origin = code->async_name_origin,
					     .reach = REACH_MAIN},
			  "python", "<", ASYNC_KEYWORD_PYTHON);
	for (int reach = REACH_MAIN; reach >= REACH_LIKELY; reach--) {
		bound_by_uses(weighing, &code->imports, (enum reach)reach);
		bound_by_uses(weighing, &code->names, (enum reach)reach);
	}
}
