#include "db/recipe.h"

#include "formats/python/specifier.h"

const cJSON *recipe_source(const cJSON *recipe, const char *label)
{
	const cJSON *sources = json_get(recipe, "sources"), *source;

	cJSON_ArrayForEach(source, sources)
		if (text_equal(json_string(source, "label"), label))
			return source;
	return NULL;
}

bool recipe_source_is_on_index(const cJSON *source)
{
	return json_get(source, "releases") && !json_get(source, "git");
}

bool recipe_source_is_pinned(const cJSON *source)
{
	return json_get(source, "commit") || json_get(source, "sha256");
}

bool recipe_source_was_built(const cJSON *source, const char *version, const char *torch)
{
	const cJSON *ranges = json_get(source, "built"), *range;

	if (version_text_compare(json_string_or(source, "version", ""), version) != 0)
		return false;
	cJSON_ArrayForEach(range, ranges)
		if (version_in(torch, cJSON_GetStringValue(range)))
			return true;
	return false;
}

const cJSON *recipe_index_source(const cJSON *recipe, const char *version)
{
	const cJSON *sources = json_get(recipe, "sources"), *source;

	cJSON_ArrayForEach(source, sources)
		if (recipe_source_is_on_index(source) &&
		    version_in(version, json_string(source, "releases")))
			return source;
	return NULL;
}

bool recipe_is_on_index(const cJSON *recipe)
{
	const cJSON *sources = json_get(recipe, "sources"), *source;

	cJSON_ArrayForEach(source, sources)
		if (recipe_source_is_on_index(source))
			return true;
	return false;
}

bool recipe_needs_gpu(const cJSON *recipe)
{
	return json_flag(recipe, "cuda") && !json_flag(recipe, "cpu");
}

bool recipe_compiles_ahead(const cJSON *recipe, const cJSON *source)
{
	return !json_flag(recipe, "compiles_at_import") &&
	       !json_flag(source, "compiles_at_import") && !json_flag(source, "cpu_only");
}

bool recipe_covers(const cJSON *recipe, const char *version)
{
	const cJSON *sources = json_get(recipe, "sources"), *source;

	cJSON_ArrayForEach(source, sources)
		if (json_get(source, "releases") &&
		    version_in(version, json_string(source, "releases")))
			return true;
	return !recipe_is_on_index(recipe);
}

struct strings recipe_list(struct arena *arena, const cJSON *recipe, const cJSON *row,
			   const char *key)
{
	const struct strings own = json_strings(arena, row, key);
	struct strings list = json_strings(arena, recipe, key);

	strings_extend(arena, &list, &own);
	return list;
}

/* Replaces {NAME} by the value, and {NAME|digits} by the value without its dots. */
static const char *fill(struct arena *arena, const char *text, const char *name, const char *value)
{
	text = text_replace(arena, text, arena_printf(arena, "{%s}", name), value);
	return text_replace(arena, text, arena_printf(arena, "{%s|digits}", name),
			    text_replace(arena, value, ".", ""));
}

struct strings recipe_variables(struct arena *arena, const cJSON *recipe, const cJSON *source,
				const struct capabilities *targets)
{
	const cJSON *general = json_get(recipe, "variables"), *own = json_get(source, "variables");
	const cJSON *layers[] = {general, own}, *each;
	const struct strings archs = capabilities_texts(arena, targets);
	struct strings list = {0};

	for (size_t i = 0; i < COUNT_OF(layers); i++) {
		cJSON_ArrayForEach(each, layers[i]) {
			const char *value = json_string_or(layers[i], each->string, "");

			if ((layers[i] == general && json_get(own, each->string)) ||
			    (!archs.count && (strstr(value, "{archs") || strstr(value, "{gpu}"))))
				continue;
			value = text_replace(arena, value, "{gpu}", "1");
			value = fill(arena, value, "archs", strings_join(arena, &archs, ";"));
			VEC_PUSH(arena, &list, arena_printf(arena, "%s=%s", each->string, value));
		}
	}
	return list;
}

struct slice recipe_module(const cJSON *recipe, const cJSON *module)
{
	const char *text = json_string(module, "text");

	return text ? slice_of(text)
		    : matrix_recipe_file(json_string_or(recipe, "name", ""),
					 json_string_or(module, "name", ""));
}

const char *recipe_address(struct arena *arena, const char *template,
			   const struct wheel_choice *choice)
{
	const struct torch_build *torch = choice->torch;
	const char *cuda = torch->cuda ? torch->cuda : "";
	const char *values[][2] = {
		{"version", choice->version},
		{"torch", torch->version},
		{"torch_minor", version_minor(arena, torch->version)},
		{"variant", torch->variant},
		{"cuda_major", arena_strndup(arena, cuda, strcspn(cuda, "."))},
		{"cxx11_abi", torch->cxx11_abi ? "TRUE" : "FALSE"},
		{"python", choice->python},
		{"machine", torch->machine},
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		template = fill(arena, template, values[i][0], values[i][1]);
	return template;
}
