#include "lock/request.h"

#include "base/file.h"
#include "formats/web/url.h"
#include "lock/lock.h"

struct field {
	const char *key;
	size_t offset;
};

static const struct field list_fields[] = {
	{"requirements", offsetof(struct request, requirements)},
	{"constraints", offsetof(struct request, constraints)},
	{"hashes", offsetof(struct request, hashes)},
	{"sources", offsetof(struct request, sources)},
	{"editables", offsetof(struct request, editables)},
	{"no_binary", offsetof(struct request, no_binary)},
	{"only_binary", offsetof(struct request, only_binary)},
	{"dates", offsetof(struct request, dates)},
	{"preferences", offsetof(struct request, preferences)},
	{"bounds", offsetof(struct request, bounds)},
	{"overrides", offsetof(struct request, overrides)},
	{"substitutes", offsetof(struct request, substitutes)},
	{"typed", offsetof(struct request, typed)},
	{"own", offsetof(struct request, own)},
};

static const struct field text_fields[] = {
	{"python", offsetof(struct request, python)},
	{"exclude_newer", offsetof(struct request, exclude_newer)},
	{"python_range", offsetof(struct request, python_range)},
	{"cuda", offsetof(struct request, cuda)},
	{"compilers", offsetof(struct request, compilers)},
	{"era", offsetof(struct request, era)},
	{"preferred_cuda", offsetof(struct request, preferred_cuda)},
};

static const char **text_of(const struct request *request, size_t field)
{
	return (const char **)((const char *)request + text_fields[field].offset);
}

static struct strings *list_of(const struct request *request, size_t field)
{
	return (struct strings *)((const char *)request + list_fields[field].offset);
}

static void put_list(struct arena *arena, cJSON *object, const char *key,
		     const struct strings *list)
{
	struct strings safe = {0};

	VEC_EACH(entry, list)
		VEC_PUSH(arena, &safe, text_without_credentials(arena, *entry));
	if (safe.count)
		json_put_strings(object, key, &safe);
}

void request_to_json(struct arena *arena, const struct request *request, cJSON *object)
{
	for (size_t field = 0; field < COUNT_OF(list_fields); field++)
		put_list(arena, object, list_fields[field].key, list_of(request, field));
	put_list(arena, object, "build_variables", &request->build_variables);
	put_list(arena, object, "variables", &request->variables);
	put_list(arena, object, "bridges", &request->bridges);
	put_list(arena, object, "no_bridges", &request->no_bridges);
	for (size_t field = 0; field < COUNT_OF(text_fields); field++)
		json_put(object, text_fields[field].key, *text_of(request, field));
	if (request->project)
		cJSON_AddItemToObject(object, "project", cJSON_Duplicate(request->project, true));
	if (request->compiles_at_import)
		cJSON_AddTrueToObject(object, "compiles_at_import");
	if (request->pre)
		cJSON_AddTrueToObject(object, "pre");
	if (request->prefer_binary)
		cJSON_AddTrueToObject(object, "prefer_binary");
	if (request->require_hashes)
		cJSON_AddTrueToObject(object, "require_hashes");
}

struct request request_from_json(struct arena *arena, const cJSON *object)
{
	struct request request = {.build_variables = json_strings(arena, object, "build_variables"),
				  .variables = json_strings(arena, object, "variables"),
				  .bridges = json_strings(arena, object, "bridges"),
				  .no_bridges = json_strings(arena, object, "no_bridges"),
				  .project = json_get(object, "project"),
				  .compiles_at_import = json_flag(object, "compiles_at_import"),
				  .prefer_binary = json_flag(object, "prefer_binary"),
				  .require_hashes = json_flag(object, "require_hashes"),
				  .pre = json_flag(object, "pre")};

	for (size_t field = 0; field < COUNT_OF(list_fields); field++)
		*list_of(&request, field) = json_strings(arena, object, list_fields[field].key);
	for (size_t field = 0; field < COUNT_OF(text_fields); field++)
		*text_of(&request, field) = json_string(object, text_fields[field].key);
	return request;
}

const char *request_cuda_words(struct arena *arena, const char *cuda)
{
	if (text_equal(cuda, REQUEST_NO_CUDA))
		return "the CPU";
	return arena_printf(arena, "CUDA %s",
			    text_replace(arena, text_replace(arena, cuda, "==", ""), ".*", ""));
}

