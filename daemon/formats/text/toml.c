#include "formats/text/toml.h"

#include "base/map.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/text/toml_scalar.h"

enum {
	MAX_NESTING = 128,
	MAX_VALUES = 2000000,
};

/* How a table or an array came to be, which decides what may add to it later. */
enum origin {
	BY_VALUE,  /* after '=': nothing may */
	BY_PATH,   /* the "a" of [a.b], which may still get a header of its own */
	BY_HEADER, /* [a] or [[a]] */
	BY_DOTS,   /* the "a" of a.b = 1, which more dotted keys may extend */
};

struct node {
	cJSON json; /* first, so that each pointer converts to the other */
	enum origin origin;
	int depth;
	size_t line;
	struct map members;
};

static size_t current_line(struct toml_reader *reader)
{
	for (; reader->counted < reader->at; reader->counted++)
		reader->line += *reader->counted == '\n';
	return reader->line;
}

/* `key` is NULL in an array. Gives NULL on failure, as the other steps that give a node do. */
static struct node *add_node(struct toml_reader *reader, struct node *parent, char *key,
			     enum origin origin)
{
	struct node *node;

	if (parent->depth == MAX_NESTING) {
		reader->problem =
			arena_printf(reader->arena, "values are nested too deeply; the limit is %d",
				     MAX_NESTING);
		return NULL;
	}
	if (++reader->values > MAX_VALUES) {
		reader->problem = arena_printf(
			reader->arena, "there are too many values; the limit is %d", MAX_VALUES);
		return NULL;
	}
	node = NEW(reader->arena, struct node);
	*node = (struct node){.json = {.type = cJSON_Object, .string = key},
			      .origin = origin,
			      .depth = parent->depth + 1,
			      .line = current_line(reader)};
	cJSON_AddItemToArray(&parent->json, &node->json);
	if (key)
		map_put(reader->arena, &parent->members, key, node);
	return node;
}

static struct node *already_defined(struct toml_reader *reader, const char *key)
{
	reader->problem = arena_printf(reader->arena, "'%s' is already defined", key);
	return NULL;
}

static void skip_blanks(struct toml_reader *reader)
{
	do
		scan_while(&reader->at, " \t");
	while (reader->is_lenient && scan_pasted_space(&reader->at));
}

static void skip_comment(struct toml_reader *reader)
{
	skip_blanks(reader);
	if (*reader->at == '#')
		scan_until(&reader->at, "\n");
}

static void skip_empty_lines(struct toml_reader *reader)
{
	do
		skip_comment(reader);
	while (scan_text(&reader->at, "\n"));
}

static bool expect(struct toml_reader *reader, const char *text, const char *where)
{
	return scan_text(&reader->at, text) || toml_fail(reader, "expected '%s' %s", text, where);
}

static bool read_simple_key(struct toml_reader *reader, char **key)
{
	skip_blanks(reader);
	if (is_one_of(*reader->at, "'\"")) {
		if (!toml_read_string(reader, true, key))
			return false;
	} else {
		*key = slice_dup(reader->arena, scan_while(&reader->at, LETTERS DIGITS "_-"));
		if (!**key)
			return toml_fail(reader, "expected a key");
	}
	skip_blanks(reader);
	return true;
}

/* Steps into the table that a part of a dotted key names, making it if need be. */
static struct node *descend(struct toml_reader *reader, struct node *table, char *key,
			    enum origin origin)
{
	struct node *node = map_get(&table->members, key);

	if (!node)
		return add_node(reader, table, key, origin);
	if (node->origin == BY_VALUE || (origin == BY_DOTS && node->origin == BY_HEADER))
		return already_defined(reader, key);
	if (origin == BY_DOTS)
		node->origin = BY_DOTS;
	/* In an array of tables, the latest is meant. cJSON keeps it as the first one's `prev`. */
	return node->json.type == cJSON_Array ? (struct node *)node->json.child->prev : node;
}

/* Reads a dotted key, and gives its last part and the table that holds that. */
static struct node *read_key(struct toml_reader *reader, struct node *table, enum origin origin,
			     char **last)
{
	while (table && read_simple_key(reader, last)) {
		if (!scan_text(&reader->at, "."))
			return table;
		table = descend(reader, table, *last, origin);
	}
	return NULL;
}

static bool read_value(struct toml_reader *reader, struct node *node);

static bool read_pair(struct toml_reader *reader, struct node *table)
{
	char *key;
	struct node *parent = read_key(reader, table, BY_DOTS, &key), *node;

	if (!parent || !expect(reader, "=", "after the key"))
		return false;
	skip_blanks(reader);
	node = map_get(&parent->members, key) ? already_defined(reader, key)
					      : add_node(reader, parent, key, BY_VALUE);
	return node && read_value(reader, node);
}

