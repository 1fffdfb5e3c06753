/*
 * A page in Markdown, reStructuredText or plain text, as headings, prose and code. One reading
 * serves for all three, since READMEs mix them. Any text is accepted. Results live in the arena.
 */
#pragma once

#include "base/text.h"

enum markup_kind {
	MARKUP_HEADING,
	MARKUP_PROSE, /* a paragraph, an item of a list or a row of a table */
	MARKUP_CODE,
};

enum {
	/* Of a line that is all bold, and of a <summary>. An empty heading ends the latter. */
	MARKUP_MINOR_LEVEL = 7
};

struct markup_block {
	enum markup_kind kind;
	const char *text; /* with its line ends, but without a bullet or a heading's marks */
	int line;
	int level;     /* of a heading, from 1 */
	size_t indent; /* in columns */
	bool is_item;
	const char *language; /* of code, in lower case; "" if it names none */
};

struct markup_blocks VEC(struct markup_block);

struct markup_blocks markup_parse(struct arena *arena, const char *text);

/* markup_inline.c */

/*
 * Prose as it reads, with the same line ends: no tags, emphasis or addresses. Inline code stays
 * between single backquotes, and a badge gives its words. The targets of links are added to
 * *links, which may be NULL.
 */
NEVER_NULL const char *markup_plain(struct arena *arena, const char *text, struct strings *links);
/*
 * Whether the text has one of the phrases, which are parted by '|', as whole words and in any
 * case. One that ends in '*' may go on: "install*|set up". False for NULL.
 */
bool text_mentions(const char *text, const char *phrases);
