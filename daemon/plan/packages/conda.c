/*
 * conda-forge's packages: interpreters, libraries, compilers and the torch family. What they need
 * at Python's level becomes an ordinary requirement, so that each distribution has one identity.
 */
#include "formats/python/requirement.h"
#include "plan/packages/packages.h"
#include "sources/known_metadata.h"

static enum package_role role_of(const struct graph *graph, const char *name)
{
	const struct conda_name *row = matrix_conda_name(graph->matrix, name);

	return row ? row->role : ROLE_NONE;
}

static bool has_gpus(const struct graph *graph)
{
	return graph->problem->scope != SCOPE_TOOLCHAIN && graph->host->gpus.count;
}

/* Names that start with "__" stand for the host. */
static const char *host_problem(struct graph *graph, const struct conda_spec *spec,
				bool only_constrains, enum cause *cause)
{
	const char *name = spec->name + strlen("__"), *version = NULL;

	if (text_equal(name, "glibc")) {
		*cause = CAUSE_GLIBC_TOO_OLD;
		version = graph->host->glibc;
	} else if (text_equal(name, "cuda")) {
		*cause = CAUSE_DRIVER_TOO_OLD;
		version = has_gpus(graph) ? driver_highest_cuda(graph->matrix, graph->host) : NULL;
	} else if (!only_constrains && !text_equal(name, "unix") && !text_equal(name, "linux") &&
		   !(text_equal(name, "archspec") &&
		     conda_spec_match(spec, "1", graph->host->machine))) {
		return arena_printf(graph->arena, "is for another kind of machine (%s)",
				    spec->text);
	}
	if (!version || conda_spec_match(spec, version, "0"))
		return NULL;
	return arena_printf(graph->arena, "needs %s, and the host has %s",
			    spec->text + strlen("__"), version);
}

/* Sets *out to the Python distribution that a conda name means, or to NULL for a native package. */
static int find_distribution(struct graph *graph, const char *name, const char **out,
			     struct error *err)
{
	const struct conda_name *row = matrix_conda_name(graph->matrix, name);
	const struct conda_records *records;

	*out = NULL;
	if (graph->problem->scope == SCOPE_TOOLCHAIN)
		return 0;
	if (row) {
		*out = row->supplies ? NULL : row->distribution;
		return 0;
	}
	if (conda_channel_records(graph->catalog, name, &records, err) < 0)
		return -1;
	if (conda_records_are_python(records))
		*out = name_normalise(graph->arena, name);
	return 0;
}

/* A native package that needs pytorch gets the environment's torch, and no second one. */
static bool needs_supplied_distribution(const struct graph *graph, const struct fact *fact,
					const char *name)
{
	const struct conda_name *row = matrix_conda_name(graph->matrix, name);

	return row && row->supplies && graph->problem->scope != SCOPE_TOOLCHAIN &&
	       !fact->only_constrains && fact->subject && fact->subject->kind == PACKAGE_CONDA &&
	       !fact->subject->is_distribution;
}

int conda_spec_add(struct graph *graph, struct fact fact, const char *text, struct error *err)
{
	struct conda_spec *spec = NEW(graph->arena, struct conda_spec);
	const char *distribution, *problem;
	struct package *target;

	if (conda_spec_parse(graph->arena, text, spec, err) < 0) {
		if (!fact.subject)
			return -1;
		graph_rule_out(
			graph, fact.subject, fact.subjects, CAUSE_NONE,
			arena_printf(graph->arena, "has a malformed dependency, '%s'", text));
		return 0;
	}
	if (!request_native_spec(fact.text))
		fact.text = spec->text;
	if (text_starts(spec->name, "__")) {
		if ((problem = host_problem(graph, spec, fact.only_constrains, &fact.cause)))
			graph_rule_out(graph, fact.subject, fact.subjects, fact.cause, problem);
		return 0;
	}
	if (role_of(graph, spec->name) == ROLE_IGNORED)
		return 0;
	if (find_distribution(graph, spec->name, &distribution, err) < 0)
		return -1;
	if (!distribution && needs_supplied_distribution(graph, &fact, spec->name))
		distribution = matrix_conda_name(graph->matrix, spec->name)->distribution;
	if (distribution)
		return named_fact_add(graph, distribution,
				      (struct named_fact){.fact = fact, .conda_spec = spec}, err);
	if (conda_package_load(graph, spec->name, &target, err) < 0)
		return -1;
	fact.target = target;
	fact.allowed =
		SET_WHERE(graph, target, each,
			  conda_spec_match(spec, each->record->version, each->record->build));
	graph_add_fact(graph, fact);
	return 0;
}

