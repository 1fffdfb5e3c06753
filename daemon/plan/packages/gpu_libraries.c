/*
 * The libraries of CUDA's that a wheel loads and does not declare, since its authors expect a
 * toolkit on the machine. They come from NVIDIA's wheels. That a release needs one is known from
 * its row, from reading its binaries earlier in this command, or from the lock.
 */
#include "inspect/machine_files.h"
#include "plan/packages/packages.h"

static int add_need(struct graph *graph, struct fact fact, const char *name, const char *range,
		    struct error *err)
{
	struct requirement *requirement = NEW(graph->arena, struct requirement);
	const char *marker =
		fact.extra ? arena_printf(graph->arena, "; extra == '%s'", fact.extra->name) : "";

	if (requirement_parse(
		    graph->arena,
		    arena_printf(graph->arena, "%s%s%s", name, range ? range : "", marker),
		    PARSE_STRICT, requirement, err) < 0)
		return -1;
	return requirement_add(graph, fact, requirement, err);
}

static int add_required(struct graph *graph, struct fact fact, const struct library_wheel *supplier,
			struct error *err)
{
	fact.cause = CAUSE_LIBRARY_MISSING;
	fact.why = arena_printf(graph->arena, "it loads %s", supplier->library);
	if (machine_has_library(graph->arena, supplier->library))
		fact.firmness = YIELDS_KNOWN_BOUND;
	return add_need(graph, fact, supplier->package, supplier->versions, err);
}

static int add_if_harmless(struct graph *graph, const struct expansion *expansion, const char *name,
			   const char *range, struct error *err)
{
	const struct package *choice =
		graph_add_switch(graph, expansion->package, expansion->subjects, 2, ORDER_LAST);

	return add_need(graph,
			(struct fact){.subject = choice, .subjects = set_of_one(graph, choice, 0)},
			name, range, err);
}

static int add_from_row(struct graph *graph, struct fact fact, const struct wheel_verdict *verdict,
			struct error *err)
{
	struct VEC(const struct library_wheel *) suppliers = {0};
	struct strings names = {0};

	VEC_EACH(soname, &verdict->row->libraries) {
		const struct library_wheel *supplier =
			matrix_cuda_library(graph->matrix, *soname, verdict->cuda);

		if (supplier && !strings_contain(&names, supplier->package)) {
			VEC_PUSH(graph->arena, &suppliers, supplier);
			VEC_PUSH(graph->arena, &names, supplier->package);
		}
	}
	distributions_prefetch(graph, &names);
	VEC_EACH(supplier, &suppliers)
		if (add_required(graph, fact, *supplier, err) < 0)
			return -1;
	return 0;
}

static bool is_undeclared_supplier(const struct graph *graph, const struct expansion *expansion,
				   const char *name)
{
	VEC_EACH(dependency, &expansion->dependencies)
		if (text_equal((*dependency)->requirement.name, name))
			return false;
	VEC_EACH(row, &graph->matrix->cuda_libraries)
		if (text_equal(row->package, name))
			return true;
	return false;
}

/* An installed wheel is not read again, so only the lock knows what it was given. */
static int add_from_lock(struct graph *graph, const struct expansion *expansion,
			 const struct candidate *candidate, struct error *err)
{
	const struct locked_package *locked =
		graph_locked(graph, expansion->package->name, LOCKED_PYTHON);

	if (!locked || !text_equal(locked->artifact.path, candidate->file.wheel->artifact.path))
		return 0;
	VEC_EACH(name, &locked->needs)
		if (is_undeclared_supplier(graph, expansion, *name) &&
		    add_if_harmless(graph, expansion, *name, NULL, err) < 0)
			return -1;
	return 0;
}

static int add_from_findings(struct graph *graph, const struct expansion *expansion,
			     const struct candidate *candidate, struct error *err)
{
	const struct fact fact = {.subject = expansion->package, .subjects = expansion->subjects};

	VEC_EACH(lack, &graph->problem->findings.lacking) {
		if (!text_equal(lack->name, expansion->package->name) ||
		    !text_equal(lack->version, candidate->version.text))
			continue;
		if ((lack->is_required ? add_required(graph, fact, lack->supplier, err)
				       : add_if_harmless(graph, expansion, lack->supplier->package,
							 lack->supplier->versions, err)) < 0)
			return -1;
	}
	return 0;
}

int gpu_libraries_add(struct graph *graph, const struct expansion *expansion,
		      const struct package *extra, struct error *err)
{
	const struct package *package = expansion->package;
	const struct candidate *candidate =
		&package->candidates.items[bitset_next(expansion->subjects, 0)];
	const struct problem *problem = graph->problem;
	struct wheel_verdict verdict;

	/* With --require-hashes, the user has listed every file that may be installed. */
	if (problem->scope != SCOPE_ENVIRONMENT || problem->existing || !graph->host->gpus.count ||
	    problem->request->require_hashes || package->kind != PACKAGE_FILES ||
	    !candidate->file.wheel)
		return 0;
	verdict =
		wheel_judge(graph->arena, graph->matrix,
			    extra ? arena_printf(graph->arena, "%s-%s", package->name, extra->name)
				  : package->name,
			    candidate->version.text, graph->host);
	if (verdict.row && verdict.row->libraries.count)
		return add_from_row(graph,
				    (struct fact){.subject = package,
						  .subjects = expansion->subjects,
						  .extra = extra},
				    &verdict, err);
	if (extra)
		return 0;
	if (add_from_lock(graph, expansion, candidate, err) < 0)
		return -1;
	return add_from_findings(graph, expansion, candidate, err);
}
