/* What a solution's sources are built with: the requirements of each build, and the toolchain. */
#include "base/file.h"
#include "base/process.h"
#include "db/recipe.h"
#include "formats/python/requirement.h"
#include "formats/python/syntax.h"
#include "plan/build_imports.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"
#include "plan/toolchain.h"
#include "project/setup_script.h"
#include "project/tree.h"
#include "sources/known_metadata.h"

/* A package of an environment that envd did not make. It is used in place, and never fetched. */
static bool is_foreign(const struct locked_package *package)
{
	return package && text_equal(package->artifact.source, SOURCE_SYSTEM);
}

/* Of the packages that have the module, the one that the environment has, or else the first. */
static const char *supplier_of(const struct locked_set *set, const struct build_import *import)
{
	VEC_EACH(name, import->distributions)
		if (locked_find(&set->packages, *name, LOCKED_PYTHON))
			return *name;
	return import->distributions->items[0];
}

/* A name that no index has is left out, so that the build's own failure says what it lacks. */
static int add_if_offered(struct graph *graph, const char *name, struct strings *out,
			  struct error *err)
{
	struct offers offers = {0};

	if (python_index_offers(graph->catalog, name, &offers, err) < 0)
		return -1;
	if (offers.count)
		strings_add_once(graph->arena, out, name);
	return 0;
}

/* What a setup.py imports without declaring it. The environment's own version is preferred. */
static int add_imported(struct graph *graph, const struct source_code *source,
			const struct locked_set *set, struct strings *out, struct error *err)
{
	struct arena *arena = graph->arena;
	struct build_imports imports;

	VEC_EACH(module, &source->project.imports) {
		const struct locked_package *there =
			locked_find(&set->packages, name_normalise(arena, *module), LOCKED_PYTHON);

		if (there && !there->build && !is_foreign(there))
			VEC_PUSH(arena, out, there->name);
	}
	if (build_imports_list(graph->catalog, &source->artifact, source->subdirectory,
			       &source->project, &imports, err) < 0)
		return -1;
	VEC_EACH(import, &imports) {
		const char *name = supplier_of(set, import);
		const struct locked_package *there =
			locked_find(&set->packages, name, LOCKED_PYTHON);

		if (is_foreign(there))
			continue;
		if (there && !there->build)
			strings_add_once(arena, out, name);
		else if (add_if_offered(graph, name, out, err) < 0)
			return -1;
		if (*import->specifier && name == import->distributions->items[0] &&
		    strings_contain(out, name) && !text_equal(name, framework_name(graph->matrix)))
			VEC_PUSH(arena, out, arena_printf(arena, "%s%s", name, import->specifier));
	}
	return 0;
}

/* An extension is built against the environment's own torch, whatever it asks for. */
static int list_requirements(struct graph *graph, const struct source_code *source,
			     const struct locked_set *set, struct strings *out, struct error *err)
{
	struct arena *arena = graph->arena;
	struct strings declared =
		recipe_list(arena, source->recipe, source->recipe_source, "build_requires");
	const struct strings revealed =
		build_requires_recall(graph->catalog, &source->artifact, source->subdirectory);

	strings_extend(arena, &declared, &source->project.build_requires);
	strings_extend(arena, &declared, &revealed);
	VEC_EACH(text, &declared)
		if (!source_uses_torch(source) ||
		    !text_equal(request_entry_name(arena, graph->matrix, *text),
				framework_name(graph->matrix)))
			VEC_PUSH(arena, out, *text);
	if (add_imported(graph, source, set, out, err) < 0)
		return -1;
	if (!source_uses_torch(source))
		return 0;
	VEC_PUSH(arena, out, framework_name(graph->matrix));
	return add_if_offered(graph, NINJA, out, err);
}

/* The environment's choices lead; after them, what the earlier lock built this package with. */
static struct locked_set choices_to_keep(struct graph *graph, const struct locked_set *set,
					 const char *name)
{
	const struct locked_package *before = graph_locked(graph, name, LOCKED_PYTHON);
	struct locked_set kept = *set;

	kept.packages = (struct locked_packages){0};
	VEC_EACH(package, &set->packages)
		locked_add(graph->arena, &kept.packages, *package);
	if (before && before->build)
		VEC_EACH(package, &before->build->requires)
			locked_add(graph->arena, &kept.packages, *package);
	return kept;
}

static int explain_requirements(struct graph *refuted, struct error *err)
{
	proof_explain(refuted, err);
	VEC_EACH(fact, &refuted->proof)
		if (text_equal(fact->text, MAY_NOT_BUILD) ||
		    text_equal(fact->text, MAY_NOT_BUILD_LOCATION))
			return error_advice(err,
					    "A build's own requirements are taken only as wheels. "
					    "Make one with 'pip wheel NAME', and name its folder "
					    "with --find-links.");
	return -1;
}

