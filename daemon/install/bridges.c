#include "install/bridges.h"

#include "formats/python/requirement.h"

/* The key in a project's record. */
#define BRIDGED_USES "bridged_uses"

const char *set_version_of(const struct locked_set *set, const char *package)
{
	const struct locked_package *locked = locked_find(&set->packages, package, LOCKED_PYTHON);

	if (text_equal(package, PYTHON))
		return set->python;
	return locked ? locked->version : NULL;
}

struct bridge_choice bridge_choice_start(struct context *context)
{
	return (struct bridge_choice){.context = context,
				      .rows = bridges_read(context->arena, context->matrix)};
}

void bridges_recall_uses(struct bridge_choice *choice, const struct locked_set *set)
{
	for (size_t i = 0; set && i < set->bridges.count; i++) {
		const struct locked_bridge *bridge = &set->bridges.items[i];

		if (bridge->user)
			VEC_PUSH(choice->context->arena, &choice->found,
				 (struct found_use){*bridge, set_version_of(set, bridge->user)});
	}
}

static const char *name_in(const struct bridge_choice *choice, const char *requirement)
{
	return request_entry_name(choice->context->arena, choice->context->matrix, requirement);
}

/* The version is a bound, which gives way to whatever the user or a package has stated. */
struct request bridges_extend_request(const struct bridge_choice *choice,
				      const struct request *request)
{
	const struct context *context = choice->context;
	struct request extended = *request;

	extended.requirements = (struct strings){0};
	strings_extend(context->arena, &extended.requirements, &request->requirements);
	extended.bounds = (struct strings){0};
	strings_extend(context->arena, &extended.bounds, &request->bounds);
	VEC_EACH(text, &choice->requires) {
		if (!request_asks_for(context->arena, context->matrix, &extended,
				      name_in(choice, *text)))
			VEC_PUSH(context->arena, &extended.requirements, name_in(choice, *text));
		if (strpbrk(*text, "<>=!~"))
			VEC_PUSH(context->arena, &extended.bounds, *text);
	}
	return extended;
}

static void remove_additions(const struct bridge_choice *choice, const struct request *request,
			     struct request *planned)
{
	const struct context *context = choice->context;
	struct map added = {0};

	VEC_EACH(text, &choice->requires)
		if (!request_asks_for(context->arena, context->matrix, request,
				      name_in(choice, *text)))
			map_put(context->arena, &added, name_in(choice, *text), *text);
	request_drop_names(context->arena, context->matrix, &planned->requirements, &added);
	planned->bounds = request->bounds;
}

void bridges_give_up(struct bridge_choice *choice)
{
	strings_extend(choice->context->arena, &choice->refused, &choice->requires);
	choice->requires = (struct strings){0};
}

static bool has_requirement(const struct bridge_choice *choice, const struct locked_set *set,
			    const char *text)
{
	const char *version = set_version_of(set, name_in(choice, text));

	return version && version_in(version, text + strcspn(text, "<>=!~"));
}

static bool has_requirements(const struct bridge_choice *choice, const struct locked_set *set,
			     const struct bridge *bridge)
{
	VEC_EACH(text, &bridge->requires)
		if (!has_requirement(choice, set, *text))
			return false;
	return true;
}

/* A bridge that is nothing but its packages is not needed where the set has those anyway. */
static bool is_redundant(const struct bridge_choice *choice, const struct bridge *bridge,
			 const struct locked_set *set)
{
	VEC_EACH(text, &bridge->requires)
		if (strings_contain(&choice->requires, *text))
			return false;
	return !bridge->modules.count && !bridge->aliases.count &&
	       has_requirements(choice, set, bridge);
}

static bool is_allowed(const struct request *request, const struct bridge *bridge)
{
	return strings_contain(&request->bridges, bridge->name) ||
	       !(strings_contain(&request->no_bridges, bridge->name) ||
		 strings_contain(&request->no_bridges, REQUEST_ALL));
}

