#include "formats/text/markup.h"

#include "formats/text/scan.h"

enum {
	TAB_COLUMNS = 4,
	CODE_INDENT = 4,
	LONGEST_HEADING = 200,
	LONGEST_BOLD_HEADING = 50, /* a longer line in bold is a sentence */
};

struct parser {
	struct arena *arena;
	struct strings lines;
	size_t next;
	struct markup_blocks blocks;
	size_t margin;       /* where the text of the last prose starts */
	bool expects_code;   /* reStructuredText has announced a literal block */
	char underlines[16]; /* in the order of their levels */
};

static const char *content(const char *line)
{
	return line + strspn(line, " \t");
}

static size_t indent_of(const char *line)
{
	size_t columns = 0;

	for (; is_one_of(*line, " \t"); line++)
		columns += *line == ' ' ? 1 : TAB_COLUMNS;
	return columns;
}

static const char *line_at(const struct parser *parser, size_t index)
{
	return index < parser->lines.count ? parser->lines.items[index] : "";
}

/* The length of "- " or "12. ", or 0. */
static size_t bullet_length(const char *text)
{
	const size_t digits = strspn(text, DIGITS);

	return is_one_of(text[digits], digits ? ".)" : "-*+") && is_one_of(text[digits + 1], " \t")
		       ? (size_t)(content(text + digits + 1) - text)
		       : 0;
}

static size_t run_length(const char *text)
{
	const char first[] = {*text, '\0'};

	return strspn(text, first);
}

static bool is_rule(const char *text)
{
	return is_one_of(*text, "=-~^*+#\"") && run_length(text) >= 3 &&
	       !*content(text + run_length(text));
}

static bool is_fence(const char *text)
{
	return is_one_of(*text, "`~") && run_length(text) >= 3 &&
	       !strchr(text + run_length(text), *text);
}

/* Three or four tildes under a longer line open a fence. */
static bool is_underlined(const struct parser *parser, size_t index)
{
	const char *title = line_at(parser, index), *rule = line_at(parser, index + 1);

	return is_rule(rule) && !bullet_length(title) && !indent_of(title) &&
	       (*rule != '~' || run_length(rule) >= strlen(title));
}

static struct markup_block *add_block(struct parser *parser, enum markup_kind kind)
{
	VEC_PUSH(parser->arena, &parser->blocks,
		 (struct markup_block){.kind = kind,
				       .line = (int)parser->next + 1,
				       .indent = indent_of(line_at(parser, parser->next)),
				       .language = ""});
	return &parser->blocks.items[parser->blocks.count - 1];
}

static bool add_heading(struct parser *parser, int level, const char *text, size_t lines)
{
	struct markup_block *block = add_block(parser, MARKUP_HEADING);

	block->level = level;
	block->text = arena_strndup(parser->arena, text, strnlen(text, LONGEST_HEADING));
	parser->next += lines;
	parser->margin = level == MARKUP_MINOR_LEVEL ? block->indent : 0;
	parser->expects_code = false;
	return true;
}

static int underline_level(struct parser *parser, char mark)
{
	if (!strchr(parser->underlines, mark))
		parser->underlines[strlen(parser->underlines)] = mark;
	return (int)(strchr(parser->underlines, mark) - parser->underlines) % 6 + 1;
}

static bool take_heading(struct parser *parser, const char *text)
{
	const size_t hashes = strspn(text, "#");
	const char *bold_end = text_starts(text, "**") ? strstr(text + 2, "**") : NULL;

	if (hashes && hashes < MARKUP_MINOR_LEVEL)
		return add_heading(parser, (int)hashes, content(text + hashes), 1);
	if (text_starts(text, "<h") && is_one_of(text[2], "123456"))
		return add_heading(parser, text[2] - '0', text, 1);
	if (text_starts(text, "</details>"))
		return add_heading(parser, MARKUP_MINOR_LEVEL, "", 1);
	if ((*text == '<' && strstr(text, "<summary")) ||
	    (bold_end && bold_end - text <= LONGEST_BOLD_HEADING &&
	     !bold_end[strspn(bold_end, "*: ")] && !strchr(text, '`')))
		return add_heading(parser, MARKUP_MINOR_LEVEL, text, 1);
	return is_underlined(parser, parser->next) &&
	       add_heading(parser, underline_level(parser, *line_at(parser, parser->next + 1)),
			   text, 2);
}

