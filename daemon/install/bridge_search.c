/* Looks in a set's packages for uses of what its other packages, or its Python, have removed. */
#include <ctype.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/text/units.h"
#include "install/bridges.h"

#define NOT_FOR_USE "?(*/)@(test|tests|testing|doc|docs|example|examples|benchmarks)/*"

enum {
	CACHE_LIMIT = 1 << 20
};

/* What one package is read for. */
struct search {
	struct arena *arena;
	struct bridges bridges;
	struct VEC(struct strings)
		phrases;  /* for each use, the words that a file with it must have */
	struct map words; /* all of those */
};

static void add_bridge(struct search *search, const struct bridge *bridge,
		       struct watched_forms *forms)
{
	struct arena *arena = search->arena;

	VEC_EACH(use, &bridge->uses) {
		const char *name = text_starts(*use, "class ") ? *use + strlen("class ") : *use;
		struct strings words = strings_split(
			arena, arena_strndup(arena, name, strcspn(name, "(/")), ".'-");

		/* Any library may have a method of that name. */
		if (*name == '.' && bridge->modules.count)
			VEC_PUSH(arena, &words, module_top(arena, bridge->modules.items[0]));
		VEC_EACH(word, &words)
			map_add_key(arena, &search->words, *word);
		VEC_PUSH(arena, &search->phrases, words);
		watched_forms_add(arena, forms, *use);
	}
}

/* Parsing takes far longer than this, and few files pass it. */
static bool is_of_interest(const void *context, struct slice text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct search *search = context;
	struct map present = {0};
	char word[64];

	for (size_t at = 0, length = 0; at <= text.length; at++) {
		const char *known;

		if (at < text.length &&
		    (isalnum((unsigned char)text.data[at]) || text.data[at] == '_')) {
			if (length < sizeof(word) - 1)
				word[length++] = text.data[at];
			continue;
		}
		word[length] = '\0';
		known = length ? map_get(&search->words, word) : NULL;
		if (known)
			map_add_key(scratch, &present, known);
		length = 0;
	}
	VEC_EACH(phrase, &search->phrases) {
		size_t count = 0;

		while (count < phrase->count && map_get(&present, phrase->items[count]))
			count++;
		if (count == phrase->count)
			return true;
	}
	return false;
}

static bool is_held_back(const struct context *context, const struct request *request,
			 const char *name)
{
	const struct strings *lists[] = {&request->requirements, &request->constraints,
					 &request->preferences};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		VEC_EACH(text, lists[i])
			if ((strpbrk(*text, "<~@") || strstr(*text, "==")) &&
			    text_equal(request_entry_name(context->arena, context->matrix, *text),
				       name))
				return true;
	return false;
}

/*
 * A package that came out after a removal has been run without the name, so what it still has of
 * it is dead code. Where an index gives no dates, the old packages are those that are pinned.
 */
static bool may_predate(const struct context *context, const struct plan *plan,
			const struct locked_package *package, const struct bridge *bridge)
{
	const int64_t *uploaded = map_get(&plan->uploaded, package->name);

	if (uploaded && bridge->date)
		return *uploaded < timestamp_parse(bridge->date);
	return package->build || is_held_back(context, &plan->set.request, package->name);
}

/* Any library may have a method of that name, so one counts only in a file that imports the
 * bridge's. */
static bool is_of_another_library(struct arena *arena, const struct bridge *bridge,
				  const struct code_uses *uses, const struct code_use *use)
{
	const char *library, *file;

	if (*use->name != '.' || !bridge->modules.count)
		return false;
	library = module_top(arena, bridge->modules.items[0]);
	file = origin_file(arena, use->origin);
	VEC_EACH(other, uses)
		if (module_is_within(other->name, library) &&
		    text_equal(origin_file(arena, other->origin), file))
			return false;
	return true;
}

/* Adds the first use of each of the search's bridges to the array. */
static void read_package(const struct context *context, const struct locked_set *set,
			 const struct store_entry *entry, struct search *search, cJSON *found)
{
	struct installed_code code = {
		.root = entry->tree, .is_of_interest = is_of_interest, .context = search};
	struct code_uses uses;

	VEC_EACH(bridge, &search->bridges)
		add_bridge(search, bridge, &code.forms);
	VEC_EACH(file, &entry->files)
		if (file->kind == STORE_FILE && text_ends(file->path, ".py") &&
		    !path_matches(NOT_FOR_USE, file->path))
			VEC_PUSH(search->arena, &code.files, file->path);
	uses = installed_code_uses(search->arena, &code);
	VEC_EACH(bridge, &search->bridges) {
		VEC_EACH(use, &uses) {
			if (!bridge_is_called_for(context, bridge, set, use->name) ||
			    is_of_another_library(search->arena, bridge, &uses, use) ||
			    (bridge_brings_packages(bridge) &&
			     !installed_code_starts_with(&code, use)))
				continue;
			locked_bridge_to_json(
				&(struct locked_bridge){bridge->name, use->name,
							origin_file(search->arena, use->origin),
							NULL},
				json_append(found));
			break;
		}
	}
}