bool bridge_is_open(const struct bridge_choice *choice, const struct bridge *bridge,
		    const struct locked_set *set)
{
	const char *version = set_version_of(set, bridge->package);

	return version && range_holds(bridge->versions, version) &&
	       is_allowed(&set->request, bridge) && !locked_bridge(&set->bridges, bridge->name) &&
	       !is_redundant(choice, bridge, set);
}

bool bridge_is_called_for(const struct context *context, const struct bridge *bridge,
			  const struct locked_set *set, const char *use)
{
	struct used_names rows;

	if (!bridge_serves(bridge, use))
		return false;
	/* One bridge may restore several names that were removed one after another. */
	rows = names_used(context->arena, &context->matrix->names, use);
	VEC_EACH(row, &rows)
		if (row->gone && text_equal(row->name, use) &&
		    text_equal(row->package, bridge->package) &&
		    version_text_compare(set_version_of(set, bridge->package), row->gone) < 0)
			return false;
	return true;
}

/* False if nothing calls for the bridge. The project's own uses come before a package's. */
static bool find_reason(const struct bridge_choice *choice, const struct bridge *bridge,
			const struct locked_set *set, struct locked_bridge *out)
{
	const cJSON *uses = json_get(set->request.project, BRIDGED_USES), *use;

	cJSON_ArrayForEach(use, uses) {
		*out = (struct locked_bridge){bridge->name, json_string_or(use, "name", ""),
					      json_string_or(use, "file", ""), NULL};
		if (bridge_is_called_for(choice->context, bridge, set, out->use))
			return true;
	}
	VEC_EACH(found, &choice->found) {
		*out = found->bridge;
		if (text_equal(out->name, bridge->name) && found->version &&
		    text_equal(found->version, set_version_of(set, out->user)) &&
		    bridge_is_called_for(choice->context, bridge, set, out->use))
			return true;
	}
	*out = (struct locked_bridge){.name = bridge->name};
	return strings_contain(&set->request.bridges, bridge->name);
}

/* Returns whether the next plan is to have a requirement that this one did not. */
static bool ask_for_requirements(struct bridge_choice *choice, const struct bridge *bridge,
				 const struct locked_set *set)
{
	const struct context *context = choice->context;
	const cJSON *needs = json_get(set->request.project, "needs"), *need;
	const size_t before = choice->requires.count;

	VEC_EACH(text, &bridge->requires) {
		const char *name = name_in(choice, *text);
		/* A project's need that the set lacks has been tried, and is reported as missing.
		 */
		bool was_tried =
			strings_contain(&choice->refused, *text) || set->request.require_hashes;

		cJSON_ArrayForEach(need, needs)
			was_tried |= text_equal(json_string(need, "name"), name) &&
				     !json_flag(need, "only_limits") && !set_version_of(set, name);
		if (!was_tried && !has_requirement(choice, set, *text))
			strings_add_once(context->arena, &choice->requires, *text);
	}
	return choice->requires.count > before;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct locked_bridge *)a)->name,
		      ((const struct locked_bridge *)b)->name);
}

bool bridges_choose(struct bridge_choice *choice, const struct request *request,
		    struct locked_set *set)
{
	const struct context *context = choice->context;
	bool asks_for_more = false;

	remove_additions(choice, request, &set->request);
	VEC_EACH(bridge, &choice->rows) {
		struct locked_bridge reason;

		if (!bridge_is_open(choice, bridge, set) ||
		    !find_reason(choice, bridge, set, &reason))
			continue;
		/* --stack plans no ordinary package, so it takes a bridge's for granted. */
		if (context->options.stack_only || has_requirements(choice, set, bridge))
			VEC_PUSH(context->arena, &set->bridges, reason);
		else if (ask_for_requirements(choice, bridge, set))
			asks_for_more = true;
		else
			report_warning(context->reporter, "no-bridge",
				       "the bridge %s, for %s, is left out: it needs %s, which "
				       "this set cannot have",
				       bridge->name, bridge->summary,
				       strings_in_words(context->arena, &bridge->requires, "and"));
	}
	VEC_SORT(&set->bridges, by_name);
	return asks_for_more;
}

