/* What a solution's sources are built with: the requirements of each build, and the toolchain. */
#include "base/file.h"
#include "base/process.h"
#include "db/recipe.h"
#include "formats/python/requirement.h"
#include "formats/python/syntax.h"
#include "plan/build_imports.h"
#include "plan/build_libraries.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"
#include "plan/toolchain.h"
#include "project/setup_script.h"
#include "project/tree.h"
#include "sources/known_metadata.h"
#include "sources/tools_date.h"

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

/* The environment's packages that a setup.py names in any import, even one that may never run. */
static void add_mentioned(struct graph *graph, const struct locked_package *package,
			  const struct locked_set *set, struct strings *out)
{
	VEC_EACH(module, &solution_source(graph, package->name)->project.imports) {
		const struct locked_package *there = locked_find(
			&set->packages, name_normalise(graph->arena, *module), LOCKED_PYTHON);

		if (there && !there->build && !is_foreign(there))
			strings_add_once(graph->arena, out, there->name);
	}
}

/* What a setup.py is sure to import without declaring it, in the environment's version if any. */
static int add_imported(struct graph *graph, const struct source_code *source,
			const struct locked_set *set, bool regenerates_c, struct strings *out,
			struct error *err)
{
	struct arena *arena = graph->arena;
	struct build_imports imports;

