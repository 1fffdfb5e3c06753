#include "sources/stripped_code.h"

#include <ctype.h>

#include "base/file.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
	RAW_DELIMITER_LIMIT = 16
};

enum language language_of(const char *path)
{
	if (text_ends(path, ".py"))
		return LANGUAGE_PYTHON;
	return path_matches("*.@(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inl)", path) ? LANGUAGE_NATIVE
									       : LANGUAGE_OTHER;
}

static void blank(char *from, const char *to)
{
	for (; from < to; from++)
		if (*from != '\n')
			*from = ' ';
}

/* Just past the next `mark`, or at the end of the text. */
static const char *past(const char *text, const char *mark)
{
	const char *found = strstr(text, mark);

	return found ? found + strlen(mark) : strchr(text, '\0');
}

/* NULL when no comment starts here. */
static const char *comment_end(const char *at, enum language language)
{
	if (language == LANGUAGE_PYTHON ? at[0] == '#' : at[0] == '/' && at[1] == '/')
		return strchrnul(at, '\n');
	return language == LANGUAGE_NATIVE && at[0] == '/' && at[1] == '*' ? past(at + 2, "*/")
									   : NULL;
}

/* A quote that is left open, as an apostrophe in an #error is, ends with its line. */
static const char *quoted_end(const char *at, size_t quotes)
{
	const char *next = at + quotes;

	for (; *next && (quotes > 1 || *next != '\n'); next++) {
		if (strncmp(next, at, quotes) == 0)
			return next + quotes;
		if (*next == '\\' && next[1])
			next += next[1] == '\r' && next[2] ? 2 : 1;
	}
	return next;
}

static const char *string_end(struct arena *arena, const char *start, const char *at,
			      enum language language)
{
	const bool is_raw = *at == '"' && at > start && at[-1] == 'R';
	const size_t delimiter = is_raw ? strcspn(at + 1, "(\"\n") : 0;

	if (language == LANGUAGE_PYTHON)
		return quoted_end(at, at[1] == at[0] && at[2] == at[0] ? 3 : 1);
	if (is_raw && at[1 + delimiter] == '(' && delimiter <= RAW_DELIMITER_LIMIT)
		return past(at, arena_printf(arena, ")%.*s\"", (int)delimiter, at + 1));
	return quoted_end(at, 1);
}

/* What follows the # of a preprocessor line; NULL for any other line. */
static const char *directive_of(const char *line)
{
	line += strspn(line, " \t");
	return *line == '#' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static void blank_prose(struct arena *arena, char *code, char *with_strings, enum language language)
{
	const char *directive = directive_of(code);

	for (char *at = code; *at;) {
		const char *end = comment_end(at, language);

		if (end) {
			blank(with_strings + (at - code), with_strings + (end - code));
			blank(at, end);
		} else if (*at == '"' || *at == '\'') {
			end = string_end(arena, code, at, language);
			if (!directive || !text_starts(directive, "include"))
				blank(at + 1, end - (end[-1] == *at));
		} else {
			end = at + 1;
			directive = *at == '\n' ? directive_of(end) : directive;
		}
		at += end - at;
	}
}

static struct slice word_after(const char *directive)
{
	struct slice word = {directive + strcspn(directive, " \t\r\n"), 0};

	word.data += strspn(word.data, " \t");
	while (isalnum((unsigned char)word.data[word.length]) || word.data[word.length] == '_')
		word.length++;
	return word;
}

static bool is_include_guard(const char *directive)
{
	const char *next = strchrnul(directive, '\n');
	const char *define = directive_of(next + strspn(next, " \t\r\n"));
	const struct slice name = word_after(directive);

	return text_starts(directive, "ifndef") && define && text_starts(define, "define") &&
	       word_after(define).length == name.length &&
	       memcmp(word_after(define).data, name.data, name.length) == 0;
}

static void blank_conditional(char *code)
{
	size_t depth = 0, doubtful_from = 0;

	for (char *line = code, *end; *line; line = end + (*end != '\0')) {
		const char *directive = directive_of(line) ? directive_of(line) : "";

		end = strchrnul(line, '\n');
		depth += text_starts(directive, "if");
		if (!doubtful_from &&
		    (text_starts(directive, "el") ||
		     (text_starts(directive, "if") && !is_include_guard(directive))))
			doubtful_from = depth;
		if (text_starts(directive, "endif") && depth && depth-- == doubtful_from)
			doubtful_from = 0;
		if (doubtful_from)
			blank(line, end);
	}
}

static void blank_indented(char *code)
{
	for (char *line = code, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		if (*line == ' ' || *line == '\t')
			blank(line, end);
	}
}

struct stripped_code strip_code(struct arena *arena, struct slice text, enum language language)
{
	const size_t length = strnlen(text.data, text.length);
	char *code = arena_strndup(arena, text.data, length);
	char *with_strings = arena_strdup(arena, code), *certain;
	const size_t mark = text_starts(code, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

	blank(code, code + mark);
	blank_prose(arena, code, with_strings, language);
	certain = arena_strdup(arena, code);
	if (language == LANGUAGE_PYTHON)
		blank_indented(certain + mark);
	else
		blank_conditional(certain);
	return (struct stripped_code){{code, length}, {with_strings, length}, {certain, length}};
}