int bridges_of_set(struct arena *arena, const struct matrix *matrix, const struct locked_set *set,
		   struct bridges *out, struct error *err)
{
	const struct bridges rows =
		set->bridges.count ? bridges_read(arena, matrix) : (struct bridges){0};

	*out = (struct bridges){0};
	VEC_EACH(locked, &set->bridges) {
		const struct bridge *row = bridges_find(&rows, locked->name);

		if (!row) {
			error_set(err, STATUS_PROBLEM, CAUSE_LOCK_INCOMPLETE,
				  "the lock has the bridge '%s', which this envd's matrix lacks",
				  locked->name);
			return error_advice(
				err,
				"Upgrade envd, or import the row from where the lock was made with "
				"'envd matrix import'. 'envd install' chooses the bridges anew.");
		}
		VEC_PUSH(arena, out, *row);
	}
	return 0;
}

static int read_names(struct context *context, const struct strings *given, bool takes_all,
		      struct strings *out, struct error *err)
{
	struct arena *arena = context->arena;
	const struct bridges rows =
		given->count ? bridges_read(arena, context->matrix) : (struct bridges){0};

	*out = strings_split(arena, strings_join(arena, given, ","), ", ");
	VEC_EACH(name, out) {
		if (bridges_find(&rows, *name) || (takes_all && (text_equal(*name, REQUEST_ALL) ||
								 text_equal(*name, REQUEST_NONE))))
			continue;
		error_input(err, "there is no bridge '%s'", *name);
		error_advice(err, "To see their names:");
		return error_fix(err, "envd matrix list bridges");
	}
	return 0;
}

int request_add_bridges(struct context *context, struct request *out, struct error *err)
{
	if (read_names(context, &context->options.bridges, false, &out->bridges, err) < 0 ||
	    read_names(context, &context->options.no_bridges, true, &out->no_bridges, err) < 0)
		return -1;
	VEC_EACH(name, &out->bridges)
		if (strings_contain(&out->no_bridges, *name))
			return error_input(err, "--bridge and --no-bridge both name '%s'", *name);
	return 0;
}

/* The line is left out, since an edit above it is no reason to rewrite the lock. */
static void record_use(struct arena *arena, const char *name, const char *origin, cJSON *record)
{
	cJSON *list = json_get(record, BRIDGED_USES);
	cJSON *item = json_append(list ? list : cJSON_AddArrayToObject(record, BRIDGED_USES));

	json_put(item, "name", name);
	json_put(item, "file", origin_file(arena, origin));
}

static bool may_need_bridge(const struct bridges *rows, const struct code_use *use)
{
	/* A count of arguments follows its function's plain name, which says the same. */
	const bool is_counted = strstr(use->name, "()/");

	VEC_EACH(bridge, rows)
		if ((is_counted ? strings_contain(&bridge->uses, use->name)
				: bridge_serves(bridge, use->name)) &&
		    (use->reach >= REACH_LIKELY || !bridge_brings_packages(bridge)))
			return true;
	return false;
}

void record_bridged_uses(struct arena *arena, const struct project *project, cJSON *record)
{
	const struct code_uses *lists[] = {&project->code.names, &project->code.forms,
					   &project->code.imports};
	struct map seen = {0};

	VEC_EACH(module, &project->code.absent) {
		const struct ffi_extension *ffi = ffi_extension_of(&project->ffi, module->path);

		if (ffi && ffi->bridge && module->reach > REACH_OTHER &&
		    map_add_key(arena, &seen, ffi->known_by))
			record_use(arena, ffi->known_by, module->origin, record);
	}
	for (int reach = REACH_MAIN; reach >= REACH_OTHER; reach--)
		for (size_t i = 0; i < COUNT_OF(lists); i++)
			VEC_EACH(use, lists[i])
				if ((int)use->reach == reach && use->is_unguarded &&
				    may_need_bridge(&project->bridges, use) &&
				    map_add_key(arena, &seen, use->name))
					record_use(arena, use->name, use->origin, record);
}
