/* The values of Python's string literals, and the fields of f-strings. */
#include <ctype.h>

#include "formats/python/syntax_parser.h"
#include "formats/text/encoding.h"

struct literal {
	struct python_parser *parser;
	struct buffer text;         /* since the last field */
	struct python_node *pieces; /* NULL until there is an f-string */
	bool raw, bytes, formatted; /* of the current token */
};

static const char *add_number(struct literal *literal, const char *at, size_t most, uint32_t base)
{
	uint32_t point = 0;

	for (; most && isxdigit((unsigned char)*at) && (base == 16 || *at < '8'); most--, at++)
		point = point * base + (uint32_t)(*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	/* A C string cannot hold a NUL. */
	utf8_write(&literal->text, point ? point : 0xfffd);
	return at;
}

/* From just after a backslash. An unknown escape, and "\N{NAME}", stay as they are written. */
static const char *add_escape(struct literal *literal, const char *at)
{
	static const char letters[] = "abfnrtv\\'\"", values[] = "\a\b\f\n\r\t\v\\'\"";
	const char *letter = *at ? strchr(letters, *at) : NULL;

	if (literal->raw) {
		buffer_add(&literal->text, at - 1, *at == '\\' ? 2 : 1);
		return at + (*at == '\\');
	}
	if (letter) {
		buffer_add(&literal->text, &values[letter - letters], 1);
		return at + 1;
	}
	if (*at == '\r' || *at == '\n')
		return at + 1 + (at[0] == '\r' && at[1] == '\n');
	if (*at >= '0' && *at <= '7')
		return add_number(literal, at, 3, 8);
	if (*at == 'x' || (!literal->bytes && (*at == 'u' || *at == 'U')))
		return add_number(literal, at + 1, *at == 'x' ? 2 : *at == 'u' ? 4 : 8, 16);
	buffer_add(&literal->text, at - 1, text_starts(at, "N{") ? 3 : 1);
	return at + (text_starts(at, "N{") ? 2 : 0);
}

static void finish_text(struct literal *literal)
{
	struct python_parser *p = literal->parser;

	if (literal->text.length)
		python_add(p, literal->pieces,
			   python_node(p, PY_STRING, buffer_text(&literal->text)));
	literal->text = (struct buffer){.arena = p->arena};
}

static void add_field(struct literal *literal, const char *at, const char *end)
{
	struct python_parser *p = literal->parser;
	const struct python_cursor outside = p->at;
	struct python_node *value;
	const char *tail;
	bool is_sound;

	finish_text(literal);
	p->at.rest = at;
	p->at.rest_line = outside.line;
	p->at.brackets = 1;
	python_advance(p);
	value = python_expressions(p);
	tail = p->at.token.data;
	is_sound = p->at.kind == TOKEN_OPERATOR && tail <= end && strchr("}!:=", *tail);
	p->at = outside;
	if (!is_sound) {
		/* The text around a field is worth keeping, as in f"{x:=5}". */
		value = python_absent(p);
		tail = end;
	} else if (*tail == '=') {
		python_note_minor(p, 8);
	}
	python_add(p, literal->pieces,
		   python_wrap(p, PY_FIELD, arena_strndup(p->arena, tail, (size_t)(end - tail)),
			       value));
}

static void read_prefix(struct literal *literal, struct slice prefix)
{
	struct python_parser *p = literal->parser;

	literal->raw = literal->bytes = literal->formatted = false;
	for (size_t i = 0; i < prefix.length; i++) {
		const int letter = prefix.data[i] | 0x20;

		literal->raw |= letter == 'r';
		literal->bytes |= letter == 'b';
		if (letter == 'u' && prefix.length == 2)
			python_note_version_2(p);
		if (letter == 'f' || letter == 't') {
			literal->formatted = true;
			python_note_minor(p, letter == 'f' ? 6 : 14);
		}
	}
	if (literal->formatted && !literal->pieces)
		literal->pieces = python_node(p, PY_FSTRING, "");
}

static void add_token(struct literal *literal, struct slice token)
{
	const char *quote = token.data + strcspn(token.data, "\"'");
	const size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
	const char *at = quote + quotes, *end = token.data + token.length - quotes;

	read_prefix(literal, (struct slice){token.data, (size_t)(quote - token.data)});
	while (at < end) {
		const char *plain = at, *field_end;

		while (at < end && *at != '\\' && *at != '\r' &&
		       !(literal->formatted && (*at == '{' || *at == '}')))
			at++;
		buffer_add(&literal->text, plain, (size_t)(at - plain));
		if (at == end)
			break;
		if (*at == '\\') {
			at = add_escape(literal, at + 1);
		} else if (*at == '\r') {
			buffer_puts(&literal->text, "\n");
			at += 1 + (at[1] == '\n');
		} else if (*at == '}' || at[1] == '{') {
			buffer_add(&literal->text, at, 1);
			at += 1 + (at[1] == *at);
		} else if ((field_end = python_field_end(at + 1)) && field_end < end) {
			if (quotes == 1 && memchr(at, *quote, (size_t)(field_end - at)))
				python_note_minor(literal->parser, 12);
			add_field(literal, at + 1, field_end);
			at = field_end + 1;
		} else {
			python_fail(literal->parser);
			return;
		}
	}
}

struct python_node *python_strings(struct python_parser *p)
{
	struct literal literal = {.parser = p, .text.arena = p->arena};
	struct python_node *string = python_node(p, PY_STRING, "");

	for (; p->at.kind == TOKEN_STRING; python_advance(p))
		add_token(&literal, p->at.token);
	if (!literal.pieces) {
		string->text = buffer_text(&literal.text);
		return string;
	}
	finish_text(&literal);
	literal.pieces->line = string->line;
	return literal.pieces;
}