const char *request_entry_name(struct arena *arena, const struct matrix *matrix, const char *entry)
{
	const char *written = arena_strndup(arena, entry, strcspn(entry, " \t<>=!~;@[("));

	if (request_native_spec(written))
		return text_lower(arena, written);
	return matrix_canonical_name(matrix, name_normalise(arena, written));
}

const char *request_native_spec(const char *entry)
{
	return entry && text_starts(entry, REQUEST_NATIVE) ? entry + strlen(REQUEST_NATIVE) : NULL;
}

const char *request_variable_flaw(struct arena *arena, const char *entry)
{
	static const struct {
		const char *names, *flaw;
	} refused[] = {
		{"@(PATH|path|PYTHONHOME|VIRTUAL_ENV*|_OLD_*)", "activation itself sets it"},
		{"@(PS[0-4]|?(R)PROMPT*|RPS[12]|BASH*|ENV|IFS|MAILPATH|ZDOTDIR|?(_)?(_)fish_*|*_"
		 "functions)",
		 "a shell would run it, or run by it"},
		{"@(?(_)ENVD_*|_envd_*)", "it would change envd's own settings"},
	};
	const char *name = arena_strndup(arena, entry, strcspn(entry, "="));

	if (!entry[strlen(name)] || !path_matches("[A-Za-z_]*([A-Za-z0-9_])", name))
		return "no shell takes that name";
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		if (path_matches(refused[i].names, name))
			return refused[i].flaw;
	return text_equal(text_without_credentials(arena, entry), entry)
		       ? NULL
		       : "a lock keeps no credentials";
}

const char *request_value(const struct strings *entries, const char *name)
{
	VEC_EACH(entry, entries)
		if (text_starts(*entry, name) && (*entry)[strlen(name)] == '=')
			return *entry + strlen(name) + 1;
	return NULL;
}

struct strings request_build_variables(struct arena *arena, const struct request *request,
				       const char *package)
{
	const char *own = arena_printf(arena, "%s:", package);
	struct strings variables = {0};

	VEC_EACH(entry, &request->build_variables) {
		if (text_starts(*entry, own))
			strings_set_variable(arena, &variables, *entry + strlen(own));
		else if ((*entry)[strcspn(*entry, ":=")] == '=')
			strings_set_variable(arena, &variables, *entry);
	}
	return variables;
}

/* From each name to the strings that are its entries. */
static struct map by_name(struct arena *arena, const struct matrix *matrix,
			  const struct strings *entries)
{
	struct map names = {0};

	VEC_EACH(entry, entries) {
		const char *name = request_entry_name(arena, matrix, *entry);
		struct strings *same = map_entry(arena, &names, name, sizeof(*same));

		VEC_PUSH(arena, same, *entry);
	}
	return names;
}

bool request_drop_names(struct arena *arena, const struct matrix *matrix, struct strings *list,
			const struct map *names)
{
	const struct strings before = *list;

	*list = (struct strings){0};
	VEC_EACH(entry, &before)
		if (!map_get(names, request_entry_name(arena, matrix, *entry)))
			VEC_PUSH(arena, list, *entry);
	return list->count < before.count;
}

/* Drops what was said of these names beside their requirements. */
static void drop_details(struct arena *arena, const struct matrix *matrix, struct request *request,
			 const struct map *names)
{
	const struct strings bounds = request->bounds;

	if (map_get(names, TORCH))
		request->cuda = NULL;
	/* A Python package's bound comes from the code that uses it, and so outlasts its
	 * requirement. */
	request->bounds = (struct strings){0};
	VEC_EACH(bound, &bounds)
		if (!request_native_spec(*bound) ||
		    !map_get(names, request_entry_name(arena, matrix, *bound)))
			VEC_PUSH(arena, &request->bounds, *bound);
	request_drop_names(arena, matrix, &request->hashes, names);
	request_drop_names(arena, matrix, &request->sources, names);
	request_drop_names(arena, matrix, &request->editables, names);
	request_drop_names(arena, matrix, &request->own, names);
	request_drop_names(arena, matrix, &request->typed, names);
	request_drop_names(arena, matrix, &request->dates, names);
	request_drop_names(arena, matrix, &request->preferences, names);
}

bool request_remove(struct arena *arena, const struct matrix *matrix, struct request *request,
		    const char *name)
{
	const struct map names = by_name(arena, matrix, &(struct strings){&name, 1, 1});

	drop_details(arena, matrix, request, &names);
	request_drop_names(arena, matrix, &request->constraints, &names);
	return request_drop_names(arena, matrix, &request->requirements, &names);
}

