#include "page.h"

#include <ctype.h>

#include "defaults.h"
#include "output.h"

enum {
	INDENT = 2,
	WIDEST_TERM = 28, /* a wider one gets a line to itself */
	WIDEST_PAGE = 100,
};

void page_add(struct page *page, enum block_kind kind, const char *lines)
{
	const struct strings texts = strings_split(page->arena, lines ? lines : "", "\n");

	VEC_EACH(text, &texts)
		VEC_PUSH(page->arena, &page->blocks, (struct block){kind, *text, NULL});
}

void page_add_entry(struct page *page, const char *term, const char *text)
{
	VEC_PUSH(page->arena, &page->blocks, (struct block){BLOCK_ENTRY, text, term});
}

/* The cursor stands at the margin already. */
static void print_wrapped(const char *text, size_t margin, size_t width)
{
	size_t column = margin;

	for (struct slice rest = slice_of(text), word; slice_next(&rest, ' ', &word);) {
		if (column > margin && column + 1 + word.length > width) {
			printf("\n%*s", (int)margin, "");
			column = margin;
		}
		column += (size_t)printf("%s%.*s", column > margin ? " " : "", (int)word.length,
					 word.data);
	}
	putchar('\n');
}

static size_t widest_term(const struct block *block, const struct block *end)
{
	size_t widest = 0;

	for (; block < end && block->kind != BLOCK_HEADING; block++)
		if (block->term && strlen(block->term) > widest &&
		    strlen(block->term) <= WIDEST_TERM)
			widest = strlen(block->term);
	return widest;
}

static void print_entry(const struct block *entry, size_t margin, size_t width)
{
	size_t column = (size_t)printf("%*s%s", INDENT, "", entry->term);

	if (column + INDENT > margin) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", (int)(margin - column), "");
	print_wrapped(entry->text, margin, width);
}

void page_print(const struct page *page)
{
	const size_t columns = terminal_width(stdout);
	const size_t width = columns < WIDEST_PAGE ? columns : WIDEST_PAGE;
	const struct block *end = page->blocks.items + page->blocks.count;
	size_t margin = 0;

	print_wrapped(arena_printf(page->arena, "%s.", page->summary), 0, width);
	VEC_EACH(block, &page->blocks) {
		switch (block->kind) {
		case BLOCK_HEADING:
			printf("\n%s:\n", styled(page->arena, stdout, STYLE_BOLD, block->text));
			margin = INDENT + widest_term(block + 1, end) + INDENT;
			break;
		case BLOCK_PARAGRAPH:
			printf("%s%*s", block[-1].kind == BLOCK_HEADING ? "" : "\n", INDENT, "");
			print_wrapped(block->text, INDENT, width);
			break;
		case BLOCK_COMMAND:
			printf("%*s%s\n", INDENT, "", block->text);
			break;
		case BLOCK_ENTRY:
			print_entry(block, margin, width);
			break;
		}
	}
}

/* Roff would set these as typography, and what is pasted from the page would not run. */
static const char *escaped(struct arena *arena, const char *text)
{
	static const char *const escapes[][2] = {{"\\", "\\e"},  {"-", "\\-"},   {"'", "\\(aq"},
						 {"`", "\\(ga"}, {"~", "\\(ti"}, {"^", "\\(ha"},
						 {"\"", "\\(dq"}};

	for (size_t i = 0; i < COUNT_OF(escapes); i++)
		text = text_replace(arena, text, escapes[i][0], escapes[i][1]);
	return *text == '.' ? arena_printf(arena, "\\&%s", text) : text;
}

static const char *in_capitals(struct arena *arena, const char *text)
{
	char *copy = slice_dup(arena, slice_of(text));

	for (char *c = copy; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return escaped(arena, copy);
}

const char *page_roff(const struct page *page)
{
	struct arena *arena = page->arena;
	struct buffer roff = {.arena = arena};

	buffer_printf(&roff, ".TH %s 1 \"\" \"envd %s\" \"User Commands\"\n.nh\n.ad l\n",
		      in_capitals(arena, page->name), ENVD_VERSION);
	buffer_printf(&roff, ".SH NAME\n%s \\- %s\n", escaped(arena, page->name),
		      escaped(arena, page->summary));
	VEC_EACH(block, &page->blocks) {
		const char *text = escaped(arena, block->text);

		switch (block->kind) {
		case BLOCK_HEADING:
			buffer_printf(&roff, ".SH %s\n", in_capitals(arena, block->text));
			break;
		case BLOCK_PARAGRAPH:
			buffer_printf(&roff, "%s%s\n",
				      block[-1].kind == BLOCK_HEADING ? "" : ".PP\n", text);
			break;
		case BLOCK_COMMAND:
			buffer_printf(&roff, ".nf\n\\fB%s\\fR\n.fi\n", text);
			break;
		case BLOCK_ENTRY:
			buffer_printf(&roff, ".TP\n\\fB%s\\fR\n%s\n",
				      escaped(arena, block->term + strspn(block->term, " ")), text);
			break;
		}
	}
	return buffer_text(&roff);
}