static void use_foreign_packages(struct graph *graph, const struct locked_set *set,
				 const struct locked_package *package)
{
	const struct source_code *source = solution_source(graph, package->name);
	struct arena *arena = graph->arena;
	struct strings names = {0};

	VEC_EACH(module, &source->project.imports)
		VEC_PUSH(arena, &names, name_normalise(arena, *module));
	if (source_uses_torch(source))
		VEC_PUSH(arena, &names, framework_name(graph->matrix));
	VEC_EACH(name, &names)
		if (is_foreign(locked_find(&set->packages, *name, LOCKED_PYTHON)) &&
		    !locked_find(&package->build->requires, *name, LOCKED_PYTHON))
			strings_add_once(arena, &package->build->uses, *name);
}

static int plan_requirements(struct graph *graph, const struct locked_set *set,
			     const struct locked_package *package, struct error *err)
{
	const struct request *asked = graph->problem->request;
	const struct locked_set kept = choices_to_keep(graph, set, package->name);
	struct request request = {
		.python = asked->python,
		.exclude_newer = asked->exclude_newer,
		.era = asked->era,
		/* envd drives these itself, and needs what their later releases can do. */
		.dates = strings_split(graph->arena,
				       "setuptools=none wheel=none ninja=none cmake=none", " "),
		.sources = asked->sources};
	struct problem problem = *graph->problem;
	struct locked_set solved = {0};
	struct graph *nested;
	int found;

	/* A URL or a label says where a package comes from, which holds for the build too. */
	VEC_EACH(text, &asked->requirements)
		if (strchr(*text, '@') || strchr(*text, '+'))
			VEC_PUSH(graph->arena, &request.constraints, *text);
	problem.scope = SCOPE_BUILD;
	problem.request = &request;
	problem.locked = &kept;
	problem.upgrades = (struct strings){0};
	problem.with_compilers = false;
	if (problem.existing && !problem.existing->foreign)
		problem.existing = NULL;
	if (list_requirements(graph, solution_source(graph, package->name), set,
			      &request.requirements, err) < 0 ||
	    (found = problem_solve(&problem, &nested, err)) < 0)
		return -1;
	if (!found)
		return explain_requirements(nested, err);
	solution_read(nested, &solved);
	VEC_EACH(needed, &solved.packages) {
		const struct locked_package *there =
			locked_find(&set->packages, needed->name, needed->kind);

		if (there && text_equal(there->artifact.path, needed->artifact.path))
			VEC_PUSH(graph->arena, &package->build->uses,
				 locked_reference(graph->arena, needed->name, needed->kind));
		else
			VEC_PUSH(graph->arena, &package->build->requires, *needed);
	}
	use_foreign_packages(graph, set, package);
	return 0;
}

/* Whether its setup.py builds modules only on request, by a variable that nobody has set. */
static bool compiles_nothing(struct graph *graph, const struct source_code *source,
			     const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings variables =
		request_build_variables(scratch, graph->problem->request, name);
	struct strings switches;
	const char *script;

	if (source->recipe || !source->project.uses_torch)
		return false;
	script = project_text(scratch, path_join(scratch, source->project.folder, "setup.py"),
			      PYTHON_MOST_BYTES);
	switches = setup_script_read(scratch, script ? script : "").switches;
	VEC_EACH(variable, &variables)
		if (strings_contain(&switches,
				    arena_strndup(scratch, *variable, strcspn(*variable, "="))))
			return false;
	return switches.count;
}

int builds_plan(struct graph *graph, struct locked_set *set, struct error *err)
{
	const struct candidate *torch = graph_chosen(graph, graph->framework);
	const bool installs = graph->problem->with_compilers;
	bool with_toolchain = installs, with_torch = installs && torch;
	bool with_cuda = with_torch && set->stack.cuda && graph->host->gpus.count;
	struct header_needs headers = {0};

	VEC_EACH(package, &set->packages) {
		struct locked_build *build = package->build;
		const struct source_code *source;

		if (!build)
			continue;
		source = solution_source(graph, package->name);
		/* As with pip, plain C is left to this machine's compiler, if it has one. */
		build->uses_toolchain = build->uses_torch || (source->project.has_native_code &&
							      !process_find(graph->arena, "g++"));
		if (compiles_nothing(graph, source, package->name))
			build->uses_toolchain = build->uses_cuda = false;
		with_toolchain |= build->uses_toolchain;
		with_cuda |= build->uses_cuda;
		with_torch |= build->uses_torch;
		if (graph->problem->scope == SCOPE_STACK)
			continue;
		if (build->uses_cuda)
			header_needs_scan(graph->arena, package, &source->project, &headers);
		if (plan_requirements(graph, set, package, err) < 0) {
			error_context(err, "cannot build %s %s", package->name, package->version);
			return error_blame(err, package->name, package->version);
		}
	}
	if (!with_toolchain)
		return 0;
	if (toolchain_choose(graph->problem, with_torch && torch ? torch->verdict.build : NULL,
			     with_cuda, &headers, set, err) < 0)
		return -1;
	set->toolchain.is_installed = installs;
	return 0;
}