bool request_asks_for(struct arena *arena, const struct matrix *matrix,
		      const struct request *request, const char *name)
{
	VEC_EACH(text, &request->requirements)
		if (text_equal(request_entry_name(arena, matrix, *text), name))
			return true;
	return false;
}

enum asker request_asker(struct arena *arena, const struct matrix *matrix,
			 const struct request *request, const char *name)
{
	if (!request_asks_for(arena, matrix, request, name))
		return ASKED_BY_PACKAGES;
	return request->project && !strings_contain(&request->typed, name) ? ASKED_BY_PROJECT
									   : ASKED_BY_USER;
}

void request_forget_requirement(struct arena *arena, const struct matrix *matrix,
				struct request *request, const char *name)
{
	const struct request before = *request;

	request_remove(arena, matrix, request, name);
	request->constraints = before.constraints;
	request->sources = before.sources;
}

static void add_unseen(struct arena *arena, const struct strings *entries, struct map *seen,
		       struct strings *out)
{
	VEC_EACH(entry, entries)
		if (map_add_key(arena, seen, *entry))
			VEC_PUSH(arena, out, *entry);
}

/* A replaced entry keeps its place, so that repeating a command leaves the request as it was. */
static struct strings merge_list(struct arena *arena, const struct matrix *matrix,
				 const struct strings *old, const struct strings *more)
{
	const struct map names = by_name(arena, matrix, more);
	struct strings merged = {0};
	struct map seen = {0};

	VEC_EACH(entry, old) {
		struct strings *newer = map_get(&names, request_entry_name(arena, matrix, *entry));

		if (!newer) {
			VEC_PUSH(arena, &merged, *entry);
			continue;
		}
		add_unseen(arena, newer, &seen, &merged);
		newer->count = 0;
	}
	add_unseen(arena, more, &seen, &merged);
	return merged;
}

/* The later word on a bridge counts, and a word on all of them replaces every earlier one. */
static void merge_bridges(struct arena *arena, struct request *request, const struct request *more)
{
	const bool starts_anew = strings_contain(&more->no_bridges, REQUEST_ALL) ||
				 strings_contain(&more->no_bridges, REQUEST_NONE);
	struct strings wanted = {0}, unwanted = {0};

	VEC_EACH(name, &request->bridges)
		if (!starts_anew && !strings_contain(&more->no_bridges, *name))
			VEC_PUSH(arena, &wanted, *name);
	VEC_EACH(name, &request->no_bridges)
		if (!starts_anew && !strings_contain(&more->bridges, *name))
			VEC_PUSH(arena, &unwanted, *name);
	VEC_EACH(name, &more->bridges)
		strings_add_once(arena, &wanted, *name);
	VEC_EACH(name, &more->no_bridges)
		if (!text_equal(*name, REQUEST_NONE))
			strings_add_once(arena, &unwanted, *name);
	request->bridges = wanted;
	request->no_bridges = unwanted;
}

void request_merge(struct arena *arena, const struct matrix *matrix, struct request *request,
		   const struct request *more)
{
	const struct map asked = by_name(arena, matrix, &more->requirements);
	const struct map as_sources = by_name(arena, matrix, &more->no_binary);
	const struct map as_wheels = by_name(arena, matrix, &more->only_binary);
	const struct strings variables = request->build_variables;

	drop_details(arena, matrix, request, &asked);
	request_drop_names(arena, matrix, &request->only_binary, &as_sources);
	request_drop_names(arena, matrix, &request->no_binary, &as_wheels);
	for (size_t field = 0; field < COUNT_OF(list_fields); field++)
		*list_of(request, field) =
			merge_list(arena, matrix, list_of(request, field), list_of(more, field));
	request->build_variables = (struct strings){0};
	strings_extend(arena, &request->build_variables, &variables);
	VEC_EACH(entry, &more->build_variables)
		strings_set_variable(arena, &request->build_variables, *entry);
	if (more->variables.count)
		request->variables = more->variables;
	merge_bridges(arena, request, more);
	if (more->python)
		request->python_range = NULL;
	for (size_t field = 0; field < COUNT_OF(text_fields); field++)
		if (*text_of(more, field))
			*text_of(request, field) = *text_of(more, field);
	if (more->project)
		request->project = more->project;
	request->compiles_at_import |= more->compiles_at_import;
	request->pre |= more->pre;
	request->prefer_binary |= more->prefer_binary;
	request->require_hashes = more->require_hashes;
}