/* Reading a large package takes a second, so the answer is kept under all that it depends on. */
static const char *cache_path(const struct context *context, const struct locked_set *set,
			      const char *sha256, const struct search *search)
{
	struct buffer key = {.arena = search->arena};

	buffer_printf(&key, "%s %s", sha256, context->matrix->revision);
	VEC_EACH(bridge, &search->bridges)
		buffer_printf(&key, " %s %s", bridge->name, set_version_of(set, bridge->package));
	return catalog_home_path(context->catalog, "cache/bridges",
				 sha256_of(search->arena, buffer_slice(&key)));
}

/* An array of locked bridges; NULL where the package's files are not at hand. */
static const cJSON *uses_in(const struct context *context, const struct locked_set *set,
			    const struct fetch_item *item, struct search *search)
{
	const char *sha256 = fetch_item_for_env(item).id,
		   *path = cache_path(context, set, sha256, search);
	const struct store_entry *entry = item->entry;
	cJSON *answer;

	if (json_parse(context->arena, file_read_or_empty(search->arena, path, CACHE_LIMIT),
		       &answer, IGNORE_ERROR) == 0)
		return json_get(answer, "uses");
	/* A package that stays in the prefix has not been fetched. */
	if (!entry)
		entry = store_lookup(search->arena, &context->catalog->store, sha256);
	if (!entry)
		return NULL;
	answer = json_new(context->arena);
	read_package(context, set, entry, search, cJSON_AddArrayToObject(answer, "uses"));
	file_publish_unsynced(path, slice_of(json_compact(search->arena, answer)), 0644,
			      IGNORE_ERROR);
	return json_get(answer, "uses");
}

static bool has_known_use(const struct bridge_choice *choice, const struct bridge *bridge,
			  size_t since)
{
	for (size_t i = since; i < choice->found.count; i++)
		if (text_equal(choice->found.items[i].bridge.name, bridge->name))
			return true;
	return false;
}

/* Bridges of which choice->found has a use from the index `since` on are not looked for again. */
static bool search_package(struct bridge_choice *choice, const struct plan *plan,
			   const struct fetch_item *item, bool at_any_age, size_t since)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct locked_package *package = item->package;
	const size_t before = choice->found.count;
	struct context *context = choice->context;
	struct search search = {.arena = scratch};
	const cJSON *uses, *use;

	/* The matrix's bounds already keep a GPU package to the versions that it works with. */
	if (package->kind != LOCKED_PYTHON || package->artifact.is_editable ||
	    !fetch_item_for_env(item).id || matrix_gpu_package(context->matrix, package->name))
		return false;
	VEC_EACH(bridge, &choice->rows)
		if (!text_equal(bridge->package, package->name) &&
		    (at_any_age || may_predate(context, plan, package, bridge)) &&
		    bridge_is_open(choice, bridge, &plan->set) &&
		    !has_known_use(choice, bridge, since) &&
		    map_add_key(context->arena, &choice->searched,
				arena_printf(context->arena, "%s %s %s %s", package->name,
					     package->version, bridge->name,
					     set_version_of(&plan->set, bridge->package))))
			VEC_PUSH(scratch, &search.bridges, *bridge);
	uses = search.bridges.count ? uses_in(context, &plan->set, item, &search) : NULL;
	cJSON_ArrayForEach(use, uses)
		VEC_PUSH(context->arena, &choice->found,
			 (struct found_use){{json_string(use, "name"),
					     json_string_or(use, "use", ""),
					     json_string_or(use, "file", ""), package->name},
					    package->version});
	return choice->found.count > before;
}

bool bridges_search(struct bridge_choice *choice, const struct plan *plan,
		    const struct fetch_list *packages)
{
	const size_t since = choice->found.count;
	bool has_found = false;

	VEC_EACH(item, packages)
		if (locked_find(&plan->set.packages, item->package->name, LOCKED_PYTHON))
			has_found |= search_package(choice, plan, item, false, since);
	return has_found;
}

bool bridges_search_failed(struct bridge_choice *choice, const struct plan *plan,
			   const struct fetch_list *packages, const struct project_check *check)
{
	const size_t since = choice->found.count;
	bool has_found = false;

	VEC_EACH(failure, &check->failures)
		VEC_EACH(item, packages)
			if (text_equal(item->package->name,
				       failure->user ? failure->user : failure->lacking))
				has_found |= search_package(choice, plan, item, true, since);
	return has_found;
}