static const struct strings *specs_of(const struct candidate *candidate, bool constraints)
{
	return constraints ? &candidate->record->constrains : &candidate->record->depends;
}

/* A spec is added once, for every build that has it, so that one conflict rules them all out. */
static int add_specs(struct graph *graph, struct package *package, size_t index, bool constraints,
		     struct error *err)
{
	VEC_EACH(text, specs_of(&package->candidates.items[index], constraints)) {
		const char *key = arena_printf(graph->arena, "%d%s", constraints, *text);
		struct fact fact = {.subject = package, .only_constrains = constraints};

		if (!map_add_key(graph->arena, &package->handled, key))
			continue;
		fact.subjects = SET_WHERE(graph, package, each,
					  strings_contain(specs_of(each, constraints), *text));
		if (conda_spec_add(graph, fact, *text, err) < 0)
			return -1;
	}
	return 0;
}

static int expand_record(struct graph *graph, struct package *package, size_t index,
			 struct error *err)
{
	const struct conda_record *record = package->candidates.items[index].record;
	struct metadata metadata;

	if (add_specs(graph, package, index, false, err) < 0 ||
	    add_specs(graph, package, index, true, err) < 0)
		return -1;
	/*
	 * pip goes by the METADATA inside, which can ask for more than the channel's record does.
	 */
	if (package->is_distribution &&
	    metadata_recall(graph->catalog, &record->artifact, NULL, &metadata))
		return metadata_add(graph, package, index, &metadata, err);
	return 0;
}

static bool suits_gpus(const struct graph *graph, const char *cuda)
{
	VEC_EACH(gpu, &graph->host->gpus)
		if (!toolkit_knows(graph->matrix, cuda, gpu->capability))
			return false;
	return true;
}

/*
 * conda would take the newest CUDA runtime of the major. Better is one that knows the GPUs; then
 * the newest that the driver covers or, failing that, the oldest.
 */
static void rank_runtimes(struct graph *graph, struct candidates *list)
{
	const struct candidates by_version = *list;

	*list = (struct candidates){0};
	for (int suited = 1; suited >= 0; suited--) {
		struct candidates uncovered = {0};

		VEC_EACH(each, &by_version) {
			if (suits_gpus(graph, each->record->version) != suited)
				continue;
			if (graph->host->driver && driver_fit(graph->matrix, each->record->version,
							      graph->host) == DRIVER_COVERS)
				VEC_PUSH(graph->arena, list, *each);
			else
				VEC_PUSH(graph->arena, &uncovered, *each);
		}
		for (size_t end = uncovered.count, start = end; end > 0; end = start) {
			while (start > 0 && text_equal(uncovered.items[start - 1].record->version,
						       uncovered.items[end - 1].record->version))
				start--;
			for (size_t i = start; i < end; i++)
				VEC_PUSH(graph->arena, list, uncovered.items[i]);
		}
	}
}

static bool cudnn_fits_gpus(const struct graph *graph, const char *cudnn)
{
	VEC_EACH(gpu, &graph->host->gpus)
		if (cudnn_fit(graph->matrix, cudnn, NULL, gpu->capability) != CUDNN_FITS)
			return false;
	return true;
}

static void add_hardware_facts(struct graph *graph, const struct package *package,
			       enum package_role role)
{
	if (role == ROLE_CUDNN)
		graph_rule_out(graph, package,
			       SET_WHERE(graph, package, each,
					 !cudnn_fits_gpus(graph, each->record->version)),
			       CAUSE_CUDNN_MISMATCH, "has no code for this GPU");
	else if (role == ROLE_CUDA_RUNTIME)
		graph_rule_out(graph, package,
			       SET_WHERE(graph, package, each,
					 driver_fit(graph->matrix, each->record->version,
						    graph->host) == DRIVER_TOO_OLD),
			       CAUSE_DRIVER_TOO_OLD, "needs a newer driver");
}

