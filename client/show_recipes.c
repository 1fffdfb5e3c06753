#include "show.h"

/* "torch >=1.12, CUDA >=11.6; never built" */
static const char *source_terms(struct arena *arena, const cJSON *source)
{
	static const char *const ranges[][2] = {
		{"torch", "torch"}, {"cuda", "CUDA"}, {"capability", "GPU"}, {"python", "Python"}};
	const struct strings built = json_strings(arena, source, "built");
	struct strings limits = {0};

	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (json_string(source, ranges[i][0]))
			VEC_PUSH(arena, &limits,
				 arena_printf(arena, "%s %s", ranges[i][1],
					      json_string(source, ranges[i][0])));
	return arena_printf(arena, "%s; %s",
			    limits.count ? strings_join(arena, &limits, ", ") : "no known limit",
			    built.count ? arena_printf(arena, "%s built with torch %s",
						       json_string(source, "version"),
						       strings_in_words(arena, &built, "and"))
					: "never built");
}

static void show_recipe(struct arena *arena, const cJSON *recipe, const char *layer)
{
	const cJSON *sources = json_get(recipe, "sources"),
		    *prebuilt = json_get(recipe, "prebuilt");
	struct strings names = json_strings(arena, recipe, "aliases"), sites = {0};
	struct buffer text = {.arena = arena};
	const cJSON *row;

	buffer_puts(&text, json_string_or(recipe, "name", ""));
	if (names.count)
		buffer_printf(&text, " (%s)", strings_join(arena, &names, ", "));
	if (!text_equal(layer, "shipped"))
		buffer_printf(&text, " [%s]", layer);
	if (json_string(recipe, "summary"))
		buffer_printf(&text, ": %s", json_string(recipe, "summary"));
	cJSON_ArrayForEach(row, prebuilt)
		strings_add_once(arena, &sites, json_string_or(row, "site", "the Python index"));
	if (sites.count)
		buffer_printf(&text, "\n  prebuilt wheels from %s",
			      strings_in_words(arena, &sites, "and"));
	cJSON_ArrayForEach(row, sources)
		buffer_printf(&text, "\n  %s: %s", json_string_or(row, "label", ""),
			      source_terms(arena, row));
	if (json_string(recipe, "instead"))
		buffer_printf(&text, "\n  it %s", json_string(recipe, "instead"));
	printf("%s\n", printable(arena, buffer_text(&text)));
}

void show_recipes(struct arena *arena, const cJSON *rows)
{
	const cJSON *each;

	cJSON_ArrayForEach(each, rows)
		show_recipe(arena, json_get(each, "row"), json_string_or(each, "layer", ""));
}
