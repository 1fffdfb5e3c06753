#include "formats/python/requirement.h"

#include "formats/text/scan.h"

enum {
	MAX_EXTRAS = 1000
};

struct parser {
	struct arena *arena;
	const char *at;
	enum strictness strictness;
	struct requirement *out;
	struct error *err;
};

bool name_is_valid(const char *name)
{
	const size_t length = strspn(name, LETTERS DIGITS ".-_");

	return length && !name[length] && is_alnum(name[0]) && is_alnum(name[length - 1]);
}

char *name_normalise(struct arena *arena, const char *name)
{
	char *normal = arena_alloc(arena, strlen(name) + 1, 1);

	for (char *end = normal; *name; end++) {
		if (scan_while(&name, ".-_").length)
			*end = '-';
		else
			*end = to_lower(*name++);
	}
	return normal;
}

const char *name_with_extras(struct arena *arena, const char *name, const struct strings *extras)
{
	return extras->count ? arena_printf(arena, "%s[%s]", name, strings_join(arena, extras, ","))
			     : name;
}

static int read_name(struct parser *parser, const char *what, const char **out)
{
	scan_spaces(&parser->at);
	*out = slice_dup(parser->arena, scan_while(&parser->at, LETTERS DIGITS ".-_"));
	if (name_is_valid(*out))
		return 0;
	if (**out)
		return error_input(parser->err, "'%s' cannot be the name of %s", *out, what);
	if (*parser->at)
		return error_input(parser->err, "expected the name of %s before '%s'", what,
				   parser->at);
	return error_input(parser->err, "expected the name of %s", what);
}

static int read_extras(struct parser *parser)
{
	scan_spaces(&parser->at);
	if (!scan_text(&parser->at, "["))
		return 0;
	scan_spaces(&parser->at);
	if (scan_text(&parser->at, "]"))
		return 0;
	do {
		const char *extra;

		if (read_name(parser, "an extra", &extra) < 0)
			return -1;
		if (parser->out->extras.count == MAX_EXTRAS)
			return error_input(parser->err, "it has too many extras; the limit is %d",
					   MAX_EXTRAS);
		strings_add_once(parser->arena, &parser->out->extras,
				 name_normalise(parser->arena, extra));
		scan_spaces(&parser->at);
	} while (scan_text(&parser->at, ","));
	if (!scan_text(&parser->at, "]"))
		return error_input(parser->err, "expected ',' or ']' after the extra");
	return 0;
}

static int read_url(struct parser *parser)
{
	struct slice url;

	scan_spaces(&parser->at);
	url = scan_until(&parser->at, SPACES);
	/*
	 * A URL may hold ';', so the standard wants a space before a marker. pip takes one after.
	 */
	if (url.length && *parser->at && parser->at[-1] == ';')
		parser->at = url.data + --url.length;
	if (!url.length)
		return error_input(parser->err, "expected a URL after '@'");
	parser->out->url = slice_dup(parser->arena, url);
	return 0;
}

/* Says what the writer of malformed specifiers, which start at `start`, may have meant. */
static int advise(struct parser *parser, const char *start, const char *specifiers)
{
	const struct requirement *out = parser->out;
	const char *head = slice_dup(parser->arena, slice_trim(slice_between(out->text, start)));
	const char *proper = specifiers_suggest(parser->arena, specifiers);

	if (proper)
		return error_advice(parser->err, "write '%s%s%s'", head, proper, parser->at);
	if (strstr(out->text, "://") || strchr(specifiers, '/'))
		return error_advice(parser->err,
				    "write a URL as 'NAME @ URL', and a path as './PATH'");
	if (specifiers[0] == '=' && specifiers[1] != '=' && strchr(specifiers + 1, '='))
		return error_advice(parser->err,
				    "NAME=VERSION=BUILD is conda's form; write '%s==%.*s'", head,
				    (int)strcspn(specifiers + 1, "="), specifiers + 1);
	if (text_starts(specifiers, "install "))
		return error_advice(parser->err, "leave out '%s install'", head);
	if (strchr(specifiers, '['))
		return error_advice(parser->err,
				    "extras go before the version: 'NAME[EXTRA]==1.0'");
	if (is_alnum(specifiers[0]))
		return error_advice(parser->err, "give each requirement its own line or argument");
	return -1;
}

static int read_specifiers(struct parser *parser)
{
	const char *start = parser->at, *text;
	const bool parenthesised = scan_text(&parser->at, "(");

	text = slice_dup(parser->arena, scan_until(&parser->at, ");"));
	if (parenthesised && !scan_text(&parser->at, ")"))
		return error_input(parser->err, "expected ')' after '%s'", text);
	if (specifiers_parse(parser->arena, text, parser->strictness, &parser->out->specifiers,
			     parser->err) < 0)
		return advise(parser, start, text);
	return 0;
}

static int read_marker(struct parser *parser)
{
	scan_spaces(&parser->at);
	if (!*parser->at)
		return 0;
	if (!scan_text(&parser->at, ";"))
		return error_input(parser->err, "expected ';' or the end before '%s'", parser->at);
	scan_spaces(&parser->at);
	if (!*parser->at && parser->strictness == PARSE_LENIENT)
		return 0;
	parser->out->marker_text = parser->at;
	return marker_parse(parser->arena, parser->at, &parser->out->marker, parser->err);
}

static int read_requirement(struct parser *parser)
{
	if (read_name(parser, "a package", &parser->out->written_name) < 0 ||
	    read_extras(parser) < 0)
		return -1;
	parser->out->name = name_normalise(parser->arena, parser->out->written_name);
	scan_spaces(&parser->at);
	if ((scan_text(&parser->at, "@") ? read_url(parser) : read_specifiers(parser)) < 0)
		return -1;
	return read_marker(parser);
}

int requirement_parse(struct arena *arena, const char *text, enum strictness strictness,
		      struct requirement *out, struct error *err)
{
	const char *trimmed = slice_dup(arena, slice_trim(slice_of(text)));
	struct parser parser = {arena, trimmed, strictness, out, err};

	*out = (struct requirement){.text = trimmed, .specifiers.text = ""};
	if (read_requirement(&parser) < 0)
		return error_context(err, "invalid requirement '%.300s'", trimmed);
	return 0;
}
