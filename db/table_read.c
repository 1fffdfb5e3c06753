/* From SQL rows to structs. A value that the loader cannot have written counts as damage. */
#include "db/tables.h"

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
		return true;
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
