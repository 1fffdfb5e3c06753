/*
 * Python's tokens, one at a time. There are none for indentation: every token carries that of its
 * logical line, which lets the parser go on after a line that is indented wrongly.
 */
#include "formats/python/syntax_parser.h"
#include "formats/text/scan.h"

enum {
	MOST_STRING_NESTING = 8
};

static bool is_word(char c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || is_digit(c) || (c & 0x80);
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static size_t newline_length(const char *at)
{
	return *at == '\r' ? 1 + (at[1] == '\n') : *at == '\n';
}

static const char *word_end(const char *at)
{
	while (is_word(*at))
		at++;
	return at;
}

/* Whether the word from `at` to `end`, which may be empty, is the prefix of a string. */
static bool starts_string(const char *at, const char *end)
{
	return is_quote(*end) && end - at <= 2 && at + strspn(at, "rRbBuUfFtT") == end;
}

/* `words` has a space before and after each word. */
static bool is_among(struct slice word, const char *words)
{
	for (const char *at = words; (at = strchr(at, word.data[0])); at++)
		if (at[-1] == ' ' && strncmp(at, word.data, word.length) == 0 &&
		    at[word.length] == ' ')
			return true;
	return false;
}

static bool is_keyword(struct slice word)
{
	static const char *const by_length[] = {
		[2] = " as if in is or ",
		[3] = " and def del for not try ",
		[4] = " elif else from pass with ",
		[5] = " break class raise while yield ",
		[6] = " assert except global import lambda return ",
		[7] = " finally ",
		[8] = " continue ",
	};

	return word.length >= 2 && word.length < COUNT_OF(by_length) &&
	       is_among(word, by_length[word.length]);
}

/*
 * The two scanners below move *at as far as they read, also when they fail, so that no text is
 * read again and again.
 */
static bool skip_string(const char **at, unsigned nesting);

static bool skip_field(const char **at, unsigned nesting)
{
	size_t brackets = 0;
	bool in_format = false;

	while (**at && nesting < MOST_STRING_NESTING) {
		const char c = **at, *end = word_end(*at);

		if (c == '}' && !brackets)
			return true;
		if (!in_format && starts_string(*at, end)) {
			if (!skip_string(at, nesting + 1))
				return false;
			continue;
		}
		*at = end > *at ? end : *at + 1;
		if (in_format) {
			if (c == '\n' || (c == '{' && !skip_field(at, nesting + 1)))
				return false;
			*at += c == '{';
		} else if (c == '#') {
			*at += strcspn(*at, "\r\n");
		} else if (strchr("([{", c)) {
			brackets++;
		} else if (strchr(")]}", c) && !brackets--) {
			return false;
		} else {
			in_format = c == ':' && !brackets;
		}
	}
	return false;
}

static bool skip_string(const char **at, unsigned nesting)
{
	bool formatted = false, raw = false, triple;
	char quote;

	for (; !is_quote(**at); ++*at) {
		formatted |= strchr("fFtT", **at) != NULL;
		raw |= strchr("rR", **at) != NULL;
	}
	quote = **at;
	triple = (*at)[1] == quote && (*at)[2] == quote;
	*at += triple ? 3 : 1;
	for (;;) {
		const char *c = *at += strcspn(*at, "\"'\\{\r\n");

		if (!*c || (!triple && newline_length(c)))
			return false;
		++*at;
		if (*c == quote && (!triple || (c[1] == quote && c[2] == quote))) {
			*at += triple ? 2 : 0;
			return true;
		}
		if (*c == '\\' && !raw && c[1] == 'N' && c[2] == '{') {
			*at += 2;
		} else if (*c == '\\' && c[1] && c[1] != '{') {
			*at += newline_length(c + 1) == 2 ? 2 : 1;
		} else if (*c == '{' && formatted) {
			if (c[1] != '{' && !skip_field(at, nesting))
				return false;
			++*at;
		}
	}
}

const char *python_field_end(const char *at)
{
	return skip_field(&at, 0) ? at : NULL;
}

static const char *number_end(struct python_parser *p, const char *start)
{
	const char *whole = start + strspn(start, DIGITS "_"), *at = whole;

	if (start[0] == '0' && start[1] && strchr("xXoObB", start[1])) {
		at = start + 2 + strspn(start + 2, "0123456789abcdefABCDEF_");
	} else {
		if (*at == '.')
			at += 1 + strspn(at + 1, DIGITS "_");
		if ((*at | 0x20) == 'e' && is_digit(at[1 + (at[1] == '-' || at[1] == '+')]))
			at += 2 + strspn(at + 2, DIGITS "_");
		at += (*at | 0x20) == 'j';
		if (at == whole && *start == '0' && start + strspn(start, "0_") < whole)
			python_note_version_2(p);
	}
	if ((*at | 0x20) == 'l' && !is_word(at[1])) {
		python_note_version_2(p);
		at++;
	}
	return at;
}

/* 0 for a character that starts no operator. */
static size_t operator_length(const char *at)
{
	switch (*at) {
	case '.':
		return at[1] == '.' && at[2] == '.' ? 3 : 1;
	case '*':
	case '/':
	case '<':
	case '>':
		if (at[1] == *at)
			return 2 + (at[2] == '=');
		return 1 + (at[1] == '=' || (*at == '<' && at[1] == '>'));
	case '-':
		return 1 + (at[1] == '=' || at[1] == '>');
	default:
		if (strchr("()[]{},;~`", *at))
			return 1;
		return strchr("=:+%&|^@!", *at) ? 1 + (at[1] == '=') : 0;
	}
}

/* A word that only a statement starts with shows that an earlier bracket was never closed. */
static bool starts_statement(const struct python_cursor *cursor, const char *at)
{
	struct slice word;

	at += strspn(at, " \t");
	word = (struct slice){at, (size_t)(word_end(at) - at)};
	if (slice_is(word, "from"))
		return !slice_is(cursor->token, "yield");
	return word.length >= 3 &&
	       is_among(word, " import def class return try except while with ");
}

/* Moves to the next token; true if a logical line ends before it. */
static bool skip_space(struct python_cursor *cursor)
{
	bool fresh = cursor->kind == TOKEN_NEWLINE;
	uint32_t indent = 0, characters = 0;

	for (;;) {
		const char *at = cursor->rest;

		if (*at == ' ' || *at == '\t') {
			indent = *at == ' ' ? indent + 1 : (indent / 8 + 1) * 8;
			characters++;
			cursor->rest++;
		} else if (*at == '\f') {
			indent = characters = 0;
			cursor->rest++;
		} else if (*at == '#') {
			cursor->rest += strcspn(at, "\r\n");
		} else if (*at == '\\' && newline_length(at + 1)) {
			cursor->rest += 1 + newline_length(at + 1);
			cursor->rest_line++;
		} else if (newline_length(at)) {
			if (!fresh && (!cursor->brackets ||
				       starts_statement(cursor, at + newline_length(at))))
				return true;
			cursor->rest += newline_length(at);
			cursor->rest_line++;
			indent = characters = 0;
		} else {
			break;
		}
	}
	if (fresh) {
		cursor->indent = indent;
		cursor->indent_characters = characters;
	}
	return !fresh && !*cursor->rest;
}

void python_advance(struct python_parser *p)
{
	struct python_cursor *cursor = &p->at;
	const char *at, *end;
	bool ends_line;

	if (cursor->kind == TOKEN_FAILED || cursor->kind == TOKEN_END)
		return;
	ends_line = skip_space(cursor);
	at = end = cursor->rest;
	cursor->line = cursor->rest_line;
	if (ends_line || !*at) {
		cursor->kind = ends_line ? TOKEN_NEWLINE : TOKEN_END;
		cursor->brackets = 0;
	} else if (is_digit(at[*at == '.'])) {
		cursor->kind = TOKEN_NUMBER;
		end = number_end(p, at);
	} else if (starts_string(at, end = word_end(at))) {
		end = at;
		cursor->kind = skip_string(&end, 0) ? TOKEN_STRING : TOKEN_INVALID;
		for (const char *c = at; c < end; c++)
			cursor->rest_line += *c == '\n' || (*c == '\r' && c[1] != '\n');
	} else if (end > at) {
		cursor->kind = is_keyword((struct slice){at, (size_t)(end - at)}) ? TOKEN_KEYWORD
										  : TOKEN_NAME;
	} else {
		const size_t length = operator_length(at);

		cursor->kind = length ? TOKEN_OPERATOR : TOKEN_INVALID;
		end = at + (length ? length : 1);
		if (*at == '(' || *at == '[' || *at == '{')
			cursor->brackets++;
		else if ((*at == ')' || *at == ']' || *at == '}') && cursor->brackets)
			cursor->brackets--;
	}
	cursor->token = (struct slice){at, (size_t)(end - at)};
	cursor->rest = end;
}
