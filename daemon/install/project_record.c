#include "install/project_request.h"

#include "formats/web/url.h"

static cJSON *add_need(struct arena *arena, cJSON *needs, const struct project *project,
		       const char *name, const struct project_need *need, const char *text)
{
	cJSON *item = json_append(needs);

	/* Paths are made relative, since the lock is used from other checkouts too. */
	text = text_replace(arena, text, url_from_path(arena, project->tree.root), "file:.");
	json_put(item, "name", name);
	json_put(item, "requirement", text_without_credentials(arena, text));
	json_put(item, "origin", need->origin);
	json_put(item, "strength", strength_name(need->strength));
	if (need->kind == NEED_CONSTRAINT || need->kind == NEED_OVERRIDE || need->only_limits)
		cJSON_AddTrueToObject(item, "only_limits");
	return item;
}

static void add_package(struct arena *arena, cJSON *needs, const struct project *project,
			const struct project_package *package)
{
	const struct parsed_need *preferred = package->demand ? package->preferred : NULL;
	const struct code_use *import = package->binding.count ? package->import : NULL;

	VEC_EACH(parsed, &package->binding) {
		if (preferred && text_equal(parsed->need.origin, preferred->need.origin))
			continue;
		if (import && text_equal(parsed->need.origin, import->origin))
			import = NULL;
		add_need(arena, needs, project, package->name, &parsed->need,
			 parsed->requirement.text);
	}
	if (preferred) {
		struct project_need need = preferred->need;

		/*
		 * A version from a file for another purpose is only preferred, as a document's is.
		 */
		need.strength = STRENGTH_DOCUMENTATION;
		add_need(arena, needs, project, package->name, &need, preferred->requirement.text);
	}
	if (import)
		add_need(arena, needs, project, package->name,
			 &(struct project_need){.origin = import->origin}, package->name);
}

/* Bounds are written as "NAME>=VERSION" or "NAME<VERSION". */
static bool has_tighter(const struct project *project, const struct project_need *bound)
{
	const size_t sign = strcspn(bound->text, "<>");
	const size_t start = sign + strspn(bound->text + sign, "<>=");

	VEC_EACH(other, &project->bounds)
		if (strncmp(other->text, bound->text, start) == 0 &&
		    version_text_compare(other->text + start, bound->text + start) *
				    (bound->text[sign] == '<' ? -1 : 1) >
			    0)
			return true;
	return false;
}

cJSON *record_needs(struct arena *arena, const struct project *project)
{
	cJSON *needs = cJSON_AddArrayToObject(json_new(arena), "needs");

	VEC_EACH(need, &project->interpreter) {
		const char *name = need->kind == NEED_CUDA ? "cuda" : PYTHON;

		if (!need->is_optional)
			add_need(arena, needs, project, name, need,
				 arena_printf(arena,
					      need->kind == NEED_PYTHON_VERSION         ? "%s==%s.*"
					      : text_equal(need->text, REQUEST_NO_CUDA) ? "%s: %s"
											: "%s%s",
					      name, need->text));
	}
	VEC_EACH(package, &project->packages)
		add_package(arena, needs, project, *package);
	VEC_EACH(need, &project->natives)
		add_need(arena, needs, project,
			 arena_strndup(arena, need->text, strcspn(need->text, " \t<>=!~")), need,
			 need->text);
	VEC_EACH(bound, &project->bounds)
		if (!has_tighter(project, bound))
			json_put(add_need(arena, needs, project,
					  arena_strndup(arena, bound->text,
							strcspn(bound->text, "<>")),
					  bound, bound->text),
				 "uses", bound->written);
	return needs;
}

static const char *without_line(struct arena *arena, const cJSON *need)
{
	const char *origin = json_string_or(need, "origin", ""), *colon = strrchr(origin, ':');

	return arena_printf(arena, "%s %s %.*s", json_string_or(need, "requirement", ""),
			    json_string_or(need, "strength", ""),
			    (int)(colon ? (size_t)(colon - origin) : strlen(origin)), origin);
}

