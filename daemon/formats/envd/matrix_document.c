#include "formats/envd/matrix_document.h"

#include "formats/text/encoding.h"

int document_parse(struct arena *arena, struct slice bytes, struct document *out, struct error *err)
{
	const char *text;
	size_t invalid_line;
	cJSON *root;

	if (text_from_file(arena, bytes, &text, err) < 0)
		return -1;
	text = text_plain_settings(arena, text);
	invalid_line = utf8_invalid_line(text);
	if (invalid_line) {
		error_input(err, "line %zu is not UTF-8", invalid_line);
		return error_advice(err, "Save the file as UTF-8.");
	}
	if (json_parse(arena, slice_of(text), &root, err) < 0)
		return -1;
	*out = (struct document){arena, text, root, json_get(root, "tables")};
	return 0;
}

/* Counts the values that start before `wanted` does. */
static bool count_until(const cJSON *value, const cJSON *wanted, size_t *count)
{
	if (value == wanted)
		return true;
	++*count;
	for (const cJSON *child = value->child; child; child = child->next)
		if (count_until(child, wanted, count))
			return true;
	return false;
}

/* cJSON keeps no positions, but each value below the root follows one '[', '{' or ','. */
size_t document_line(const struct document *document, const cJSON *value)
{
	size_t before = 0, line = 1;
	bool awaited = true, in_string = false;

	count_until(document->root, value, &before);
	for (const char *c = document->text; *c; c++) {
		line += *c == '\n';
		if (in_string) {
			in_string = *c != '"';
			c += *c == '\\' && c[1];
		} else if ((unsigned char)*c > ' ') {
			if (awaited && !strchr("]}", *c) && before-- == 0)
				break;
			awaited = strchr("[{,", *c);
			in_string = *c == '"';
		}
	}
	return line;
}

static void write_key(struct buffer *out, const cJSON *member)
{
	const cJSON key = {.type = cJSON_String, .valuestring = member->string};

	buffer_printf(out, "%s: ", json_compact(out->arena, &key));
}

static void write_on_one_line(struct buffer *out, const cJSON *value)
{
	const bool is_object = cJSON_IsObject(value);

	if (!value->child) {
		buffer_puts(out, json_compact(out->arena, value));
		return;
	}
	buffer_puts(out, is_object ? "{" : "[");
	for (const cJSON *member = value->child; member; member = member->next) {
		if (is_object)
			write_key(out, member);
		write_on_one_line(out, member);
		buffer_puts(out, member->next ? ", " : "");
	}
	buffer_puts(out, is_object ? "}" : "]");
}

const char *document_row_text(struct arena *arena, const cJSON *row)
{
	struct buffer out = {.arena = arena};

	write_on_one_line(&out, row);
	return buffer_text(&out);
}

const char *document_text(struct arena *arena, const cJSON *root)
{
	static const char *const notes[] = {"address", "over"};
	const cJSON *tables = json_get(root, "tables"), *rows, *row;
	struct buffer out = {.arena = arena};

	buffer_printf(&out, "{\"format\": %d, ", DOCUMENT_FORMAT);
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (json_string(root, notes[i]))
			buffer_printf(&out, "\"%s\": %s, ", notes[i],
				      json_compact(arena, json_get(root, notes[i])));
	buffer_puts(&out, "\"tables\": {\n");
	cJSON_ArrayForEach(rows, tables) {
		write_key(&out, rows);
		buffer_puts(&out, "[\n");
		cJSON_ArrayForEach(row, rows) {
			write_on_one_line(&out, row);
			buffer_puts(&out, row->next ? ",\n" : "\n");
		}
		buffer_puts(&out, rows->next ? "],\n" : "]\n");
	}
	buffer_puts(&out, "}}\n");
	return buffer_text(&out);
}