/* Takes lines up to the one that has `end`, or for NULL while they are indented so far. */
static void take_code(struct parser *parser, const char *language, const char *end, size_t indent)
{
	struct markup_block *block = add_block(parser, MARKUP_CODE);
	struct buffer text = {.arena = parser->arena};

	for (; parser->next < parser->lines.count; parser->next++) {
		const char *line = line_at(parser, parser->next);
		const char *last = end ? strstr(line, end) : NULL;

		if (!end && *content(line) && indent_of(line) < indent)
			break;
		if (last && !last[strspn(last, "`~ \t")])
			end = "";
		if (last && (!*end || *end == '<')) {
			buffer_add(&text, line, (size_t)(last - line));
			parser->next++;
			break;
		}
		buffer_printf(&text, "%s\n", line);
	}
	block->text = buffer_text(&text);
	block->language = language;
	parser->expects_code = false;
}

static const char *language_named(struct parser *parser, const char *at)
{
	scan_while(&at, "`~{.: \t");
	return text_lower(parser->arena, slice_dup(parser->arena, scan_while(&at, LETTERS)));
}

static bool starts_block(const struct parser *parser, size_t index)
{
	const char *text = content(line_at(parser, index));

	return !*text || is_one_of(*text, "#|") || bullet_length(text) || is_fence(text) ||
	       is_rule(text) || (*text == '<' && !text_starts(text, "<code")) ||
	       is_underlined(parser, index);
}

static void take_prose(struct parser *parser, const char *first)
{
	struct markup_block *block = add_block(parser, MARKUP_PROSE);
	struct buffer text = {.arena = parser->arena};
	const size_t bullet = bullet_length(first);

	buffer_puts(&text, first + bullet);
	/* Plain text puts a command right under the line that introduces it. */
	while (!starts_block(parser, ++parser->next) &&
	       !(text_ends(line_at(parser, parser->next - 1), ":") &&
		 indent_of(line_at(parser, parser->next)) >= block->indent + bullet + CODE_INDENT))
		buffer_printf(&text, "\n%s", content(line_at(parser, parser->next)));
	block->text = buffer_text(&text);
	block->is_item = bullet > 0;
	parser->margin = block->indent + bullet;
	parser->expects_code = text_ends(block->text, "::");
}

static void take_block(struct parser *parser)
{
	const char *line = line_at(parser, parser->next), *text = content(line);
	const size_t indent = indent_of(line);

	if (is_fence(text + bullet_length(text)) && !(*text == '~' && run_length(text) > 4)) {
		text += bullet_length(text);
		parser->next++;
		take_code(parser, language_named(parser, text), *text == '`' ? "```" : "~~~", 0);
	} else if (!*text || is_rule(text) || text_starts(text, "[comment]:") ||
		   text_starts(text, "[//]:")) {
		parser->next++;
	} else if (text_starts(text, "<!--")) {
		while (parser->next < parser->lines.count &&
		       !strstr(line_at(parser, parser->next++), "-->"))
			continue;
	} else if (text_starts(text, "<pre")) {
		while (*text == '<' && strchr(text, '>') && !text_starts(text, "</"))
			text = strchr(text, '>') + 1;
		parser->lines.items[parser->next] = text;
		take_code(parser, "", "</", 0);
	} else if (text_starts(text, ".. code") && strstr(text, "::")) {
		parser->next++;
		take_code(parser, language_named(parser, strstr(text, "::")), NULL, indent + 1);
	} else if (parser->expects_code && indent > parser->margin) {
		take_code(parser, "", NULL, indent);
	} else if (indent >= parser->margin + CODE_INDENT && !bullet_length(text) &&
		   !is_one_of(*text, "<`[")) {
		take_code(parser, "", NULL, parser->margin + CODE_INDENT);
	} else if (!take_heading(parser, text)) {
		take_prose(parser, text);
	}
}

struct markup_blocks markup_parse(struct arena *arena, const char *text)
{
	struct parser parser = {.arena = arena, .underlines = "=-"};

	for (struct slice rest = slice_of(text), piece; slice_next(&rest, '\n', &piece);) {
		const char *line = slice_dup(arena, piece);

		/* A quotation reads as the text that it holds. */
		while (*content(line) == '>' && (!content(line)[1] || content(line)[1] == ' '))
			line = content(line) + (content(line)[1] ? 2 : 1);
		VEC_PUSH(arena, &parser.lines, line);
	}
	while (parser.next < parser.lines.count)
		take_block(&parser);
	return parser.blocks;
}
