/* Walks a page, and judges each command and statement by the headings and the words before it. */
#include "base/file.h"
#include "formats/text/scan.h"
#include "project/documents/reader.h"

#define DEPENDENCY_WORDS "requirement*|dependenc*|prerequisite*|pre-requisite*|requires|依赖"
#define INSTALL_WORDS                                                                              \
	DEPENDENCY_WORDS "|install*|setup|set up|set-up|setting up|environment|environments|"      \
			 "compil*|安装|环境"
#define STARTING_WORDS "getting started|get started|quick start|quickstart|quick-start|preparation"
#define ASIDE_WORDS                                                                                \
	"news|what's new|update*|changelog|change log|faq*|troubleshoot*|trouble|issue*|problem*|" \
	"error*|contribut*|for developers|citation|citing|acknowledg*|todo|tip|tips|docker|colab|" \
	"uninstall*|legacy|deprecated"
#define USE_WORDS                                                                                  \
	"train*|eval*|test*|demo*|usage|infer*|data|dataset*|run|running|download*|visual*|"       \
	"result*|benchmark*|export*|deploy*|example*|fine-tun*|finetun*|model|models"
#define CONDITION_WORDS                                                                            \
	"if|in case|alternatively|can also|may also|could also|only needed|only required|only for"
#define COMMAND_START                                                                              \
	"?(\\$ )@(pip|pip3|python|python3|conda|mamba|micromamba|uv|mim|git|cd|bash|sh|source|"    \
	"torchrun|accelerate|deepspeed) *"

enum {
	DEEPEST_LIST = 8,
	LONGEST_UNMARKED_COMMAND = 500,
};

enum subject {
	SUBJECT_NONE,
	SUBJECT_INSTALLING,
	SUBJECT_USING,
	SUBJECT_ASIDE,
};

struct section {
	int level, line;
	enum subject subject;
	bool is_optional, is_for_other_platform, lists_dependencies;
};

/* The prose that leads up to what follows. */
struct introduction {
	size_t indent;
	bool is_item, is_optional, is_for_other_platform, lists_dependencies, names_pip;
};

struct page {
	struct document_reader *reader;
	struct terminal terminal;
	struct strings *links;
	struct section sections[MARKUP_MINOR_LEVEL + 1];
	size_t depth;
	/* The paragraph above, and then the items of lists that are still open. */
	struct introduction introductions[DEEPEST_LIST];
	size_t introduction_count;
	bool has_installed; /* a section about installing has been seen */
	int install_parent; /* the line of the heading above the first such section */
};

bool document_names_other_platform(const char *text)
{
	const bool has_cuda = text_mentions(text, "cuda*|nvidia");

	return text_mentions(text, "jetson|jetpack") ||
	       (text_mentions(text, "windows|win10|win64|macos|mac|osx|os x|apple|darwin|msys") &&
		!text_mentions(text, "linux*|ubuntu|unix")) ||
	       (text_mentions(text, "rocm*|amd|hip|xpu|intel gpu|npu|ascend|tpu") && !has_cuda) ||
	       (text_mentions(text, "cpu|cpuonly") && !has_cuda && !text_mentions(text, "gpu*"));
}

static bool says_optional(const char *text)
{
	return text_mentions(text, "optional*|可选") && !text_mentions(text, "but recommended");
}

static enum subject subject_of(const char *heading, enum subject above)
{
	if (above == SUBJECT_ASIDE ||
	    (text_mentions(heading, ASIDE_WORDS) && !text_mentions(heading, "without docker")))
		return SUBJECT_ASIDE;
	if (text_mentions(heading, INSTALL_WORDS))
		return SUBJECT_INSTALLING;
	if (text_mentions(heading, USE_WORDS))
		return SUBJECT_USING;
	return above == SUBJECT_NONE && text_mentions(heading, STARTING_WORDS) ? SUBJECT_INSTALLING
									       : above;
}

/*
 * Whether this section on installing lies under a later heading, such as "Web demo", than the first
 * one did. It is then only for that part of the project.
 */
static bool installs_for_one_part(struct page *page)
{
	const struct section *parent = &page->sections[page->depth];

	if (!page->has_installed)
		page->install_parent = parent->line;
	page->has_installed = true;
	return page->depth && parent->level > 1 && parent->subject != SUBJECT_INSTALLING &&
	       parent->line != page->install_parent;
}

