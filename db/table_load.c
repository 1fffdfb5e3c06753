/* From JSON rows to SQL rows. */
#include "db/tables.h"
#include "formats/python/name.h"

static const char *insert_statement(struct arena *arena, const struct table *table)
{
	struct buffer names = {.arena = arena}, values = {.arena = arena};

	for (const struct column *column = table->columns; column->name; column++) {
		buffer_printf(&names, "[%s], ", column->name);
		buffer_puts(&values, "?, ");
	}
	return arena_printf(arena, "INSERT INTO %s (%slayer) VALUES (%s?)", table->name,
			    buffer_text(&names), buffer_text(&values));
}

/* NULL leaves the column empty. */
static void bind_text(sqlite3_stmt *insert, int index, const char *text)
{
	sqlite3_bind_text(insert, index, text, -1, SQLITE_STATIC);
}

static void bind_value(struct arena *arena, sqlite3_stmt *insert, int index,
		       const struct column *column, const cJSON *row)
{
	const char *name = column->name;
	struct strings items;

	switch (column->type) {
	case COLUMN_INTEGER:
		sqlite3_bind_int64(insert, index, json_integer(row, name));
		break;
	case COLUMN_FLAG:
		sqlite3_bind_int(insert, index, json_flag(row, name));
		break;
	case COLUMN_CAPABILITY:
		sqlite3_bind_int(insert, index, capability_parse(json_string_or(row, name, "")));
		break;
	case COLUMN_CAPABILITIES:
	case COLUMN_STRINGS:
		items = json_strings(arena, row, name);
		bind_text(insert, index, strings_join(arena, &items, ";"));
		break;
	case COLUMN_FILES:
		bind_text(insert, index, json_compact(arena, json_get(row, name)));
		break;
	default:
		bind_text(insert, index, json_string(row, name));
	}
}

/* A recipe is stored whole, beside the names that it is looked up by. */
static const cJSON *stored_recipe(struct arena *arena, const cJSON *recipe)
{
	const struct strings written = json_strings(arena, recipe, "aliases");
	struct strings aliases = {0};
	cJSON *row = json_new(arena);

	VEC_EACH(alias, &written)
		strings_add_once(arena, &aliases, name_normalise(arena, *alias));
	json_put(row, "name", name_normalise(arena, json_string_or(recipe, "name", "")));
	json_put_strings(row, "aliases", &aliases);
	json_put(row, "document", json_compact(arena, recipe));
	return row;
}

int table_load(sqlite3 *database, const struct table *table, const struct layered_rows *rows,
	       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_FINALIZE sqlite3_stmt *insert = NULL;

	if (sql_run(database, arena_printf(scratch, "DELETE FROM %s", table->name), err) < 0 ||
	    sql_prepare(database, insert_statement(scratch, table), &insert, err) < 0)
		return -1;
	VEC_EACH(each, rows) {
		const cJSON *row = table->members ? stored_recipe(scratch, each->json) : each->json;
		int index = 1;

		for (const struct column *column = table->columns; column->name; column++, index++)
			if (json_get(row, column->name))
				bind_value(scratch, insert, index, column, row);
		bind_text(insert, index, layer_name(each->layer));
		if (sql_finish(insert, err) < 0)
			return -1;
	}
	return 0;
}