/* conda-forge's `python` goes only with the graph's supplied Python of the same minor version. */
static void tie_to_python(struct graph *graph, const struct package *package)
{
	struct bitset *left = set_of_all(graph, package);

	BITSET_EACH(first, left) {
		const char *minor = version_minor(graph->arena,
						  package->candidates.items[first].record->version);
		const char *prefix = arena_printf(graph->arena, "%s.", minor);
		struct bitset *alike = set_of_one(graph, package, first);

		BITSET_EACH(i, left) {
			if (text_starts(package->candidates.items[i].record->version, prefix)) {
				bitset_add(alike, i);
				bitset_remove(left, i);
			}
		}
		graph_link(graph, package, alike, graph->python, pythons_supplied(graph, minor));
	}
}

static bool is_other_python(struct graph *graph, const struct conda_record *record)
{
	const char *asked = graph->problem->request->python;

	if (!text_equal(record->name, PYTHON))
		return false;
	return strstr(record->build, "pypy") || strstr(record->build, "graalpy") ||
	       strstr(record->build, "debug") ||
	       (strstr(record->build, "_cp3") && text_ends(record->build, "t")) !=
		       (asked && text_ends(asked, "t"));
}

static void prefer_locked(struct graph *graph, const struct package *package)
{
	const struct locked_package *locked = graph_locked(
		graph, package->name, package->is_distribution ? LOCKED_PYTHON : LOCKED_NATIVE);
	const char *agreed =
		graph->problem->scope == SCOPE_ENVIRONMENT
			? graph_agreed(graph,
				       locked_reference(graph->arena, package->name,
							package->is_distribution ? LOCKED_PYTHON
										 : LOCKED_NATIVE))
			: NULL;

	if (agreed && !locked)
		graph_prefer(
			graph, package,
			SET_WHERE(graph, package, each, text_equal(each->version.text, agreed)),
			false);
	for (size_t i = 0; locked && i < package->candidates.count; i++)
		if (text_equal(package->candidates.items[i].record->artifact.path,
			       locked->artifact.path))
			graph_prefer(graph, package, set_of_one(graph, package, i), false);
}

int conda_package_load(struct graph *graph, const char *name, struct package **out,
		       struct error *err)
{
	const struct conda_name *row = matrix_conda_name(graph->matrix, name);
	const enum package_role role = role_of(graph, name);
	const bool is_python = graph->python && text_equal(name, PYTHON);
	struct package package = {.kind = PACKAGE_CONDA,
				  .is_distribution = row && row->supplies,
				  .name = row && row->supplies ? row->distribution : name,
				  .expand = expand_record};
	const struct conda_records *records;

	*out = map_get(&graph->conda_packages, name);
	if (*out)
		return 0;
	if (conda_channel_records(graph->catalog, name, &records, err) < 0)
		return -1;
	VEC_EACH(record, records)
		if (!is_other_python(graph, record))
			VEC_PUSH(graph->arena, &package.candidates,
				 (struct candidate){.version.text = record->version,
						    .released =
							    package.is_distribution
								    ? conda_record_seconds(record)
								    : 0,
						    .record = record});
	if (role == ROLE_CUDA_RUNTIME && has_gpus(graph))
		rank_runtimes(graph, &package.candidates);
	native_rank(graph, &package);
	*out = graph_add_package(graph, package,
				 package.is_distribution || is_python ? ORDER_SUPPLIER
				 : role == ROLE_CUDA_RUNTIME          ? ORDER_CUDA_RUNTIME
								      : native_order(graph, name));
	map_put(graph->arena, &graph->conda_packages, name, *out);
	if (has_gpus(graph))
		add_hardware_facts(graph, *out, role);
	rule_out_later_records(graph, *out);
	if (is_python)
		tie_to_python(graph, *out);
	if (!native_is_chosen_anew(graph, name))
		prefer_locked(graph, *out);
	return 0;
}
