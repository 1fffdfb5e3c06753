#include "project/readers/lock_graph.h"

#include "formats/python/requirement.h"
#include "formats/text/toml.h"
#include "project/readers/linux_targets.h"

enum {
	MAX_STEPS = 5000000
};

struct versions VEC(struct lock_package *);

struct visit {
	const struct lock_edge *edge;
	uint64_t targets;
	bool is_asked;
};

struct walk {
	struct lock_graph *graph;
	struct VEC(struct visit) pending;
	size_t steps;
};

int lock_graph_add(struct lock_graph *graph, const cJSON *table, struct lock_package **out)
{
	struct manifest_reader *reader = graph->reader;
	struct arena *arena = reader->arena;
	struct lock_package *package = NEW(arena, struct lock_package);
	const char *name = json_string_or(table, "name", "");
	struct versions *versions;

	reader->line = toml_line_of(table);
	if (!name_is_valid(name))
		return error_input(reader->err, "'%s' is not a package's name", name);
	*package = (struct lock_package){.name = name_normalise(arena, name),
					 .version = json_string(table, "version"),
					 .line = reader->line,
					 .allowed = TARGETS_ALL};
	versions = map_entry(arena, &graph->by_name, package->name, sizeof(*versions));
	VEC_PUSH(arena, versions, package);
	VEC_PUSH(arena, &graph->packages, package);
	*out = package;
	return 0;
}

static void follow_edges(struct walk *walk, const struct lock_package *package, const char *extra,
			 uint64_t targets)
{
	walk->steps += package->edges.count;
	VEC_EACH(edge, &package->edges)
		if (text_equal(edge->under_extra, extra) && (edge->targets & targets))
			VEC_PUSH(
				walk->graph->reader->arena, &walk->pending,
				(struct visit){edge, edge->targets & targets, package->is_virtual});
}

static void mark_reached(struct walk *walk, struct lock_package *package, const struct visit *visit,
			 uint64_t targets)
{
	struct arena *arena = walk->graph->reader->arena;

	if (targets & ~package->reached)
		follow_edges(walk, package, NULL, targets & ~package->reached);
	package->reached |= targets;
	if (visit->is_asked)
		package->asked |= targets;
	VEC_EACH(extra, &visit->edge->extras) {
		uint64_t *reached =
			map_entry(arena, &package->extras_reached, *extra, sizeof(*reached));

		if (walk->steps++ > MAX_STEPS)
			return;
		if (targets & ~*reached)
			follow_edges(walk, package, *extra, targets & ~*reached);
		*reached |= targets;
		if (visit->is_asked)
			strings_add_once(arena, &package->asked_extras, *extra);
	}
}

static bool leads_to(struct arena *arena, const struct lock_edge *edge,
		     const struct lock_package *package)
{
	struct version version;

	if (edge->index && !text_equal(edge->index, package->index))
		return false;
	return !package->version ||
	       version_parse(arena, package->version, &version, IGNORE_ERROR) < 0 ||
	       specifiers_match(&edge->versions, &version);
}

/* Each target gets one version of a name: of several that fit, the last, which is the newest. */
static void take_step(struct walk *walk, struct visit visit)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct versions *versions = map_get(&walk->graph->by_name, visit.edge->name);
	uint64_t taken = 0, left = visit.targets;

	if (!versions)
		return;
	walk->steps += versions->count;
	VEC_EACH(package, versions)
		taken |= (*package)->reached;
	for (size_t i = versions->count; i--;) {
		struct lock_package *package = versions->items[i];
		const uint64_t targets = left & package->allowed & (package->reached | ~taken);

		if (targets && (versions->count == 1 || leads_to(scratch, visit.edge, package))) {
			mark_reached(walk, package, &visit, targets);
			left &= ~targets;
		}
	}
}

static int add_need(struct lock_graph *graph, const struct lock_package *package)
{
	struct manifest_reader *reader = graph->reader;
	struct arena *arena = reader->arena;
	const char *name = name_with_extras(arena, package->name, &package->asked_extras);
	const struct versions *versions = map_get(&graph->by_name, package->name);
	/* Nothing else would say where a package from git or from a folder is. */
	const uint64_t asked = package->location ? package->reached : package->asked;
	const uint64_t parts[] = {asked, package->reached & ~asked};

	reader->line = package->line;
	if (!package->location && !package->version)
		return error_input(reader->err, "%s has neither a version nor a source",
				   package->name);
	if (package->index && (package->reached & targets_of_this_machine()))
		(package->hashes.count && text_equal(package->index, graph->default_index)
			 ? reader_hint_index
			 : reader_use_index)(reader, package->index, package->name);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const bool needs_marker = i == 0 || asked || versions->count > 1;
		struct project_need *need;

		if (!parts[i])
			continue;
		need = reader_add(reader,
				  package->location
					  ? arena_printf(arena, "%s @ %s", name, package->location)
					  : arena_printf(arena, "%s==%s", i ? package->name : name,
							 package->version),
				  needs_marker ? targets_marker(arena, parts[i]) : NULL);
		need->kind = i ? NEED_CONSTRAINT : NEED_PACKAGE;
		need->hashes = package->hashes;
		need->editable = package->editable;
	}
	return needs_spend(reader->out, 1, 0, reader->err);
}

int lock_graph_add_needs(struct lock_graph *graph, const struct lock_edges *roots)
{
	struct manifest_reader *reader = graph->reader;
	struct walk walk = {.graph = graph};

	reader->line = 0;
	VEC_EACH(edge, roots)
		VEC_PUSH(reader->arena, &walk.pending, (struct visit){edge, edge->targets, true});
	for (size_t next = 0; next < walk.pending.count; next++) {
		take_step(&walk, walk.pending.items[next]);
		if (walk.steps > MAX_STEPS)
			return error_input(
				reader->err,
				"its dependencies take too many steps to follow; the limit is %d",
				MAX_STEPS);
	}
	VEC_EACH(package, &graph->packages)
		if ((*package)->reached && !(*package)->is_virtual && add_need(graph, *package) < 0)
			return -1;
	return 0;
}