static bool read_array(struct toml_reader *reader, struct node *array)
{
	array->json.type = cJSON_Array;
	do {
		struct node *item;

		skip_empty_lines(reader);
		if (*reader->at == ']')
			break;
		item = add_node(reader, array, NULL, BY_VALUE);
		if (!item || !read_value(reader, item))
			return false;
		skip_empty_lines(reader);
	} while (scan_text(&reader->at, ","));
	return expect(reader, "]", "or ',' after an item of the array");
}

static bool read_inline_table(struct toml_reader *reader, struct node *table)
{
	skip_blanks(reader);
	if (scan_text(&reader->at, "}"))
		return true;
	do {
		if (!read_pair(reader, table))
			return false;
		skip_blanks(reader);
	} while (scan_text(&reader->at, ","));
	return expect(reader, "}", "or ',' on the inline table's line");
}

static bool read_value(struct toml_reader *reader, struct node *node)
{
	if (scan_text(&reader->at, "["))
		return read_array(reader, node);
	if (scan_text(&reader->at, "{"))
		return read_inline_table(reader, node);
	return toml_read_scalar(reader, &node->json);
}

static struct node *open_table(struct toml_reader *reader, struct node *parent, char *key)
{
	struct node *table = map_get(&parent->members, key);

	if (!table)
		return add_node(reader, parent, key, BY_HEADER);
	if (table->origin != BY_PATH)
		return already_defined(reader, key);
	table->origin = BY_HEADER;
	return table;
}

static struct node *open_array_item(struct toml_reader *reader, struct node *parent, char *key)
{
	struct node *array = map_get(&parent->members, key);

	if (array && (array->json.type != cJSON_Array || array->origin != BY_HEADER))
		return already_defined(reader, key);
	if (!array && !(array = add_node(reader, parent, key, BY_HEADER)))
		return NULL;
	array->json.type = cJSON_Array;
	return add_node(reader, array, NULL, BY_HEADER);
}

/* The cursor is after the first bracket. */
static struct node *read_header(struct toml_reader *reader, struct node *root)
{
	const bool is_array = scan_text(&reader->at, "[");
	char *key;
	struct node *parent = read_key(reader, root, BY_PATH, &key);

	if (!parent || !expect(reader, is_array ? "]]" : "]", "after the table's name"))
		return NULL;
	return is_array ? open_array_item(reader, parent, key) : open_table(reader, parent, key);
}

static bool read_document(struct toml_reader *reader, struct node *root)
{
	struct node *table = root;

	for (skip_empty_lines(reader); *reader->at; skip_empty_lines(reader)) {
		if (scan_text(&reader->at, "["))
			table = read_header(reader, root);
		else if (!read_pair(reader, table))
			return false;
		if (!table)
			return false;
		skip_comment(reader);
		if (*reader->at && *reader->at != '\n')
			return toml_fail(reader, "expected the end of the line");
	}
	return true;
}

/* Copies the text to `clean`, checking here, once, the characters that are allowed nowhere. */
static bool copy_checked(struct toml_reader *reader, struct slice text, char *clean)
{
	for (size_t i = 0; i < text.length; i++) {
		unsigned char c = (unsigned char)text.data[i];

		reader->at = clean;
		if (c == '\r' && i + 1 < text.length && text.data[i + 1] == '\n')
			continue;
		if (c == '\r' && reader->is_lenient)
			c = '\n';
		if ((c < ' ' && c != '\t' && c != '\n') || c == 0x7F)
			return toml_fail(reader, "control character U+%04X is not allowed", c);
		*clean++ = (char)c;
	}
	return true;
}

static int refuse(size_t line, const char *problem, struct error *err)
{
	return error_input(err, "malformed TOML on line %zu: %s", line, problem);
}

static int parse(struct arena *arena, struct slice text, bool is_lenient, cJSON **out,
		 struct error *err)
{
	char *clean = arena_alloc(arena, text.length + 1, 1);
	struct toml_reader reader = {.arena = arena,
				     .at = clean,
				     .problem = "",
				     .counted = clean,
				     .line = 1,
				     .is_lenient = is_lenient};
	struct node *root = NEW(arena, struct node);
	size_t invalid_line;

	root->json.type = cJSON_Object;
	*out = &root->json;
	if (!copy_checked(&reader, text, clean))
		return refuse(current_line(&reader), reader.problem, err);
	if (!is_lenient && (invalid_line = utf8_invalid_line(clean)))
		return refuse(invalid_line, "the text is not UTF-8", err);
	reader.at = clean;
	return read_document(&reader, root) ? 0
					    : refuse(current_line(&reader), reader.problem, err);
}

int toml_parse(struct arena *arena, struct slice text, cJSON **out, struct error *err)
{
	return parse(arena, utf8_without_mark(text), false, out, err);
}

int toml_parse_settings(struct arena *arena, struct slice bytes, cJSON **out, struct error *err)
{
	const char *text;

	if (text_from_file(arena, bytes, &text, err) < 0)
		return -1;
	return parse(arena, slice_of(text), true, out, err);
}

size_t toml_line_of(const cJSON *value)
{
	return value ? ((const struct node *)value)->line : 0;
}
