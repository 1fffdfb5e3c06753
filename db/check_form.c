/* Whether a document has the tables, fields and types that db/tables.c describes. */
#include "base/map.h"
#include "db/check.h"

enum {
	LARGEST_INTEGER = 9999, /* they are drivers' branches and major versions */
	SHOWN_LENGTH = 60,
};

#define LARGEST_SIZE 0x1p50

void record_fault(const struct document *document, const cJSON *value, struct error *err,
		  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_input(err, "line %zu: %s", document_line(document, value),
		    arena_vprintf(document->arena, format, arguments));
	va_end(arguments);
}

int layers_refuse_table(struct arena *arena, const char *name, struct error *err)
{
	const struct strings names = layers_table_names(arena);

	error_input(err, "there is no table '%s'", name);
	return error_advice(err, "The tables are %s.", strings_in_words(arena, &names, "and"));
}

static int refuse_value(const struct document *document, const char *name, const cJSON *value,
			const char *expected, struct error *err)
{
	const char *written = json_compact(document->arena, value);

	return fault(document, value, err, "'%s' needs %s, not %.*s%s", name, expected,
		     SHOWN_LENGTH, written, strlen(written) > SHOWN_LENGTH ? "..." : "");
}

static int check_choice(const struct document *document, const struct column *column,
			const cJSON *value, struct error *err)
{
	struct strings quoted = {0};

	for (const char *const *choice = column->choices; *choice; choice++) {
		if (text_equal(*choice, cJSON_GetStringValue(value)))
			return 0;
		VEC_PUSH(document->arena, &quoted,
			 arena_printf(document->arena, "\"%s\"", *choice));
	}
	return refuse_value(document, column->name, value,
			    strings_in_words(document->arena, &quoted, "or"), err);
}

static int check_text(const struct document *document, const struct column *column,
		      const cJSON *value, struct error *err)
{
	const bool is_capability =
		column->type == COLUMN_CAPABILITY || column->type == COLUMN_CAPABILITIES;
	const struct form *form = is_capability ? &form_capability : column->form;
	const char *text = cJSON_GetStringValue(value);

	if (column->choices)
		return check_choice(document, column, value, err);
	if (!text || (form && !form->fits(document->arena, text)))
		return refuse_value(document, column->name, value, form ? form->expected : "a text",
				    err);
	/* The database joins a list with these. */
	if (column->type == COLUMN_STRINGS && form != &form_requirement && strchr(text, ';'))
		return refuse_value(document, column->name, value, "texts with no ';'", err);
	return 0;
}

static bool is_whole_number(const cJSON *value, double largest)
{
	return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= largest &&
	       value->valuedouble == (double)(int64_t)value->valuedouble;
}

static int check_variables(const struct document *document, const cJSON *object, struct error *err)
{
	const cJSON *variable;

	if (!cJSON_IsObject(object))
		return refuse_value(document, object->string, object, "an object", err);
	cJSON_ArrayForEach(variable, object) {
		if (!*variable->string || strchr(variable->string, '='))
			return fault(document, variable, err, "'%s' cannot name a variable",
				     variable->string);
		if (!cJSON_IsString(variable))
			return refuse_value(document, variable->string, variable, "a text", err);
	}
	return 0;
}

static int check_object(const struct document *document, const char *name,
			const struct column *columns, const cJSON *object, struct error *err);

static int check_list(const struct document *document, const struct column *column,
		      const cJSON *list, struct error *err)
{
	const cJSON *item;

	if (!cJSON_IsArray(list))
		return refuse_value(document, column->name, list, "a list", err);
	cJSON_ArrayForEach(item, list)
		if ((column->members
			     ? check_object(document, column->name, column->members, item, err)
			     : check_text(document, column, item, err)) < 0)
			return -1;
	return 0;
}

static int check_value(const struct document *document, const struct column *column,
		       const cJSON *value, struct error *err)
{
	switch (column->type) {
	case COLUMN_INTEGER:
		if (is_whole_number(value, LARGEST_INTEGER))
			return 0;
		return refuse_value(document, column->name, value, "a whole number up to 9999",
				    err);
	case COLUMN_SIZE:
		if (is_whole_number(value, LARGEST_SIZE))
			return 0;
		return refuse_value(document, column->name, value, "a number of bytes", err);
	case COLUMN_FLAG:
		if (cJSON_IsBool(value))
			return 0;
		return refuse_value(document, column->name, value, "true or false", err);
	case COLUMN_VARIABLES:
		return check_variables(document, value, err);
	case COLUMN_CAPABILITIES:
	case COLUMN_STRINGS:
	case COLUMN_FILES:
	case COLUMN_OBJECTS:
		return check_list(document, column, value, err);
	default:
		return check_text(document, column, value, err);
	}
}