static void take_heading(struct page *page, const struct markup_block *block, bool is_title)
{
	const char *text = markup_plain(page->reader->arena, block->text, NULL);
	struct section section;

	while (page->depth && page->sections[page->depth].level >= block->level)
		page->depth--;
	section = page->sections[page->depth];
	section.level = block->level;
	section.line = block->line;
	page->terminal.clones_project = false;
	page->introduction_count = 0;
	if (block->level < MARKUP_MINOR_LEVEL) {
		page->terminal.folder = PROJECT_PATH;
		page->terminal.exported.count = 0;
	}
	if (is_title && !page->reader->title)
		page->reader->title = text;
	/* A paper's title can have any word in it. */
	if (is_title && !text_mentions(text, "install*|requirements"))
		return;
	section.is_optional |= says_optional(text);
	section.is_for_other_platform |= document_names_other_platform(text);
	section.lists_dependencies = text_mentions(text, DEPENDENCY_WORDS "|environment|packages");
	section.subject = subject_of(text, section.subject);
	if (section.subject == SUBJECT_INSTALLING) {
		markup_plain(page->reader->arena, block->text, page->links);
		if (text_mentions(text, INSTALL_WORDS))
			section.is_optional |= installs_for_one_part(page);
	}
	page->sections[++page->depth] = section;
}

/* Sets the terminal's passage for a block, and returns all that introduces the block. */
static struct introduction enter_block(struct page *page, const struct markup_block *block)
{
	const struct section *section = &page->sections[page->depth];
	struct introduction all = {.lists_dependencies = section->lists_dependencies};
	struct passage *passage = &page->terminal.passage;

	for (size_t i = 0; i < page->introduction_count; i++) {
		const struct introduction *one = &page->introductions[i];

		all.is_optional |= one->is_optional;
		all.is_for_other_platform |= one->is_for_other_platform;
		all.lists_dependencies |= one->lists_dependencies;
		all.names_pip = one->names_pip;
	}
	passage->line = block->line;
	passage->is_optional =
		section->subject != SUBJECT_INSTALLING || section->is_optional || all.is_optional;
	passage->is_for_other_platform =
		section->is_for_other_platform || all.is_for_other_platform;
	all.lists_dependencies &= section->subject != SUBJECT_ASIDE;
	return all;
}

/* After installing a cloned repository, pages go on without saying "cd ..". */
static void read_commands(struct page *page, const char *text, int line)
{
	const struct clone *clone = terminal_clone_at(&page->terminal, page->terminal.folder);

	if (clone && clone->is_installed)
		page->terminal.folder = PROJECT_PATH;
	terminal_read(&page->terminal, text, line, SHELL_PAGE);
}

static enum rank statement_rank(const struct page *page, const char *text)
{
	const enum subject subject = page->sections[page->depth].subject;

	return !page->terminal.passage.is_optional ||
			       (subject == SUBJECT_NONE && text_mentions(text, "tested|require*"))
		       ? RANK_STATEMENT
		       : RANK_PASSING_STATEMENT;
}

static struct slice take_sentence(const char **at)
{
	const char *start = *at;
	bool in_code = false;

	while (**at) {
		const char c = *(*at)++;

		in_code ^= c == '`';
		if (!in_code && is_one_of(c, ".!?") && is_space(**at) &&
		    !(*at - start >= 4 &&
		      (text_starts(*at - 4, "e.g.") || text_starts(*at - 4, "i.e."))))
			break;
	}
	scan_spaces(at);
	return slice_between(start, *at);
}

/* Reads the inline code, and returns the words around it. */
static const char *read_sentence(struct page *page, const char *sentence)
{
	struct arena *arena = page->reader->arena;
	struct passage *passage = &page->terminal.passage;
	struct buffer words = {.arena = arena};
	int line = passage->line;
	bool in_code = false;

	for (struct slice rest = slice_of(sentence), piece; slice_next(&rest, '`', &piece);
	     in_code = !in_code)
		if (!in_code)
			buffer_add(&words, piece.data, piece.length);
	passage->is_optional |= says_optional(buffer_text(&words)) ||
				text_mentions(buffer_text(&words), CONDITION_WORDS);
	passage->is_for_other_platform |= document_names_other_platform(buffer_text(&words));
	document_read_statements(page->reader, *passage, statement_rank(page, sentence), sentence);
	if (text_mentions(buffer_text(&words), "do not|don't|never|instead of|avoid"))
		passage->is_optional = true;
	in_code = false;
	for (struct slice rest = slice_of(sentence), piece; slice_next(&rest, '`', &piece);
	     in_code = !in_code) {
		if (in_code && memchr(piece.data, ' ', piece.length))
			read_commands(page, text_replace(arena, slice_dup(arena, piece), "\n", " "),
				      line);
		line += (int)slice_count(piece, '\n');
	}
	return buffer_text(&words);
}

/* Plain text has commands on lines of their own, with nothing to mark them. */
static void read_unmarked_commands(struct page *page, const struct markup_block *block)
{
	int line = block->line;

	for (struct slice rest = slice_of(block->text), piece; slice_next(&rest, '\n', &piece);
	     line++) {
		const char *text = piece.length < LONGEST_UNMARKED_COMMAND
					   ? slice_dup(page->reader->arena, slice_trim(piece))
					   : "";

		if ((shell_assigned_name(text) || path_matches(COMMAND_START, text)) &&
		    !strchr(text, '`') && !strstr(text, ", ") && !strstr(text, " (") &&
		    !path_matches("*[a-z0-9][.:]", text) &&
		    !path_matches("* @(the|to|and|or|is|for|with|in|from|if|will|can) *", text))
			read_commands(page, text, line);
	}
}

