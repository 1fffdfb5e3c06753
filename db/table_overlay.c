/* Laying one layer's rows over another's. */
#include "base/map.h"
#include "db/tables.h"
#include "formats/python/requirement.h"
#include "formats/python/version.h"

/* Spaces and the order of a list or of a range's clauses make no difference. */
static const char *key_part(struct arena *arena, const cJSON *row, const char *column)
{
	const cJSON *value = json_get(row, column);
	struct strings parts = json_strings(arena, row, column);

	if (cJSON_IsNumber(value))
		return json_compact(arena, value);
	if (cJSON_IsString(value))
		parts = strings_split(arena, text_replace(arena, value->valuestring, " ", ""), ",");
	strings_sort(&parts);
	return strings_join(arena, &parts, ",");
}

const char *table_key(struct arena *arena, const struct table *table, const cJSON *row)
{
	struct buffer key = {.arena = arena};

	if (table->members)
		return name_normalise(arena, json_string_or(row, "name", ""));
	for (size_t i = 0; i < MOST_KEY_COLUMNS && table->key[i]; i++) {
		/* PyPI has one build of a version, so its variant is a fact and not a name. */
		if (text_equal(table->key[i], "variant") &&
		    text_equal(json_string(row, "origin"), "pypi"))
			continue;
		buffer_printf(&key, "%s|", key_part(arena, row, table->key[i]));
	}
	return buffer_text(&key);
}

struct ranked_row {
	struct layered_row row;
	const char *versions[MOST_KEY_COLUMNS];
	size_t position;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	for (size_t i = 0; i < MOST_KEY_COLUMNS && a->versions[i]; i++) {
		const int order = version_text_compare(a->versions[i], b->versions[i]);

		if (order)
			return order;
	}
	return (a->position > b->position) - (a->position < b->position);
}

static void sort_rows(struct arena *arena, const struct table *table, struct layered_rows *rows)
{
	struct VEC(struct ranked_row) ranked = {0};

	VEC_EACH(row, rows) {
		struct ranked_row each = {.row = *row, .position = ranked.count};

		for (size_t i = 0; i < table->sorted_by; i++)
			each.versions[i] = key_part(arena, row->json, table->key[i]);
		VEC_PUSH(arena, &ranked, each);
	}
	VEC_SORT(&ranked, compare_ranked);
	VEC_EACH(each, &ranked)
		rows->items[each - ranked.items] = each->row;
}

/* The rows that take the place of those with one key. */
struct replacement {
	struct layered_rows rows;
	bool placed;
};

void table_overlay(struct arena *arena, const struct table *table, const cJSON *upper,
		   enum layer layer, struct layered_rows *rows)
{
	struct layered_rows merged = {0};
	struct map replacements = {0};
	const cJSON *json;

	if (!upper)
		return;
	VEC_EACH(row, rows)
		map_put(arena, &replacements, table_key(arena, table, row->json),
			NEW(arena, struct replacement));
	cJSON_ArrayForEach(json, upper) {
		struct replacement *known = map_get(&replacements, table_key(arena, table, json));

		VEC_PUSH(arena, known ? &known->rows : &merged, (struct layered_row){json, layer});
	}
	VEC_EACH(row, rows) {
		struct replacement *replacement =
			map_get(&replacements, table_key(arena, table, row->json));

		if (!replacement->rows.count)
			VEC_PUSH(arena, &merged, *row);
		else if (!replacement->placed)
			VEC_EACH(each, &replacement->rows)
				VEC_PUSH(arena, &merged, *each);
		replacement->placed = true;
	}
	sort_rows(arena, table, &merged);
	*rows = merged;
}