static int check_once(const struct document *document, const cJSON *object, const cJSON *member,
		      struct error *err)
{
	if (json_get(object, member->string) == member)
		return 0;
	return fault(document, member, err, "'%s' is given twice", member->string);
}

static int refuse_field(const struct document *document, const char *name,
			const struct column *columns, const cJSON *member, struct error *err)
{
	struct strings names = {0};

	for (const struct column *column = columns; column->name; column++)
		VEC_PUSH(document->arena, &names, column->name);
	fault(document, member, err, "'%s' has no field '%s'", name, member->string);
	return error_advice(err, "Its fields are %s.",
			    strings_in_words(document->arena, &names, "and"));
}

static int check_object(const struct document *document, const char *name,
			const struct column *columns, const cJSON *object, struct error *err)
{
	const cJSON *member;

	if (!cJSON_IsObject(object))
		return refuse_value(document, name, object, "a list of objects", err);
	cJSON_ArrayForEach(member, object) {
		const struct column *column = columns;

		while (column->name && !text_equal(column->name, member->string))
			column++;
		if (!column->name)
			return refuse_field(document, name, columns, member, err);
		if (check_once(document, object, member, err) < 0 ||
		    check_value(document, column, member, err) < 0)
			return -1;
	}
	for (const struct column *column = columns; column->name; column++)
		if (column->presence == REQUIRED && !json_get(object, column->name))
			return fault(document, object, err, "this row of '%s' lacks '%s'", name,
				     column->name);
	return 0;
}

static int check_table(const struct document *document, const cJSON *rows, struct error *err)
{
	const struct table *table = table_named(rows->string);
	struct map seen = {0};
	const cJSON *row;

	if (!table) {
		layers_refuse_table(document->arena, rows->string, err);
		return error_context(err, "line %zu", document_line(document, rows));
	}
	if (!cJSON_IsArray(rows))
		return refuse_value(document, table->name, rows, "a list of rows", err);
	cJSON_ArrayForEach(row, rows) {
		const cJSON *earlier;
		const char *key;

		if (check_object(document, table->name,
				 table->members ? table->members : table->columns, row, err) < 0 ||
		    check_meaning(document, table, row, err) < 0)
			return -1;
		key = table_key(document->arena, table, row);
		earlier = map_get(&seen, key);
		if (earlier && !table->repeats)
			return fault(document, row, err,
				     "this row of '%s' has the same key as the one on line %zu",
				     table->name, document_line(document, earlier));
		map_put(document->arena, &seen, key, row);
	}
	return 0;
}

/* The other keys are those of a stored update, and of what export and measure print with --json. */
static int check_envelope(const struct document *document, struct error *err)
{
	const struct strings known = strings_split(
		document->arena, "format tables address over ok causes warnings revision measured",
		" ");
	const cJSON *format = json_get(document->root, "format"), *member;

	if (format && json_integer(document->root, "format") != DOCUMENT_FORMAT)
		return refuse_value(document, "format", format, "1 for this envd", err);
	if (!cJSON_IsObject(document->tables))
		return fault(document, document->tables ? document->tables : document->root, err,
			     "the rows have to stand in {\"tables\": {\"NAME\": [...]}}");
	cJSON_ArrayForEach(member, document->root) {
		if (!strings_contain(&known, member->string))
			return fault(document, member, err, "'%s' does not belong beside 'tables'",
				     member->string);
		if (check_once(document, document->root, member, err) < 0)
			return -1;
	}
	return 0;
}

int check_document(const struct document *document, struct error *err)
{
	const cJSON *rows;

	if (check_envelope(document, err) < 0)
		return -1;
	cJSON_ArrayForEach(rows, document->tables)
		if (check_once(document, document->tables, rows, err) < 0 ||
		    check_table(document, rows, err) < 0)
			return -1;
	return 0;
}
