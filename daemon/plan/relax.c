/*
 * --relax. Each failed solve yields a core: the pins that its proof rests on, of which one must
 * move. The smallest set that meets every core so far is relaxed next, until a solve succeeds. No
 * smaller set can work, since it would leave some core whole.
 */
#include <ctype.h>

#include "plan/packages/packages.h"
#include "plan/plan.h"
#include "plan/solve.h"

enum {
	MOST_CORES = 200
};

struct cores VEC(struct strings);

/* An interpreter that is given by its path never moves. */
static bool python_is_pinned(const struct problem *problem)
{
	const char *python = problem->request->python;

	return (python ? isdigit((unsigned char)*python) && !strchr(python, '/')
		       : problem->request->python_range != NULL) &&
	       !strings_contain(&problem->relaxed, PYTHON);
}

static bool has_specifiers(const struct distribution *distribution)
{
	VEC_EACH(specifiers, &distribution->asked)
		if (specifiers->clauses.count)
			return !distribution->location;
	return false;
}

/* For a fact of the request. */
static bool limits_versions(struct graph *graph, const struct fact *fact)
{
	if (request_native_spec(fact->text))
		return !text_equal(fact->text, fact_target_name(graph, fact));
	return has_specifiers(graph_distribution(graph, fact->target->name));
}

static bool may_move(const struct problem *problem, const char *name)
{
	return problem->relax_policy.moves_all ||
	       strings_contain(&problem->relax_policy.movable, name);
}

/*
 * A file that differs from its stated hash is a fault to report, and no reason to move a pin unless
 * --relax was given. For torch it may just be another build, so there keeps_its_file() decides.
 */
static bool rests_on_a_hash(const struct graph *graph)
{
	VEC_EACH(fact, &graph->proof)
		if (fact->cause == CAUSE_HASH_MISMATCH &&
		    !matrix_has_gpu_builds(graph->matrix, fact->subject->name))
			return !graph->problem->relax_policy.moves_all;
	return false;
}

static struct strings find_core(struct graph *graph)
{
	struct arena *lasting = graph->catalog->arena;
	struct strings core = {0}, movable = {0};
	bool involves_python = false;

	VEC_EACH(fact, &graph->proof) {
		if (!fact->subject && fact->target == graph->framework &&
		    graph->problem->request->cuda &&
		    !strings_contain(&graph->problem->relaxed, framework_name(graph->matrix)))
			strings_add_once(graph->arena, &core, framework_name(graph->matrix));
		if (fact->target == graph->python || fact->subject == graph->python)
			involves_python |= fact->subject || fact->kind != FACT_LINK;
		else if (!fact->subject && fact->kind == FACT_NEEDS && limits_versions(graph, fact))
			strings_add_once(graph->arena, &core, fact_target_name(graph, fact));
	}
	if (involves_python && python_is_pinned(graph->problem))
		VEC_PUSH(graph->arena, &core, PYTHON);
	VEC_EACH(name, &core)
		if (may_move(graph->problem, *name))
			VEC_PUSH(lasting, &movable, arena_strdup(lasting, *name));
	return movable;
}

/*
 * Finds a package of the project's that cannot be had in any version, to be left out. It gives NULL
 * if the proof rests on something that the user typed, which only the user may change. It never
 * gives torch, without which the project is of no use.
 */
static const char *find_unobtainable(struct graph *graph)
{
	const char *found = NULL;

	VEC_EACH(fact, &graph->proof) {
		if (fact->subject || fact->kind != FACT_NEEDS || fact->target == graph->python)
			continue;
		if (!strings_contain(&graph->problem->relax_policy.movable,
				     fact_target_name(graph, fact)))
			return NULL;
		if (!fact->only_constrains && fact->target != graph->framework)
			found = fact_target_name(graph, fact);
	}
	return found;
}

static bool meets(const struct strings *chosen, const struct strings *core)
{
	VEC_EACH(name, core)
		if (strings_contain(chosen, *name))
			return true;
	return false;
}

/*
 * Adds at most `most` names to *chosen, so that it has one of every core. The interpreter's pin is
 * tried first, and then later pins before earlier ones, since a project is written around its
 * first.
 */
static bool meet_all(struct arena *arena, const struct cores *cores, struct strings *chosen,
		     size_t most)
{
	const struct strings *unmet = NULL;

	VEC_EACH(core, cores)
		if (!meets(chosen, core) && (!unmet || core->count < unmet->count))
			unmet = core;
	if (!unmet)
		return true;
	for (size_t i = unmet->count; chosen->count < most && i-- > 0;) {
		VEC_PUSH(arena, chosen, unmet->items[i]);
		if (meet_all(arena, cores, chosen, most))
			return true;
		chosen->count--;
	}
	return false;
}

/* Keeps the name as written, the extras and the marker. */
static const char *repin(struct arena *arena, const char *text, const char *version)
{
	const char *marker = strchr(text, ';');
	struct slice name = {text, strcspn(text, "<>=!~(;")};

	name = slice_trim(name);
	return arena_printf(arena, "%.*s==%s%s%s", (int)name.length, name.data, version,
			    marker ? " " : "", marker ? marker : "");
}

