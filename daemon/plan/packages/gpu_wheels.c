/* Holds packages with GPU code, other than the framework and its companions, to the host. */
#include <ctype.h>

#include "plan/packages/packages.h"
#include "sources/wheel_faults.h"

enum {
	/* NVIDIA's libraries are on the Python index from this CUDA on. */
	FIRST_CUDA_IN_WHEELS = 11
};

/* A build borrows the environment's packages, and runs nothing on a GPU. */
static bool is_for_environment(const struct graph *graph)
{
	return graph->problem->scope == SCOPE_ENVIRONMENT && !graph->problem->existing;
}

static const char *row_name(struct graph *graph, const struct package *package,
			    const struct package *extra)
{
	return extra ? arena_printf(graph->arena, "%s-%s", package->name, extra->name)
		     : package->name;
}

static enum asker asker_of(struct graph *graph, const struct package *package)
{
	return request_asker(graph->arena, graph->matrix, graph->problem->request, package->name);
}

static int keep_framework_to(struct graph *graph, struct fact fact, const char *range,
			     const char *words, struct error *err)
{
	const char *framework = framework_name(graph->matrix);

	fact.only_constrains = true;
	fact.text = arena_printf(graph->arena, "%s built for CUDA %s", framework, words);
	return named_fact_add(graph, framework, (struct named_fact){.fact = fact, .cuda = range},
			      err);
}

int framework_keep_to_major(struct graph *graph, struct fact fact, const char *cuda,
			    struct error *err)
{
	const char *major = arena_printf(graph->arena, "%ld", strtol(cuda, NULL, 10));

	return keep_framework_to(graph, fact, arena_printf(graph->arena, "==%s.*", major), major,
				 err);
}

/*
 * Two CUDAs in one environment cost gigabytes, and share some paths. That is no reason to replace a
 * framework that is installed, or to let a mere dependency choose it.
 */
static bool should_share_cuda(struct graph *graph, const struct wheel_verdict *verdict,
			      enum asker asker)
{
	return verdict->cuda && strtol(verdict->cuda, NULL, 10) >= FIRST_CUDA_IN_WHEELS &&
	       !verdict->row->is_library && asker != ASKED_BY_PACKAGES &&
	       !graph_locked(graph, framework_name(graph->matrix), LOCKED_PYTHON);
}

/* `fact` has the subjects, which all have this verdict. */
static int add_verdict(struct graph *graph, struct fact fact, const struct wheel_verdict *verdict,
		       enum asker asker, struct error *err)
{
	const char *range = verdict->row->torch_cuda;

	if (!wheel_row_blocks(verdict->row, asker))
		return 0;
	if (verdict->cause) {
		fact.kind = FACT_UNUSABLE;
		fact.text = verdict->reason;
		fact.cause = verdict->cause;
		graph_add_fact(graph, fact);
		return 0;
	}
	if (!graph->host->gpus.count)
		return 0;
	if (range) {
		fact.cause = CAUSE_EXTENSION_ABI;
		fact.why = "it has a library for no other";
		return keep_framework_to(graph, fact, range, range, err);
	}
	fact.firmness = YIELDS_KNOWN_BOUND;
	return should_share_cuda(graph, verdict, asker)
		       ? framework_keep_to_major(graph, fact, verdict->cuda, err)
		       : 0;
}

static bool are_alike(const struct wheel_verdict *a, const struct wheel_verdict *b)
{
	return a->row == b->row && text_equal(a->cuda, b->cuda) && text_equal(a->reason, b->reason);
}

int gpu_wheels_add_rules(struct graph *graph, const struct package *package,
			 const struct package *extra, struct error *err)
{
	const char *name = row_name(graph, package, extra);
	const struct candidate *candidates = package->candidates.items;
	const size_t count = package->candidates.count;
	struct wheel_verdict *verdicts;
	struct bitset *told;
	enum asker asker;

	if (package->kind != PACKAGE_FILES || package->has_any_version ||
	    !is_for_environment(graph) || !wheel_has_rules(graph->matrix, name))
		return 0;
	asker = asker_of(graph, package);
	told = set_of_none(graph, package);
	verdicts = NEW_ARRAY(graph->arena, struct wheel_verdict, count);
	for (size_t i = 0; i < count; i++)
		verdicts[i] = wheel_judge(graph->arena, graph->matrix, name,
					  candidates[i].version.text, graph->host);
	for (size_t i = 0; i < count; i++) {
		struct fact fact = {.subject = package, .extra = extra};

		if (!verdicts[i].row || bitset_has(told, i))
			continue;
		fact.subjects = SET_WHERE(graph, package, each,
					  are_alike(&verdicts[each - candidates], &verdicts[i]));
		told = bitset_or(graph->arena, told, fact.subjects);
		if (add_verdict(graph, fact, &verdicts[i], asker, err) < 0)
			return -1;
	}
	return 0;
}

