/*
 * --help and the manual. A page is a list of blocks, made from the tables of commands and options,
 * and then either wrapped for the terminal or written as roff.
 */

#include <ctype.h>

#include "defaults.h"
#include "options.h"

enum {
	INDENT = 2,
	WIDEST_TERM = 28, /* a wider one gets a line to itself */
	WIDEST_PAGE = 100,
};

enum block_kind {
	BLOCK_HEADING,
	BLOCK_PARAGRAPH,
	BLOCK_COMMAND, /* never wrapped, so that it can be pasted */
	BLOCK_ENTRY,   /* a term and its meaning */
};

struct block {
	enum block_kind kind;
	const char *text, *term;
};

struct page {
	struct arena *arena;
	const char *name; /* "envd-install" */
	const char *summary;
	struct VEC(struct block) blocks;
};

static const char summary[] = "Resolve and install Python environments that fit your GPU";

/* What only envd(1) has. A row with no text is a heading. */
// clang-format off
static const char *const reference[][2] = {
	{"Exit status", NULL},
	{"0", "done, with or without warnings"},
	{"1", "no consistent set, a check found a problem, or a project lacks something"},
	{"2", "bad usage or input"},
	{"3", "a source failed, a hash differed, or no set was found while a source was skipped"},
	{"4", "a build failed"},
	{"5", "a local fault, such as a full disk"},
	{"130", "cancelled"},
	{"Environment", NULL},
	{"ENVD_HOME, ENVD_INDEX_URL, ...", "each setting that 'envd config' lists, in capitals and with underscores"},
	{"NO_COLOR", "when set and not empty, nothing is coloured"},
	{"SLURM_JOB_ID, PBS_JOBID", "when set, the work is done as with --no-daemon"},
	{"Files", NULL},
	{".venv", "the environment, unless --prefix names another"},
	{"envd.lock", "the lock, unless --lock names another"},
	{"~/.config/envd/config.toml, /etc/envd/config.toml", "your settings, and the machine's"},
	{"~/.local/share/envd", "the store and the caches, unless --home names another folder"},
};
// clang-format on

/* Adds a block for each line of the text, which may be NULL. */
static void page_add(struct page *page, enum block_kind kind, const char *lines)
{
	const struct strings texts = strings_split(page->arena, lines ? lines : "", "\n");

	VEC_EACH(text, &texts)
		VEC_PUSH(page->arena, &page->blocks, (struct block){kind, *text, NULL});
}

static void page_add_entry(struct page *page, const char *term, const char *text)
{
	VEC_PUSH(page->arena, &page->blocks, (struct block){BLOCK_ENTRY, text, term});
}

static const char *with_operands(struct arena *arena, const char *words, const char *operands)
{
	return operands && *operands ? arena_printf(arena, "%s %s", words, operands) : words;
}

static const char *option_term(struct arena *arena, const struct option *option)
{
	const char *letter = option->letter ? arena_printf(arena, "-%c, ", option->letter) : "    ";

	return with_operands(arena, arena_printf(arena, "%s--%s", letter, option->name),
			     option->value);
}

static void add_options(struct page *page, const struct command *command)
{
	static const struct {
		const char *heading;
		unsigned groups;
	} sections[] = {
		{"Options", ~(unsigned)(OPTIONS_HOST | OPTIONS_SOURCES | OPTIONS_GENERAL)},
		{"In place of this machine", OPTIONS_HOST},
		{"Sources", OPTIONS_SOURCES},
		{"General options", OPTIONS_GENERAL},
	};
	unsigned listed = 0;

	for (size_t i = 0; i < COUNT_OF(sections); listed |= sections[i++].groups) {
		const char *heading = sections[i].heading;

		for (const struct option *option = options; option->name; option++) {
			if (!(option->group & sections[i].groups) || (option->group & listed) ||
			    !option_is_shown_for(option, command))
				continue;
			page_add(page, BLOCK_HEADING, heading);
			page_add_entry(page, option_term(page->arena, option), option->help);
			heading = NULL;
		}
	}
}

/*
 * The page's file has paragraphs with a blank line after each, then "Examples:" and a command on
 * each line. Adds the paragraphs, and returns the commands.
 */
static const char *add_description(struct page *page)
{
	struct arena *arena = page->arena;
	const char *path = arena_printf(arena, "help/%s.txt", page->name);
	const char *text = embedded_find(embedded_texts, path).data;

	if (!text)
		return NULL;
	page_add(page, BLOCK_HEADING, "Description");
	for (const char *end; (end = strstr(text, "\n\n")); text = end + 2)
		page_add(page, BLOCK_PARAGRAPH,
			 text_replace(arena, arena_strndup(arena, text, (size_t)(end - text)), "\n",
				      " "));
	return strchrnul(text, '\n');
}

static struct page *help_page(struct arena *arena, const struct command *command)
{
	const struct verb *verbs = command ? command->verbs : NULL;
	struct page *page = NEW(arena, struct page);
	const char *usage = "envd COMMAND [OPTIONS]", *examples;

	*page = (struct page){
		.arena = arena,
		.name = command ? arena_printf(arena, "envd-%s", command->name) : "envd",
		.summary = command ? command->summary : summary,
	};
	if (command)
		usage = with_operands(arena,
				      arena_printf(arena, "envd %s [OPTIONS]", command->name),
				      command->operands);
	page_add(page, BLOCK_HEADING, "Synopsis");
	page_add(page, BLOCK_COMMAND, usage);
	examples = add_description(page);
	page_add(page, BLOCK_HEADING, !command ? "Commands" : verbs ? "Verbs" : NULL);
	for (const struct command *const *each = commands; !command && *each; each++)
		page_add_entry(page, (*each)->name, (*each)->summary);
	for (const struct verb *verb = verbs; verb && verb->name; verb++)
		page_add_entry(page, with_operands(arena, verb->name, verb->operands), verb->help);
	page_add(page, BLOCK_HEADING, "Examples");
	page_add(page, BLOCK_COMMAND, examples);
	add_options(page, command);
	return page;
}

static struct page *manual_page(struct arena *arena, const struct command *command)
{
	struct page *page = help_page(arena, command);
	struct strings others = {0};

	for (size_t i = 0; !command && i < COUNT_OF(reference); i++) {
		if (reference[i][1])
			page_add_entry(page, reference[i][0], reference[i][1]);
		else
			page_add(page, BLOCK_HEADING, reference[i][0]);
	}
	for (const struct command *const *each = commands; *each; each++)
		VEC_PUSH(arena, &others, arena_printf(arena, "envd-%s(1)", (*each)->name));
	page_add(page, BLOCK_HEADING, "See also");
	page_add(page, BLOCK_PARAGRAPH, command ? "envd(1)" : strings_join(arena, &others, ", "));
	return page;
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

void help_print(struct arena *arena, const struct command *command)
{
	const struct page *page = help_page(arena, command);
	const size_t columns = terminal_width(stdout);
	const size_t width = columns < WIDEST_PAGE ? columns : WIDEST_PAGE;
	const struct block *end = page->blocks.items + page->blocks.count;
	size_t margin = 0;

	print_wrapped(arena_printf(arena, "%s.", page->summary), 0, width);
	VEC_EACH(block, &page->blocks) {
		switch (block->kind) {
		case BLOCK_HEADING:
			printf("\n%s:\n", styled(arena, stdout, STYLE_BOLD, block->text));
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

const char *manual_roff(struct arena *arena, const struct command *command)
{
	const struct page *page = manual_page(arena, command);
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