/* The entry with the version that was chosen, or NULL if it stays as it is. */
static const char *moved_entry(struct graph *graph, const struct distribution *distribution,
			       const char *text)
{
	const struct candidate *chosen = graph_chosen(graph, distribution->package);
	struct requirement requirement;

	if (request_native_spec(text))
		return native_entry_moved(graph, text);
	if (!chosen ||
	    requirement_parse(graph->arena, text, PARSE_LENIENT, &requirement, IGNORE_ERROR) < 0 ||
	    specifiers_match(&requirement.specifiers, &chosen->version) ||
	    bitset_is_empty(pythons_for_marker(graph, requirement.marker, NULL)))
		return NULL;
	return repin(graph->arena, text, version_public(graph->arena, &chosen->version));
}

static struct strings move_pins(struct graph *graph, const struct strings *texts,
				struct moved_pins *moved)
{
	struct arena *arena = graph->arena;
	struct strings result = {0};

	VEC_EACH(text, texts) {
		const struct distribution *distribution =
			graph_distribution(graph, request_entry_name(arena, graph->matrix, *text));
		const char *to = distribution->anchors.count
					 ? moved_entry(graph, distribution, *text)
					 : NULL;

		VEC_PUSH(arena, &result, to ? to : *text);
		if (to)
			VEC_PUSH(arena, moved,
				 (struct moved_pin){
					 .name = distribution->name, .from = *text, .to = to});
	}
	return result;
}

/* The CUDA that a project asks for is part of its pin on torch. */
static void move_cuda(struct graph *graph, struct request *request, struct moved_pins *moved)
{
	const struct candidate *torch = graph_chosen(graph, graph->framework);
	struct arena *arena = graph->arena;
	const char *cuda = torch ? torch->verdict.build->cuda : NULL;

	cuda = cuda ? arena_printf(arena, "==%s.*", cuda) : REQUEST_NO_CUDA;
	if (torch && !text_equal(cuda, request->cuda))
		VEC_PUSH(arena, moved,
			 (struct moved_pin){.name = "cuda",
					    .from = request_cuda_words(arena, request->cuda),
					    .to = request_cuda_words(arena, cuda)});
	request->cuda = torch ? cuda : NULL;
}

/* A build of torch may come from another source in the same version, and so in another file. */
static bool keeps_its_file(struct graph *graph, const struct moved_pins *moved, const char *name)
{
	const struct distribution *distribution = graph_distribution(graph, name);
	const struct package *package = distribution->package;
	const struct candidate *chosen = graph_chosen(graph, package);

	if (!strings_contain(&graph->problem->relaxed, name))
		return true;
	VEC_EACH(pin, moved)
		if (text_equal(pin->name, name))
			return false;
	if (graph->problem->relax_policy.moves_all &&
	    request_asks_for(graph->arena, graph->matrix, graph->problem->request, name))
		return false;
	if (!chosen || (package->kind != PACKAGE_GPU && package->kind != PACKAGE_COMPANION))
		return true;
	VEC_EACH(anchor, &distribution->anchors)
		if (specifiers_local(anchor))
			return true;
	return text_equal(chosen->verdict.build->origin, SOURCE_INDEX);
}

static void leave_out(struct graph *graph, struct request *request, struct moved_pins *moved)
{
	VEC_EACH(dropped, &graph->dropped_facts)
		if (dropped->obstacle &&
		    request_remove(graph->arena, graph->matrix, request, dropped->name))
			VEC_PUSH(graph->arena, moved,
				 (struct moved_pin){.name = dropped->name,
						    .from = dropped->name,
						    .reason = dropped->obstacle});
}

static void rewrite_request(struct graph *graph, struct request *request, struct moved_pins *moved)
{
	const struct strings *relaxed = &graph->problem->relaxed, hashes = request->hashes;
	struct arena *arena = graph->arena;

	leave_out(graph, request, moved);
	request->requirements = move_pins(graph, &request->requirements, moved);
	request->constraints = move_pins(graph, &request->constraints, moved);
	if (request->cuda && strings_contain(relaxed, framework_name(graph->matrix)))
		move_cuda(graph, request, moved);
	request->hashes = (struct strings){0};
	VEC_EACH(entry, &hashes)
		if (keeps_its_file(graph, moved, request_entry_name(arena, graph->matrix, *entry)))
			VEC_PUSH(arena, &request->hashes, *entry);
	if (strings_contain(relaxed, PYTHON)) {
		const char *minor =
			version_minor(arena, graph_chosen(graph, graph->python)->version.text);

		VEC_PUSH(arena, moved,
			 (struct moved_pin){.name = PYTHON,
					    .from = arena_printf(arena, "Python %s",
								 request->python
									 ? request->python
									 : request->python_range),
					    .to = arena_printf(arena, "Python %s", minor)});
		request->python = minor;
		request->python_range = NULL;
	}
}