bool gpu_wheels_rule_out_lack(struct graph *graph, const struct expansion *expansion,
			      const struct package *extra)
{
	const struct package *package = expansion->package;
	const char *name = row_name(graph, package, extra);
	const struct gpu_wheel *row;

	if (strings_contain(&expansion->provided, extra->name) || !is_for_environment(graph) ||
	    !graph->host->gpus.count || !wheel_has_rules(graph->matrix, name))
		return false;
	row = wheel_judge(
		      graph->arena, graph->matrix, name,
		      package->candidates.items[bitset_next(expansion->subjects, 0)].version.text,
		      graph->host)
		      .row;
	/* The matrix then says what the extra would have brought. */
	if (row && row->libraries.count)
		return false;
	graph_add_fact(graph, (struct fact){.kind = FACT_UNUSABLE,
					    .subject = package,
					    .subjects = expansion->subjects,
					    .extra = extra,
					    .text = "does not have that extra"});
	return true;
}

/*
 * Each try costs a download, so what one wheel has shown is taken to hold for its release's other
 * wheels. No older release will do for a GPU that is too new, and one with no binaries is no
 * remedy.
 */
static void rule_out_release(struct graph *graph, const struct package *package,
			     const struct version *version, const struct wheel_verdict *verdict)
{
	const struct bitset *older =
		SET_WHERE(graph, package, each,
			  version_compare(&each->version, version) < 0 &&
				  (verdict->is_gpu_too_new || !each->file.wheel ||
				   !offer_is_compiled(each->file.wheel)));

	graph_rule_out(
		graph, package,
		SET_WHERE(graph, package, each, version_compare(&each->version, version) == 0),
		verdict->cause, verdict->reason);
	graph_rule_out(graph, package, older, verdict->cause,
		       verdict->is_gpu_too_new ? "is older than a release that has no code for it"
					       : "has no wheel with binaries");
}

bool gpu_wheels_rule_out_read(struct graph *graph, const struct package *package, size_t index)
{
	const struct candidate *candidate = &package->candidates.items[index];
	const struct artifact *wheel = &candidate->file.wheel->artifact;
	struct wheel_verdict verdict;
	struct wheel_code code;
	const struct gpu_wheel *row;

	if (!is_for_environment(graph) || !graph->host->gpus.count ||
	    text_equal(wheel->source, SOURCE_PREBUILT) ||
	    matrix_has_gpu_builds(graph->matrix, package->name) ||
	    !wheel_code_recall(graph->catalog, wheel, &code))
		return false;
	verdict = wheel_code_judge(graph->arena, graph->matrix, &code, graph->host);
	row = wheel_judge(graph->arena, graph->matrix, package->name, candidate->version.text,
			  graph->host)
		      .row;
	if (!verdict.cause ||
	    wheel_code_need(row, &code, asker_of(graph, package)) != GPU_CODE_REQUIRED)
		return false;
	/* A recipe may have other ways to the same release, such as building it. */
	if (matrix_find_recipe(graph->matrix, package->name))
		graph_rule_out(graph, package, set_of_one(graph, package, index), verdict.cause,
			       verdict.reason);
	else
		rule_out_release(graph, package, &candidate->version, &verdict);
	return true;
}

/* "nvidia-cudnn-cu" for "nvidia-cudnn-cu12". */
static size_t length_before_cuda(const char *name)
{
	size_t length = strlen(name);

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	return length;
}

void gpu_wheels_keep_apart(struct graph *graph, const struct package *package)
{
	const size_t length = length_before_cuda(package->name);
	const struct gpu_wheel *row;

	if (graph->problem->scope != SCOPE_ENVIRONMENT || !package->name[length] ||
	    !wheel_has_rules(graph->matrix, package->name))
		return;
	row = wheel_judge(graph->arena, graph->matrix, package->name, NULL, graph->host).row;
	for (size_t i = 0; row && row->shares_files && i < graph->packages.count; i++) {
		const struct package *other = graph->packages.items[i];

		if (other != package && other->kind == PACKAGE_FILES &&
		    length_before_cuda(other->name) == length &&
		    strncmp(other->name, package->name, length) == 0)
			graph_add_fact(graph,
				       (struct fact){.kind = FACT_UNUSABLE,
						     .subject = package,
						     .subjects = set_of_all(graph, package),
						     .target = other,
						     .allowed = set_of_none(graph, other),
						     .only_constrains = true,
						     .text = arena_printf(
							     graph->arena,
							     "would overwrite the files of %s",
							     other->name),
						     .firmness = YIELDS_KNOWN_BOUND});
	}
}
