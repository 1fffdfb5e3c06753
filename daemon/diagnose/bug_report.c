/* Takes off what terminals, Markdown, notebooks and Chinese keyboards add to a report. */
#include <ctype.h>

#include "diagnose/bug_report.h"
#include "formats/text/encoding.h"

/* What may stand before a line's first word: quoting, bullets, prompts and table borders. */
#define MARGIN " >-*+|$'"

enum {
	/* Matching takes more than linear time, so long lines are broken. */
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

static uint32_t plain_character(uint32_t character)
{
	if (character >= FULL_WIDTH_FIRST && character <= FULL_WIDTH_LAST)
		return character - FULL_WIDTH_FIRST + '!';
	return character >= BOX_DRAWING_FIRST && character <= BOX_DRAWING_LAST ? ' ' : character;
}

/* Reads one byte, or one piece of markup. Returns what it stands for, or 0 for nothing. */
static unsigned char next_byte(const char **at)
{
	const size_t escape = escape_length(*at);
	const unsigned char byte = (unsigned char)**at;

	for (size_t i = 0; !escape && i < COUNT_OF(spellings); i++) {
		if (**at == *spellings[i].from && text_starts(*at, spellings[i].from)) {
			*at += strlen(spellings[i].from);
			return (unsigned char)spellings[i].to;
		}
	}
	*at += escape ? escape : 1;
	if (escape)
		return 0;
	return byte < ' ' && byte != '\n' ? ' ' : byte;
}

static void end_line(struct bug_report *report, struct buffer *clean, size_t *start, size_t number)
{
	if (clean->length == *start)
		return;
	clean->length -= clean->data[clean->length - 1] == ' ';
	buffer_puts(clean, "\n");
	VEC_PUSH(report->arena, &report->lines, (struct text_line){*start, number});
	*start = clean->length;
}

static void break_line(struct bug_report *report, struct buffer *clean, size_t *start,
		       size_t number)
{
	const char *tail = memchr(clean->data + clean->length - OVERLAP, ' ', OVERLAP);
	const char *again = tail ? arena_strndup(report->arena, tail + 1,
						 (size_t)(clean->data + clean->length - tail - 1))
				 : "";

	end_line(report, clean, start, number);
	buffer_puts(clean, again);
}

struct bug_report *bug_report_new(struct arena *arena, const struct matrix *matrix,
				  const char *text)
{
	struct bug_report *report = NEW(arena, struct bug_report);
	struct buffer clean = {.arena = arena};
	size_t start = 0, number = 1;

	*report = (struct bug_report){.arena = arena, .matrix = matrix};
	for (const char *at = utf8_map(arena, text, plain_character); *at;) {
		const bool ends_line = *at == '\n';
		const unsigned char byte = next_byte(&at);
		const bool is_within_character = (byte & 0xc0) == 0x80;
		const size_t length = clean.length - start;

		if (byte == '\n')
			end_line(report, &clean, &start, number);
		else if (length > (byte == ' ' ? LONG_LINE : LONGEST_LINE) && !is_within_character)
			break_line(report, &clean, &start, number);
		number += ends_line;
		if (!byte || byte == '\n')
			continue;
		if (clean.length == start ? !strchr(MARGIN, byte)
					  : byte != ' ' || clean.data[clean.length - 1] != ' ')
			buffer_add(&clean, &byte, 1);
	}
	end_line(report, &clean, &start, number);
	VEC_PUSH(arena, &report->lines, (struct text_line){start, number});
	report->text = buffer_text(&clean);
	report->unread = text_lower(arena, report->text);
	return report;
}