/* Notes why each pin that this proof rests on has to move. */
static void note_reasons(struct graph *graph, const struct strings *core, struct map *reasons)
{
	struct arena *arena = graph->catalog->arena;
	const struct hardware_blame blame = proof_blame(graph);
	const char *no_build =
		blame.hardware_alone
			? "no build that runs on this machine fits it"
			: "your sources have no build that fits it and runs on this machine";
	struct error refusal = {0};

	if (!blame.refused.count)
		proof_explain(graph, &refusal);
	VEC_EACH(name, core)
		map_put(arena, reasons, *name,
			blame.refused.count ? no_build : proof_in_brief(arena, &refusal, *name));
}

static int give_up(struct graph *graph, struct error *err)
{
	const struct problem *attempt = graph->problem;

	proof_explain(graph, err);
	if (attempt->relaxed.count)
		error_context(err, "even with %s free to move",
			      strings_in_words(graph->arena, &attempt->relaxed, "and"));
	return blame_skipped_sources(attempt->catalog, err);
}

/*
 * A project's lock also pins what its torch needed. Those pins move with torch at no cost: counting
 * them would favour a far torch that happens to need other packages.
 */
static void free_constraints(struct problem *attempt)
{
	struct arena *arena = attempt->catalog->arena;

	VEC_EACH(text, &attempt->request->constraints) {
		const char *name = request_entry_name(arena, attempt->catalog->matrix, *text);

		if (strings_contain(&attempt->relax_policy.movable, name) &&
		    !request_asks_for(arena, attempt->catalog->matrix, attempt->request, name))
			strings_add_once(arena, &attempt->relaxed, name);
	}
}

static void relax_only(struct problem *attempt, const struct strings *names)
{
	attempt->relaxed = (struct strings){0};
	strings_extend(attempt->catalog->arena, &attempt->relaxed, names);
}

/*
 * Returns 1 with a solution in *out, 0 with the proof that no pin's moving helps, or -1. The pins
 * of `suspects` are free from the start.
 */
static int relax_fewest(struct problem *attempt, const struct strings *suspects, struct graph **out,
			struct map *reasons, struct error *err)
{
	struct arena *arena = attempt->catalog->arena;
	struct cores cores = {0};
	int solved;

	relax_only(attempt, suspects);
	for (size_t most = 0; (solved = problem_solve(attempt, out, err)) != 1;) {
		struct strings core = {0};

		if (solved == 0 && rests_on_a_hash(*out))
			return give_up(*out, err);
		if (solved == 0) {
			core = find_core(*out);
			note_reasons(*out, &core, reasons);
		} else if (err->cause == CAUSE_PYTHON_UNSUPPORTED && python_is_pinned(attempt) &&
			   may_move(attempt, PYTHON)) {
			VEC_PUSH(arena, &core, PYTHON);
			map_put(arena, reasons, PYTHON, "envd cannot supply it");
		} else {
			return -1;
		}
		if (!core.count || cores.count == MOST_CORES)
			return 0;
		if (solved == 0)
			graph_free(*out);
		VEC_PUSH(arena, &cores, core);
		relax_only(attempt, suspects);
		while (!meet_all(arena, &cores, &attempt->relaxed, most))
			most++;
		if (strings_contain(&attempt->relaxed, framework_name(attempt->catalog->matrix)))
			free_constraints(attempt);
	}
	return 1;
}

int plan_relax(const struct problem *problem, struct request *out, struct moved_pins *moved,
	       struct error *err)
{
	struct arena *arena = problem->catalog->arena;
	struct problem attempt = *problem;
	/* One that only took part in a proof must not be left out where another version would do.
	 */
	struct strings suspects = {0};
	struct map reasons = {0};
	struct graph *graph;
	int solved;

	attempt.relax_policy.imported = (struct strings){0};
	strings_extend(arena, &attempt.relax_policy.imported, &problem->relax_policy.imported);
	while ((solved = relax_fewest(&attempt, &suspects, &graph, &reasons, err)) == 0) {
		const char *unobtainable = find_unobtainable(graph);

		if (!unobtainable || strings_contain(&attempt.relax_policy.imported, unobtainable))
			return give_up(graph, err);
		unobtainable = arena_strdup(arena, unobtainable);
		VEC_PUSH(arena, &attempt.relax_policy.imported, unobtainable);
		VEC_PUSH(arena, &suspects, unobtainable);
		graph_free(graph);
	}
	if (solved < 0)
		return -1;
	*out = *problem->request;
	rewrite_request(graph, out, moved);
	VEC_EACH(pin, moved) {
		if (!pin->reason)
			pin->reason =
				map_get(&reasons, text_equal(pin->name, "cuda")
							  ? framework_name(problem->catalog->matrix)
							  : pin->name);
		if (!pin->reason)
			pin->reason = "it goes with the torch that was taken";
	}
	return 0;
}
