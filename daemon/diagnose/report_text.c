/* Takes off what terminals, Markdown, notebooks and Chinese keyboards add to a report. */
#include <ctype.h>

#include "diagnose/report.h"
#include "formats/text/encoding.h"

enum {
	/* Matching a line takes more than linear time, so lines are kept short. */
	LONG_LINE = 400,
	LONGEST_LINE = 500,
	OVERLAP = 120, /* so that no phrase is lost where one is broken */
	FULL_WIDTH_FIRST = 0xff01,
	FULL_WIDTH_LAST = 0xff5e,
	BOX_DRAWING_FIRST = 0x2500,
	BOX_DRAWING_LAST = 0x257f,
};

static const struct {
	const char *from;
	char to; /* 0 for nothing */
} spellings[] = {
	{"**", 0},    {"`", '\''},     {"‘", '\''},     {"’", '\''},     {"“", '"'},
	{"”", '"'},   {"、", ','},     {"。", ';'},     {"&gt;", '>'},   {"&lt;", '<'},
	{"\\_", '_'}, {"&quot;", '"'}, {"&#39;", '\''}, {"&nbsp;", ' '}, {"<br>", ' '},
	{"%2B", '+'}, {"%20", ' '},    {"\\n", '\n'},
};

/* The length of the colour or cursor code that starts the text, in the forms that logs keep. */
static size_t escape_length(const char *text)
{
	static const char *const openings[] = {"\033[",  "^[[",      "\\x1b[",
					       "\\033[", "\\u001b[", "�["};

	for (size_t i = 0; i < COUNT_OF(openings); i++) {
		size_t length;

		if (*text != *openings[i] || !text_starts(text, openings[i]))
			continue;
		length = strlen(openings[i]);
		length += strspn(text + length, "0123456789;?");
		return length + !!isalpha((unsigned char)text[length]);
	}
	return 0;
}

/* Reads one character or its markup. Returns the plain character, or 0 for nothing. */
static uint32_t next_character(struct slice *rest)
{
	uint32_t character = 0;
	size_t length = escape_length(rest->data);

	for (size_t i = 0; !length && i < COUNT_OF(spellings); i++) {
		if (*rest->data == *spellings[i].from &&
		    text_starts(rest->data, spellings[i].from)) {
			length = strlen(spellings[i].from);
			character = (unsigned char)spellings[i].to;
		}
	}
	if (!length)
		length = utf8_read(*rest, &character);
	length += !length;
	*rest = (struct slice){rest->data + length, rest->length - length};
	if (character >= FULL_WIDTH_FIRST && character <= FULL_WIDTH_LAST)
		return character - FULL_WIDTH_FIRST + '!';
	if (character >= BOX_DRAWING_FIRST && character <= BOX_DRAWING_LAST)
		return ' ';
	return character && character < ' ' && character != '\n' ? ' ' : character;
}

/* What may stand before a line's first word: quoting, bullets, prompts and table borders. */
static bool is_margin(uint32_t character)
{
	return character < 0x80 && strchr(" >-*+|$'", (int)character);
}

static void end_line(struct report *report, struct buffer *clean, size_t *start, size_t number)
{
	if (clean->length == *start)
		return;
	clean->length -= clean->data[clean->length - 1] == ' ';
	buffer_puts(clean, "\n");
	VEC_PUSH(report->arena, &report->lines, (struct report_line){*start, number});
	*start = clean->length;
}

static void break_line(struct report *report, struct buffer *clean, size_t *start, size_t number)
{
	const char *tail = memchr(clean->data + clean->length - OVERLAP, ' ', OVERLAP);
	const char *again = tail ? arena_strndup(report->arena, tail + 1,
						 (size_t)(clean->data + clean->length - tail - 1))
				 : "";

	end_line(report, clean, start, number);
	buffer_puts(clean, again);
}

struct report *report_new(struct arena *arena, const struct matrix *matrix, const char *text)
{
	struct report *report = NEW(arena, struct report);
	struct buffer clean = {.arena = arena};
	size_t start = 0, number = 1;

	*report = (struct report){.arena = arena, .matrix = matrix};
	for (struct slice rest = slice_of(text); rest.length;) {
		const bool ends_line = *rest.data == '\n';
		const uint32_t character = next_character(&rest);
		const size_t length = clean.length - start;

		if (character == '\n')
			end_line(report, &clean, &start, number);
		else if (length > (character == ' ' ? LONG_LINE : LONGEST_LINE))
			break_line(report, &clean, &start, number);
		number += ends_line;
		if (!character || character == '\n')
			continue;
		if (clean.length == start ? !is_margin(character)
					  : character != ' ' || clean.data[clean.length - 1] != ' ')
			utf8_write(&clean, character);
	}
	end_line(report, &clean, &start, number);
	VEC_PUSH(arena, &report->lines, (struct report_line){start, number});
	report->text = buffer_text(&clean);
	report->unread = text_lower(arena, report->text);
	return report;
}
