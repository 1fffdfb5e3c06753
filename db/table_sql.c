/*
 * A table in SQL: written from JSON rows, and read back into structs. Lists are stored as text with
 * ';' between the items, and a single capability as an integer such as 86. A value that the writer
 * cannot have stored counts as damage.
 */
#include "db/tables.h"
#include "formats/python/requirement.h"

/* Each row also says in which layer it lies. Overridden rows are not stored. */
static int create_table(sqlite3 *database, const struct table *table, sqlite3_stmt **insert,
			struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer create = {.arena = scratch}, values = {.arena = scratch};

	buffer_printf(&create, "DROP TABLE IF EXISTS %s; CREATE TABLE %s (", table->name,
		      table->name);
	buffer_printf(&values, "INSERT INTO %s VALUES (", table->name);
	for (const struct column *column = table->columns; column->name; column++) {
		buffer_printf(&create, "[%s], ", column->name);
		buffer_puts(&values, "?, ");
	}
	buffer_puts(&create, "layer)");
	buffer_puts(&values, "?)");
	if (sql_run(database, buffer_text(&create), err) < 0)
		return -1;
	return sql_prepare(database, buffer_text(&values), insert, err);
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

int table_write(sqlite3 *database, const struct table *table, const struct layered_rows *rows,
		struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_FINALIZE sqlite3_stmt *insert = NULL;

	if (create_table(database, table, &insert, err) < 0)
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

struct any_vector VEC(char);

static const char *select_statement(struct arena *arena, const struct table *table)
{
	struct strings names = {0};

	for (const struct column *column = table->columns; column->name; column++)
		VEC_PUSH(arena, &names,
			 column->type == COLUMN_UNREAD ? "0"
						       : arena_printf(arena, "[%s]", column->name));
	return arena_printf(arena, "SELECT %s FROM %s ORDER BY rowid",
			    strings_join(arena, &names, ", "), table->name);
}

static bool read_choice(const struct column *column, const char *text, int *out)
{
	for (*out = 0; column->choices[*out]; ++*out)
		if (text_equal(column->choices[*out], text))
			return true;
	return false;
}

static bool read_capabilities(struct arena *arena, const char *text, struct capabilities *out)
{
	const struct strings items = strings_split(arena, text, ";");

	VEC_EACH(item, &items)
		capabilities_add(arena, out, capability_parse(*item));
	return !capabilities_contain(out, 0);
}

static bool read_files(struct arena *arena, const char *text, struct toolchain_files *out)
{
	const cJSON *entry;
	cJSON *array;

	if (json_parse(arena, slice_of(text), &array, IGNORE_ERROR) < 0)
		return false;
	cJSON_ArrayForEach(entry, array) {
		const struct toolchain_file file = {
			.path = json_string(entry, "path"),
			.sha256 = json_string(entry, "sha256"),
			.size = json_integer(entry, "size"),
			.prefix_bytes = json_integer(entry, "prefix_bytes"),
		};

		if (!file.path || !file.sha256)
			return false;
		VEC_PUSH(arena, out, file);
	}
	return true;
}

static bool read_field(struct arena *arena, sqlite3_stmt *query, int index,
		       const struct column *column, void *field)
{
	const char *text = (const char *)sqlite3_column_text(query, index);

	if (!text)
		return column->presence == OPTIONAL;
	switch (column->type) {
	case COLUMN_TEXT:
		*(const char **)field = arena_strdup(arena, text);
		return !column->choices || read_choice(column, text, &(int){0});
	case COLUMN_INTEGER:
	case COLUMN_CAPABILITY:
		*(int *)field = sqlite3_column_int(query, index);
		return true;
	case COLUMN_FLAG:
		*(bool *)field = sqlite3_column_int(query, index);
		return true;
	case COLUMN_CHOICE:
		return read_choice(column, text, field);
	case COLUMN_CAPABILITIES:
		return read_capabilities(arena, text, field);
	case COLUMN_STRINGS:
		*(struct strings *)field = strings_split(arena, text, ";");
		return true;
	case COLUMN_FILES:
		return read_files(arena, text, field);
	case COLUMN_DOCUMENT:
		return json_parse(arena, slice_of(text), field, IGNORE_ERROR) == 0;
	default:
		return true;
	}
}

static int read_row(struct arena *arena, sqlite3_stmt *query, const struct table *table, char *row,
		    struct error *err)
{
	int index = 0;

	for (const struct column *column = table->columns; column->name; column++, index++)
		if (!read_field(arena, query, index, column, row + column->offset))
			return error_set(err, STATUS_LOCAL, CAUSE_DATABASE_DAMAGED,
					 "the table '%s' holds an impossible '%s'", table->name,
					 column->name);
	return 0;
}

int table_read(struct arena *arena, sqlite3 *database, const struct table *table, void *vector,
	       struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;
	struct any_vector rows = {0};
	int step;

	if (sql_prepare(database, select_statement(arena, table), &query, err) < 0)
		return -1;
	while ((step = sql_step(query, err)) > 0) {
		rows.items =
			vec_reserve(arena, rows.items, rows.count, &rows.capacity, table->row_size);
		if (read_row(arena, query, table, rows.items + rows.count++ * table->row_size,
			     err) < 0)
			return -1;
	}
	memcpy(vector, &rows, sizeof(rows));
	return step;
}
