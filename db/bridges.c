#include "db/bridges.h"

#include "base/embedded.h"
#include "db/layers.h"

extern const struct embedded_file embedded_matrices[];

const char *bridge_file_name(struct arena *arena, const char *name)
{
	return arena_printf(arena, "%s.py",
			    text_replace(arena, text_replace(arena, name, "-", "_"), ".", "_"));
}

struct slice bridge_row_text(struct arena *arena, const cJSON *row)
{
	const char *file = bridge_file_name(arena, json_string_or(row, "name", ""));

	if (json_string(row, "text"))
		return slice_of(json_string(row, "text"));
	return embedded_find(embedded_matrices, arena_printf(arena, "bridges/%s", file));
}

static struct bridge bridge_of_row(struct arena *arena, const cJSON *row)
{
	const cJSON *aliases = json_get(row, "aliases"), *alias;
	struct bridge bridge = {.name = json_string(row, "name"),
				.package = json_string(row, "package"),
				.versions = json_string(row, "versions"),
				.date = json_string(row, "date"),
				.summary = json_string(row, "summary"),
				.uses = json_strings(arena, row, "uses"),
				.modules = json_strings(arena, row, "modules"),
				.requires = json_strings(arena, row, "requires")};

	if (bridge.modules.count)
		bridge.text = bridge_row_text(arena, row);
	cJSON_ArrayForEach(alias, aliases) {
		VEC_PUSH(arena, &bridge.aliases,
			 (struct bridge_alias){alias->string, cJSON_GetStringValue(alias)});
		VEC_PUSH(arena, &bridge.uses, text_replace(arena, alias->string, ":", "."));
	}
	return bridge;
}

struct bridges bridges_read(struct arena *arena, const struct matrix *matrix)
{
	const struct layered_rows rows = layers_rows(arena, matrix->layers, "bridges");
	struct bridges bridges = {0};

	VEC_EACH(row, &rows)
		VEC_PUSH(arena, &bridges, bridge_of_row(arena, row->json));
	return bridges;
}

const struct bridge *bridges_find(const struct bridges *bridges, const char *name)
{
	VEC_EACH(bridge, bridges)
		if (text_equal(bridge->name, name))
			return bridge;
	return NULL;
}

bool bridge_serves(const struct bridge *bridge, const char *use)
{
	VEC_EACH(own, &bridge->uses)
		if (text_starts(use, *own) && strchr(".(", use[strlen(*own)]))
			return true;
	return false;
}
