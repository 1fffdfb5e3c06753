#include "formats/text/ini.h"

#include "formats/text/encoding.h"
#include "formats/text/scan.h"

struct parser {
	struct arena *arena;
	const char *delimiters;
	struct ini *out;
	const char *section;
	/* The last entry's value, which a line indented further than its key continues. */
	struct buffer value;
	size_t key_indent, line;
	bool in_entry;
};

static void add_to_value(struct parser *parser, struct slice text)
{
	struct ini_entry *entry = &parser->out->items[parser->out->count - 1];

	if (text.length)
		VEC_PUSH(parser->arena, &entry->lines, parser->line);
	if (parser->value.length)
		buffer_puts(&parser->value, "\n");
	buffer_add(&parser->value, text.data, text.length);
	entry->value = buffer_text(&parser->value);
}

static int read_line(struct parser *parser, const char *line, size_t indent, struct error *err)
{
	const char *at = line, *bracket = strrchr(line, ']');
	struct slice key;

	if (parser->in_entry && indent > parser->key_indent) {
		add_to_value(parser, slice_of(line));
		return 0;
	}
	parser->in_entry = line[0] != '[' || !bracket;
	if (!parser->in_entry) {
		parser->section =
			slice_dup(parser->arena, slice_trim(slice_between(line + 1, bracket)));
		return 0;
	}
	key = slice_trim(scan_until(&at, parser->delimiters));
	if (!*at || !key.length)
		return error_input(err, "expected 'KEY = VALUE' or '[SECTION]'");
	if (!parser->section)
		return error_input(err, "expected a '[SECTION]' before the first entry");
	VEC_PUSH(parser->arena, parser->out,
		 (struct ini_entry){.section = parser->section,
				    .key = slice_dup(parser->arena, key),
				    .value = ""});
	parser->key_indent = indent;
	parser->value = (struct buffer){.arena = parser->arena};
	add_to_value(parser, slice_trim(slice_of(at + 1)));
	return 0;
}

int ini_parse(struct arena *arena, struct slice bytes, const char *delimiters, struct ini *out,
	      struct error *err)
{
	struct parser parser = {.arena = arena, .delimiters = delimiters, .out = out};
	struct slice rest, line;
	const char *text;

	*out = (struct ini){0};
	if (text_from_file(arena, bytes, &text, err) < 0)
		return -1;
	rest = slice_of(text_plain_settings(arena, text));
	for (parser.line = 1; slice_next(&rest, '\n', &line); parser.line++) {
		const struct slice content = slice_trim(line);
		const size_t indent = (size_t)(content.data - line.data);

		if (content.length && !is_one_of(content.data[0], "#;") &&
		    read_line(&parser, slice_dup(arena, content), indent, err) < 0)
			return error_context(err, "line %zu", parser.line);
	}
	return 0;
}

static bool same_key(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (to_lower(*a) != to_lower(*b) && !(is_one_of(*a, "-_") && is_one_of(*b, "-_")))
			return false;
	return *a == *b;
}

const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key)
{
	const struct ini_entry *found = NULL;

	VEC_EACH(entry, ini)
		if (text_equal(entry->section, section) && same_key(entry->key, key))
			found = entry;
	return found;
}

const char *ini_get(const struct ini *ini, const char *section, const char *key)
{
	const struct ini_entry *entry = ini_find(ini, section, key);

	return entry ? entry->value : NULL;
}
