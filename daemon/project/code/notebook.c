/*
 * The Python code in a Jupyter notebook. The JSON is read here, and not by cJSON, because an origin
 * needs each cell's line in the file, and because the outputs are too large to copy.
 */
#include <ctype.h>

#include "base/file.h"
#include "formats/text/encoding.h"
#include "project/code/file.h"

enum {
	MOST_NESTING = 64
};

struct place {
	const char *at;
	uint32_t line;
};

struct reader {
	struct arena *arena;
	struct place place;
	struct buffer code;
	struct notebook notebook;
};

struct cell {
	struct buffer line;
	bool has_started, is_foreign, continues_command;
};

static char peek(struct place *place)
{
	for (; isspace((unsigned char)*place->at); place->at++)
		place->line += *place->at == '\n';
	return *place->at;
}

static bool take(struct place *place, char c)
{
	if (peek(place) != c)
		return false;
	place->at++;
	return true;
}

/* The text between the quotes, with its escapes. */
static bool take_string(struct place *place, struct slice *out)
{
	const char *end;

	if (!take(place, '"'))
		return false;
	for (end = place->at; *(end += strcspn(end, "\"\\")) != '"'; end += 2)
		if (!end[0] || !end[1])
			return false;
	*out = (struct slice){place->at, (size_t)(end - place->at)};
	place->at = end + 1;
	return true;
}

static void finish_line(struct reader *reader, struct cell *cell, uint32_t line)
{
	const char *text = buffer_text(&cell->line), *word = text + strspn(text, " \t");
	const bool is_command =
		(word[0] == '!' && word[1] != '=') ||
		(word[0] == '%' && (word[1] == '%' || isalpha((unsigned char)word[1])));

	/* A cell that starts with "%%bash" or the like is not Python. */
	if (!cell->has_started && text_starts(word, "%%"))
		cell->is_foreign = !path_matches("%%@(time|capture|prun)*", word);
	cell->has_started |= *word != '\0';
	if (!cell->is_foreign && !cell->continues_command) {
		buffer_add(&reader->code, text,
			   is_command ? (size_t)(word - text) : cell->line.length);
		buffer_puts(&reader->code, is_command ? "pass\n" : "\n");
		VEC_PUSH(reader->arena, &reader->notebook.lines, line);
	}
	cell->continues_command = (is_command || cell->continues_command) && text_ends(text, "\\");
	cell->line = (struct buffer){.arena = reader->arena};
}

static void add_text(struct reader *reader, struct cell *cell, struct slice text, uint32_t line)
{
	while (text.length) {
		const char *c = slice_take(&text, 1).data;

		if (*c != '\\') {
			buffer_add(&cell->line, c, 1);
			continue;
		}
		c = slice_take(&text, 1).data;
		if (*c == 'n') {
			finish_line(reader, cell, line);
		} else if (*c == 'u') {
			const char *digits = slice_dup(reader->arena, slice_take(&text, 4));
			const uint32_t point = (uint32_t)strtoul(digits, NULL, 16);

			utf8_write(&cell->line, point < ' ' || point == 0xa0 ? ' ' : point);
		} else if (*c != 'r') {
			buffer_add(&cell->line, *c == 't' ? "\t" : c, 1);
		}
	}
}

/* A cell's source is one string, or a list of strings that are joined. */
static void add_cell(struct reader *reader, struct place source)
{
	struct cell cell = {.line.arena = reader->arena};
	const bool is_list = take(&source, '[');
	uint32_t line = source.line;
	struct slice text;

	while (take_string(&source, &text)) {
		line = source.line;
		add_text(reader, &cell, text, line);
		if (!is_list || !take(&source, ','))
			break;
	}
	finish_line(reader, &cell, line);
}

static bool read_value(struct reader *reader, unsigned nesting, bool in_cells);

static bool read_object(struct reader *reader, unsigned nesting, bool is_cell)
{
	struct place *place = &reader->place, source = {0};
	bool is_code = false;
	struct slice key;

	while (take_string(place, &key) && take(place, ':')) {
		peek(place);
		if (slice_is(key, "cell_type"))
			is_code = text_starts(place->at, "\"code\"");
		/* Version 3 of the format says "input". */
		if (slice_is(key, "source") || slice_is(key, "input"))
			source = *place;
		if (!read_value(reader, nesting + 1, slice_is(key, "cells")))
			return false;
		take(place, ',');
	}
	if (is_cell && is_code && source.at)
		add_cell(reader, source);
	return take(place, '}');
}

static bool read_value(struct reader *reader, unsigned nesting, bool in_cells)
{
	struct place *place = &reader->place;
	struct slice text;
	size_t length;

	if (nesting > MOST_NESTING)
		return false;
	if (peek(place) == '"')
		return take_string(place, &text);
	if (take(place, '{'))
		return read_object(reader, nesting, in_cells);
	if (take(place, '[')) {
		for (; !take(place, ']'); take(place, ','))
			if (!read_value(reader, nesting + 1, in_cells))
				return false;
		return true;
	}
	length = strcspn(place->at, ",]} \t\r\n");
	place->at += length;
	return length;
}

struct notebook notebook_parse(struct arena *arena, const char *json)
{
	struct reader reader = {.arena = arena, .place = {json, 1}, .code.arena = arena};

	read_value(&reader, 0, false);
	reader.notebook.code = buffer_text(&reader.code);
	return reader.notebook;
}