	if (build_imports_list(graph->catalog, &source->artifact, source->subdirectory,
			       &source->project, regenerates_c, &imports, err) < 0)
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
static int list_requirements(struct graph *graph, const struct locked_package *package,
			     const struct locked_set *set, struct strings *out, struct error *err)
{
	const struct source_code *source = solution_source(graph, package->name);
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
	if (add_imported(graph, source, set, package->build->tools_date, out, err) < 0)
		return -1;
	if (!source_uses_torch(source))
		return 0;
	VEC_PUSH(arena, out, framework_name(graph->matrix));
	return add_if_offered(graph, NINJA, out, err);
}

/* The earlier lock's build of the same source, or NULL. */
static const struct locked_build *earlier_build(struct graph *graph,
						const struct locked_package *package)
{
	const struct locked_package *before = graph_locked(graph, package->name, LOCKED_PYTHON);

	return before && text_equal(before->artifact.path, package->artifact.path) &&
			       text_equal(before->artifact.commit, package->artifact.commit)
		       ? before->build
		       : NULL;
}

static const char *choose_tools_date(struct graph *graph, const struct locked_set *set,
				     const struct locked_package *package)
{
	const struct locked_build *before = earlier_build(graph, package);
	const bool is_alike = before && text_equal(graph->problem->locked->python, set->python);

	return tools_date_choose(
		graph->catalog,
		tools_date_key(&package->artifact, package->build->subdirectory, set->python),
		is_alike ? before->tools_date : NULL);
}

/* Whether the build asks for this package, and the environment need not have the same version. */
static bool is_tool(struct graph *graph, const struct request *request, const char *name)
{
	VEC_EACH(row, &graph->matrix->names.interfaces)
		if (text_equal(row->package, name))
			return false;
	return !matrix_has_gpu_builds(graph->matrix, name) &&
	       request_asks_for(graph->arena, graph->matrix, request, name);
}

/*
 * The environment's choices lead; after them, what the earlier lock built this package with. A
 * build with the tools of another day does not take the environment's tools.
 */
static struct locked_set choices_to_keep(struct graph *graph, const struct locked_set *set,
					 const struct locked_package *built,
					 const struct request *request)
{
	const struct locked_package *before = graph_locked(graph, built->name, LOCKED_PYTHON);
	const char *date = built->build->tools_date;
	struct locked_set kept = *set;

	kept.packages = (struct locked_packages){0};
	VEC_EACH(package, &set->packages)
		if (!date || package->kind != LOCKED_PYTHON ||
		    !is_tool(graph, request, package->name))
			locked_add(graph->arena, &kept.packages, *package);
	if (before && before->build && text_equal(before->build->tools_date, date))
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

/*
 * The user's constraints, as bounds: they give way to what a build itself declares, since they may
 * be meant for run time alone. A project's mostly come from another tool's lock, which says nothing
 * of builds, so they do not stand in the way of older tools either.
 */
static struct strings constraints_as_bounds(struct graph *graph, const struct locked_set *set,
					    const struct locked_build *build)
{
	const struct request *asked = graph->problem->request;
	const struct marker_environment environment =
		marker_environment(locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->version,
				   set->host.machine, NULL);
	struct strings bounds = {0};

	if (asked->project && build->tools_date)
		return bounds;
	VEC_EACH(text, &asked->constraints) {
		struct requirement constraint;

		if (requirement_parse(graph->arena, *text, PARSE_LENIENT, &constraint,
				      IGNORE_ERROR) == 0 &&
		    !constraint.url && marker_evaluate(constraint.marker, &environment))
			VEC_PUSH(graph->arena, &bounds,
				 arena_printf(graph->arena, "%s%s", constraint.name,
					      constraint.specifiers.text));
	}
	return bounds;
}

static void warn_of_unkept_constraints(struct graph *graph, const struct locked_package *package,
				       const struct strings *bounds)
{
	VEC_EACH(bound, bounds) {
		const char *name = request_entry_name(graph->arena, graph->matrix, *bound);
		const struct locked_package *tool =
			locked_find(&package->build->requires, name, LOCKED_PYTHON);

		if (tool && !range_holds(strpbrk(*bound, "<>=!~"), tool->version))
			report_warning(graph->catalog->reporter, "constraint-not-kept",
				       "%s is built with %s %s, since the constraint %s leaves no "
				       "wheel that suits its build",
				       package->name, name, tool->version, *bound);
	}
}

/* What a build asks for, less its requirements. */
static struct request request_of_build(struct graph *graph, const struct locked_set *set,
				       const struct locked_build *build)
{
	const struct request *asked = graph->problem->request;
	/* envd drives these itself, and is best served by their later releases. */
	const char *undated = build->tools_date
				      ? "ninja=none cmake=none"
				      : "ninja=none cmake=none setuptools=none wheel=none";
	struct request request = {.python = asked->python,
				  .exclude_newer = asked->exclude_newer,
				  .era = build->tools_date ? build->tools_date : asked->era,
				  .dates = strings_split(graph->arena, undated, " "),
				  .bounds = constraints_as_bounds(graph, set, build),
				  .sources = asked->sources};

	/* A URL or a label says where a package comes from, which holds for the build too. */
	VEC_EACH(text, &asked->requirements)
		if (!request_native_spec(*text) && (strchr(*text, '@') || strchr(*text, '+')))
			VEC_PUSH(graph->arena, &request.constraints, *text);
	return request;
}

/*
 * Where the environment could not load what is compiled against the build's version of a package
 * such as numpy, asks for the environment's own, whatever the source says. True if it has.
 */
static bool match_interfaces(struct graph *graph, const struct locked_set *set,
			     const struct locked_set *solved, struct request *request)
{
	struct arena *arena = graph->arena;
	const size_t before = request->overrides.count;

	VEC_EACH(row, &graph->matrix->names.interfaces) {
		const char *name = row->package;
		const struct locked_package *there =
			locked_find(&set->packages, name, LOCKED_PYTHON);
		const struct locked_package *used =
			locked_find(&solved->packages, name, LOCKED_PYTHON);

		if (!there || !used || text_equal(there->version, used->version) ||
		    !range_holds(row->versions, there->version) ||
		    range_holds(row->built_with, used->version) ||
		    strings_contain(&request->overrides, name))
			continue;
		request_forget_requirement(arena, graph->matrix, request, name);
		VEC_PUSH(arena, &request->requirements, name);
		VEC_PUSH(arena, &request->overrides, name);
	}
	return request->overrides.count > before;
}

static int solve_requirements(struct graph *graph, const struct locked_set *set,
			      const struct locked_package *package, struct request *request,
			      struct locked_set *solved, struct error *err)
{
	const struct locked_set kept = choices_to_keep(graph, set, package, request);
	struct problem problem = *graph->problem;

	problem.scope = SCOPE_BUILD;
	problem.request = request;
	problem.locked = &kept;
	problem.upgrades = (struct strings){0};
	problem.with_compilers = false;
	if (problem.existing && !problem.existing->foreign)
		problem.existing = NULL;
	do {
		struct graph *nested;
		const int found = problem_solve(&problem, &nested, err);

		if (found <= 0)
			return found < 0 ? -1 : explain_requirements(nested, err);
		*solved = (struct locked_set){0};
		solution_read(nested, solved);
	} while (match_interfaces(graph, set, solved, request));
	return 0;
}

static int plan_requirements(struct graph *graph, const struct locked_set *set,
			     const struct locked_package *package, struct error *err)
{
	struct locked_set solved = {0};
	struct request request, fuller;

	package->build->tools_date = choose_tools_date(graph, set, package);
	request = request_of_build(graph, set, package->build);
	if (list_requirements(graph, package, set, &request.requirements, err) < 0)
		return -1;
	fuller = request;
	fuller.requirements = (struct strings){0};
	strings_extend(graph->arena, &fuller.requirements, &request.requirements);
	add_mentioned(graph, package, set, &fuller.requirements);
	/* What is only mentioned, as pytest is by a command for testing, may have no set of wheels.
	 */
	if (solve_requirements(graph, set, package, &fuller, &solved, err) < 0 &&
	    (err->status != STATUS_PROBLEM ||
	     solve_requirements(graph, set, package, &request, &solved, err) < 0))
		return -1;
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
	if (!graph->problem->request->project)
		warn_of_unkept_constraints(graph, package, &request.bounds);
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

/* Which headers a build lacks depends on its compiler, so this comes after the toolchain. */
static int plan_libraries(struct graph *graph, const struct locked_set *set, struct error *err)
{
	VEC_EACH(package, &set->packages)
		if (package->build && graph->problem->scope != SCOPE_STACK &&
		    build_libraries_plan(graph, set, package, earlier_build(graph, package), err) <
			    0)
			return error_context(err, "cannot build %s %s", package->name,
					     package->version);
	return 0;
}

/*
 * As with pip, plain C is left to this machine's compiler, if it has one. A portable set brings its
 * own, unless the earlier lock has built the same source without.
 */
static bool uses_local_compiler(struct graph *graph, const struct locked_package *package)
{
	const struct locked_build *before = earlier_build(graph, package);

	return process_find(graph->arena, "g++") &&
	       (!graph->problem->is_portable || (before && !before->uses_toolchain));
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
		build->uses_toolchain = build->uses_torch || (source->project.has_native_code &&
							      !uses_local_compiler(graph, package));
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
	if (with_toolchain &&
	    toolchain_choose(graph->problem, with_torch && torch ? torch->verdict.build : NULL,
			     with_cuda, &headers, set, err) < 0)
		return -1;
	set->toolchain.is_installed = installs;
	return plan_libraries(graph, set, err);
}
