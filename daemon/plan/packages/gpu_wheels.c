/* Holds packages with GPU code, other than the framework and its companions, to the host. */
#include <ctype.h>

#include "plan/packages/packages.h"

/* A build borrows the environment's packages, and runs nothing on a GPU. */
static bool is_judged(const struct graph *graph, const char *name)
{
	return graph->problem->scope == SCOPE_ENVIRONMENT && !graph->problem->existing &&
	       graph->host->gpus.count && wheel_has_rules(graph->matrix, name);
}

static void rule_out(struct graph *graph, struct fact fact, const struct wheel_verdict *verdict)
{
	fact.kind = FACT_UNUSABLE;
	fact.text = verdict->reason;
	fact.cause = verdict->cause;
	fact.firmness = verdict->row->is_optional ? YIELDS_KNOWN_BOUND : FIRM;
	graph_add_fact(graph, fact);
}

void gpu_wheels_rule_out(struct graph *graph, const struct package *package)
{
	const size_t count = package->candidates.count;
	struct wheel_verdict *verdicts;
	struct map told = {0};

	if (package->kind != PACKAGE_FILES || package->has_any_version ||
	    !is_judged(graph, package->name))
		return;
	verdicts = NEW_ARRAY(graph->arena, struct wheel_verdict, count);
	for (size_t i = 0; i < count; i++)
		verdicts[i] = wheel_judge(graph->arena, graph->matrix, package->name,
					  package->candidates.items[i].version.text, graph->host);
	for (size_t i = 0; i < count; i++) {
		const char *reason = verdicts[i].reason;

		if (reason && map_add_key(graph->arena, &told, reason))
			rule_out(graph,
				 (struct fact){
					 .subject = package,
					 .subjects = SET_WHERE(
						 graph, package, each,
						 text_equal(
							 verdicts[each - package->candidates.items]
								 .reason,
							 reason))},
				 &verdicts[i]);
	}
}

void gpu_wheels_rule_out_extra(struct graph *graph, const struct package *package,
			       const struct package *extra)
{
	const char *name = arena_printf(graph->arena, "%s-%s", package->name, extra->name);
	struct wheel_verdict verdict;

	if (!is_judged(graph, name))
		return;
	verdict = wheel_judge(graph->arena, graph->matrix, name, NULL, graph->host);
	if (verdict.cause)
		rule_out(graph,
			 (struct fact){.subject = package,
				       .subjects = set_of_all(graph, package),
				       .extra = extra},
			 &verdict);
}

bool gpu_wheels_rule_out_lack(struct graph *graph, const struct expansion *expansion,
			      const struct package *extra)
{
	if (strings_contain(&expansion->provided, extra->name) ||
	    !is_judged(graph,
		       arena_printf(graph->arena, "%s-%s", expansion->package->name, extra->name)))
		return false;
	graph_add_fact(graph, (struct fact){.kind = FACT_UNUSABLE,
					    .subject = expansion->package,
					    .subjects = expansion->subjects,
					    .extra = extra,
					    .text = "does not have that extra"});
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