/*
 * A list item ends the introductions of its siblings and of their children. A paragraph at the
 * margin ends them all.
 */
static void close_introductions(struct page *page, const struct markup_block *block)
{
	for (; page->introduction_count; page->introduction_count--) {
		const struct introduction *last =
			&page->introductions[page->introduction_count - 1];

		if (last->indent < block->indent ||
		    (last->indent == block->indent && block->is_item && !last->is_item))
			break;
	}
}

static void take_prose(struct page *page, const struct markup_block *block)
{
	struct arena *arena = page->reader->arena;
	struct passage *passage = &page->terminal.passage, start;
	struct strings links = {0};
	const char *text = markup_plain(arena, block->text, &links), *last = "";
	bool is_optional = false, is_for_other_platform = false;

	close_introductions(page, block);
	page->terminal.clones_project =
		text_mentions(text, "clone this repo*|clone our|clone the repo*");
	if (enter_block(page, block).lists_dependencies && block->is_item)
		document_read_item(page->reader, *passage, text);
	VEC_EACH(link, &links)
		if (!passage->is_optional ||
		    text_mentions(path_name(*link), "install*|" USAGE_PAGE_WORDS))
			VEC_PUSH(arena, page->links, *link);
	start = *passage;
	for (const char *at = text; *at;) {
		const struct slice sentence = take_sentence(&at);

		*passage = start;
		passage->is_optional |= is_optional;
		last = read_sentence(page, slice_dup(arena, sentence));
		is_optional |= sentence.data == text && says_optional(last);
		is_for_other_platform = document_names_other_platform(last);
		start.line += (int)slice_count(sentence, '\n');
	}
	read_unmarked_commands(page, block);
	if (page->introduction_count == DEEPEST_LIST)
		page->introduction_count--;
	page->introductions[page->introduction_count++] = (struct introduction){
		.indent = block->indent,
		.is_item = block->is_item,
		.is_optional =
			is_optional || says_optional(last) || text_mentions(last, CONDITION_WORDS),
		.is_for_other_platform = is_for_other_platform,
		.lists_dependencies = text_mentions(last, DEPENDENCY_WORDS "|packages|libraries"),
		.names_pip = text_mentions(text, "pip|pip3")};
}

static void take_code(struct page *page, const struct markup_block *block)
{
	const struct introduction introduction = enter_block(page, block);
	struct passage passage = page->terminal.passage;

	if (path_matches("@(bib*|*tex|json|y?(a)ml|toml|c|cpp|diff|bat|cmd|powershell|docker*)",
			 block->language))
		return;
	if (!introduction.lists_dependencies ||
	    !document_read_list(page->reader, passage, block->text, introduction.names_pip))
		read_commands(page, block->text, block->line);
	if (passage.is_optional)
		return;
	for (struct slice rest = slice_of(block->text), piece; slice_next(&rest, '\n', &piece);
	     passage.line++) {
		const char *line = slice_dup(page->reader->arena, slice_trim(piece));

		if (*line == '#' && !document_names_other_platform(line))
			document_read_statements(page->reader, passage,
						 text_mentions(line, "for|if")
							 ? RANK_PASSING_STATEMENT
							 : RANK_STATEMENT,
						 line);
		else if (*line != '#' && !text_mentions(line, "install|create|export|source"))
			document_read_statements(page->reader, passage, RANK_STATEMENT, line);
	}
}

static bool has_install_heading(const struct markup_blocks *blocks)
{
	VEC_EACH(block, blocks)
		if (block->kind == MARKUP_HEADING &&
		    text_mentions(block->text, INSTALL_WORDS "|" STARTING_WORDS))
			return true;
	return false;
}

void document_read_page(struct document_reader *reader, const char *path, enum rank rank,
			struct strings *links)
{
	const char *text = document_load(reader, path);
	const struct markup_blocks blocks = markup_parse(reader->arena, text ? text : "");
	struct page page = {
		.reader = reader, .terminal = terminal_open(reader, path, rank), .links = links};
	bool has_title = false;

	page.terminal.lists_runs = true;
	page.sections[0].is_optional = text_mentions(path_name(path), USAGE_PAGE_WORDS);
	if (text_mentions(path, "install*|setup") ||
	    (rank == RANK_README && !reader->has_install_page && !has_install_heading(&blocks)))
		page.sections[0].subject = SUBJECT_INSTALLING;
	VEC_EACH(block, &blocks) {
		if (block->kind == MARKUP_HEADING) {
			take_heading(&page, block,
				     !has_title && rank == RANK_README &&
					     (block->level == 1 || block == blocks.items));
			has_title = true;
		} else if (block->kind == MARKUP_PROSE) {
			take_prose(&page, block);
		} else {
			take_code(&page, block);
		}
	}
}
