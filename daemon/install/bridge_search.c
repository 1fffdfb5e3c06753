/* Looks in a set's packages for uses of what its other packages, or its Python, have removed. */
#include <ctype.h>

#include "base/file.h"
#include "formats/text/units.h"
#include "install/bridges.h"

#define NOT_FOR_USE "?(*/)@(test|tests|testing|doc|docs|example|examples|benchmarks)/*"

/* What one package is read for. */
struct search {
	struct arena *arena;
	struct bridges bridges;
	struct strings modules; /* a file that uses one of the bridges names one of these... */
	struct map words;       /* ...and has one of these words */
};

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* "stft" for "torch.stft()!return_complex", and "local_rank" for "'--local_rank". */
static const char *last_word(struct arena *arena, const char *use)
{
	const size_t end = strcspn(use, "(/");
	size_t start = end;

	while (start && is_word_character(use[start - 1]))
		start--;
	return arena_strndup(arena, use + start, end - start);
}

static void add_bridge(struct search *search, const struct bridge *bridge,
		       struct watched_forms *forms)
{
	struct arena *arena = search->arena;

	VEC_PUSH(arena, &search->bridges, *bridge);
	VEC_EACH(module, &bridge->modules)
		strings_add_once(arena, &search->modules, module_top(arena, *module));
	VEC_EACH(use, &bridge->uses) {
		watched_forms_add(arena, forms, *use);
		map_add_key(arena, &search->words, last_word(arena, *use));
		if (is_word_character(**use) && !strchr(*use, ' '))
			strings_add_once(arena, &search->modules,
					 arena_strndup(arena, *use, strcspn(*use, ".(")));
	}
}

/* Parsing takes far longer than this, and few files pass it. */
static bool is_of_interest(const void *context, struct slice text)
{
	const struct search *search = context;
	bool names_module = false;
	char word[64];

	VEC_EACH(module, &search->modules)
		names_module =
			names_module || memmem(text.data, text.length, *module, strlen(*module));
	for (size_t at = 0, length = 0; names_module && at <= text.length; at++) {
		if (at < text.length && is_word_character(text.data[at])) {
			if (length < sizeof(word) - 1)
				word[length++] = text.data[at];
			continue;
		}
		word[length] = '\0';
		if (length && map_get(&search->words, word))
			return true;
		length = 0;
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

static bool note_uses(struct bridge_choice *choice, const struct locked_set *set,
		      const struct locked_package *package, const struct search *search,
		      const struct installed_code *code)
{
	const struct code_uses uses = installed_code_uses(search->arena, code);
	struct arena *arena = choice->context->arena;
	const size_t before = choice->found.count;

	VEC_EACH(bridge, &search->bridges) {
		VEC_EACH(use, &uses) {
			if (!bridge_is_called_for(choice->context, bridge, set, use->name) ||
			    (bridge_brings_packages(bridge) &&
			     !installed_code_starts_with(code, use)))
				continue;
			VEC_PUSH(
				arena, &choice->found,
				(struct found_use){{bridge->name, arena_strdup(arena, use->name),
						    origin_file(arena, use->origin), package->name},
						   package->version});
			break;
		}
	}
	return choice->found.count > before;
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
	struct context *context = choice->context;
	const struct store_entry *entry = item->entry;
	struct search search = {.arena = scratch};
	struct installed_code code = {.is_of_interest = is_of_interest, .context = &search};

	/* The matrix's bounds already keep a GPU package to the versions that it works with. */
	if (package->kind != LOCKED_PYTHON || package->artifact.is_editable ||
	    matrix_gpu_package(context->matrix, package->name))
		return false;
	VEC_EACH(bridge, &choice->rows)
		if (!text_equal(bridge->package, package->name) &&
		    (at_any_age || may_predate(context, plan, package, bridge)) &&
		    bridge_is_open(choice, bridge, &plan->set) &&
		    !has_known_use(choice, bridge, since) &&
		    map_add_key(context->arena, &choice->searched,
				arena_printf(context->arena, "%s %s %s", package->name,
					     package->version, bridge->name)))
			add_bridge(&search, bridge, &code.forms);
	/* A package that stays in the prefix has not been fetched. */
	if (search.bridges.count && !entry && package->artifact.sha256)
		entry = store_lookup(scratch, &context->catalog->store, package->artifact.sha256);
	if (!search.bridges.count || !entry)
		return false;
	code.root = entry->tree;
	VEC_EACH(file, &entry->files)
		if (file->kind == STORE_FILE && text_ends(file->path, ".py") &&
		    !path_matches(NOT_FOR_USE, file->path))
			VEC_PUSH(scratch, &code.files, file->path);
	return note_uses(choice, &plan->set, package, &search, &code);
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