bool record_needs_differ(struct arena *arena, const cJSON *a, const cJSON *b)
{
	for (a = a ? a->child : NULL, b = b ? b->child : NULL; a && b; a = a->next, b = b->next)
		if (!text_equal(without_line(arena, a), without_line(arena, b)))
			return true;
	return a || b;
}

static bool is_stated(const cJSON *need)
{
	const char *strength = json_string(need, "strength");

	return text_equal(strength, strength_name(STRENGTH_MANIFEST)) ||
	       text_equal(strength, strength_name(STRENGTH_LOCK));
}

/*
 * For an earlier request that has no record of its project's needs, as after `install -r`: whether
 * it asked for this need's package in other words.
 */
static bool was_asked_otherwise(struct context *context, const struct request *earlier,
				const cJSON *need)
{
	bool has_name = false;

	VEC_EACH(text, &earlier->requirements) {
		if (text_equal(*text, json_string(need, "requirement")))
			return false;
		has_name |= text_equal(request_entry_name(context->arena, context->matrix, *text),
				       json_string(need, "name"));
	}
	return has_name;
}

struct strings record_changed_names(struct context *context, const cJSON *needs,
				    const struct request *earlier)
{
	const cJSON *before = json_get(earlier->project, "needs"), *need;
	struct strings changed = {0};
	struct map seen = {0};

	cJSON_ArrayForEach(need, before)
		if (is_stated(need))
			map_put(context->arena, &seen, json_string_or(need, "requirement", ""),
				need);
	cJSON_ArrayForEach(need, needs) {
		const char *name = json_string_or(need, "name", "");

		if (is_stated(need) &&
		    (before ? !map_get(&seen, json_string_or(need, "requirement", ""))
			    : was_asked_otherwise(context, earlier, need)))
			strings_add_once(context->arena, &changed,
					 text_equal(name, "cuda") ? TORCH : name);
	}
	return changed;
}

struct request record_typed_part(struct context *context, const struct request *request)
{
	const cJSON *needs = json_get(request->project, "needs"), *need;
	const struct strings added = json_strings(context->arena, request->project, "added");
	struct map asked = {0}, limited = {0};
	struct request typed = *request;

	if (!request->project)
		return typed;
	cJSON_ArrayForEach(need, needs) {
		const char *name = json_string_or(need, "name", "");

		if (!strings_contain(&request->typed, name) && !json_get(need, "uses"))
			map_put(context->arena, json_flag(need, "only_limits") ? &limited : &asked,
				name, need);
	}
	VEC_EACH(name, &added)
		if (!strings_contain(&request->typed, *name))
			map_put(context->arena, &asked, *name, *name);
	request_drop_names(context->arena, context->matrix, &typed.requirements, &asked);
	request_drop_names(context->arena, context->matrix, &typed.editables, &asked);
	typed.dates = typed.preferences = typed.bounds = typed.overrides = typed.own =
		typed.variables = (struct strings){0};
	request_drop_names(context->arena, context->matrix, &typed.constraints, &limited);
	request_drop_names(context->arena, context->matrix, &typed.hashes, &asked);
	request_drop_names(context->arena, context->matrix, &typed.hashes, &limited);
	VEC_EACH(entry, &request->dates)
		if (strings_contain(&request->typed,
				    request_entry_name(context->arena, context->matrix, *entry)))
			VEC_PUSH(context->arena, &typed.dates, *entry);
	if (!strings_contain(&request->typed, PYTHON))
		typed.python = NULL;
	if (!strings_contain(&request->typed, TORCH))
		typed.cuda = NULL;
	typed.python_range = typed.preferred_cuda = NULL;
	typed.project = NULL;
	return typed;
}

void record_put_list(cJSON *record, const char *key, const struct strings *list)
{
	if (list->count)
		json_put_strings(record, key, list);
}
