/* Python's blocks and compound statements, and going on after a statement that is malformed. */
#include "formats/python/syntax_parser.h"

/* Parses into the block every line that is indented by at least `indent`. */
static void add_lines(struct python_parser *p, struct python_node *block, uint32_t indent);

/* Skips to the end of the logical line on which a statement failed. */
static void recover(struct python_parser *p)
{
	p->module.unparsed++;
	p->at.kind = p->failed_kind;
	while (p->at.kind != TOKEN_NEWLINE && p->at.kind != TOKEN_END)
		python_advance(p);
}

/* From the end of a line, what is indented under it. */
static struct python_node *indented_block(struct python_parser *p)
{
	const uint32_t indent = p->at.indent;
	struct python_node *block;

	python_advance(p);
	block = python_node(p, PY_BLOCK, "");
	if (p->nesting < PYTHON_MOST_NESTING) {
		p->nesting++;
		add_lines(p, block, indent + 1);
		p->nesting--;
	}
	return block;
}

static void add_simple_line(struct python_parser *p, struct python_node *block)
{
	do {
		const struct python_module before = p->module;
		const uint32_t line = p->at.line;
		struct python_node *node = python_simple_statement(p);

		if (p->at.kind != TOKEN_NEWLINE && !python_at(p, ";")) {
			/* What is not Python says nothing about Python's version. */
			python_fail(p);
			recover(p);
			p->module = before;
			p->module.unparsed++;
			node = python_wrap(p, PY_UNPARSED, "", indented_block(p));
			node->line = line;
			if (!node->first->first)
				node->first = node->last = NULL;
			python_add(p, block, node);
			return;
		}
		python_add(p, block, node);
	} while (python_take(p, ";") && p->at.kind != TOKEN_NEWLINE);
	python_advance(p);
}

/* From a header's colon. The block under a malformed header is still read. */
static struct python_node *suite(struct python_parser *p)
{
	struct python_node *block;

	python_expect(p, ":");
	if (p->at.kind == TOKEN_FAILED)
		recover(p);
	if (p->at.kind == TOKEN_NEWLINE || p->at.kind == TOKEN_END)
		return indented_block(p);
	block = python_node(p, PY_BLOCK, "");
	add_simple_line(p, block);
	return block;
}

/* The expression that ends a header. Half of one would mislead, so that is PY_UNPARSED. */
static struct python_node *header_value(struct python_parser *p)
{
	struct python_node *value = python_expressions(p);

	return python_at(p, ":") ? value : python_node(p, PY_UNPARSED, "");
}

static bool take_clause(struct python_parser *p, const char *keyword, uint32_t indent)
{
	return p->at.indent == indent && python_take(p, keyword);
}

static struct python_node *optional_suite(struct python_parser *p, const char *keyword,
					  uint32_t indent)
{
	return take_clause(p, keyword, indent) ? suite(p) : python_node(p, PY_BLOCK, "");
}

static void add_branch(struct python_parser *p, struct python_node *node, struct python_node *test)
{
	struct python_node *branch = python_wrap(p, PY_BRANCH, "", test);

	python_add(p, node, python_add(p, branch, suite(p)));
}

static void read_if(struct python_parser *p, struct python_node *node, uint32_t indent)
{
	do
		add_branch(p, node, header_value(p));
	while (take_clause(p, "elif", indent));
	if (take_clause(p, "else", indent))
		add_branch(p, node, python_absent(p));
}

static void read_loop(struct python_parser *p, struct python_node *node, uint32_t indent)
{
	if (node->kind == PY_FOR) {
		python_add(p, node, python_targets(p));
		python_expect(p, "in");
	}
	python_add(p, node, header_value(p));
	python_add(p, node, suite(p));
	python_add(p, node, optional_suite(p, "else", indent));
}

/* Python 2's "except A, e" and 3.14's "except A, B" differ only by the custom of capitals. */
static bool is_handler_target(const struct python_node *node)
{
	return node->kind == PY_NAME && !(*node->text >= 'A' && *node->text <= 'Z');
}

static struct python_node *handler(struct python_parser *p)
{
	struct python_node *node = python_node(p, PY_HANDLER, ""), *caught, *target = NULL;

	if (python_take(p, "*"))
		python_note_minor(p, 11);
	caught = python_at(p, ":") ? python_absent(p) : python_expression(p);
	if (python_take(p, ",")) {
		struct python_node *second = python_expression(p);

		if (python_at(p, ":") && (is_handler_target(second) || second->kind == PY_TUPLE)) {
			python_note_version_2(p);
			target = second;
		} else {
			python_note_minor(p, 14);
			caught = python_add(p, python_wrap(p, PY_TUPLE, "", caught), second);
			while (python_take(p, ",") && !python_at(p, ":"))
				python_add(p, caught, python_expression(p));
		}
	} else if (python_take(p, "as")) {
		target = python_target(p);
	}
	python_add(p, node, caught);
	python_add(p, node, target ? target : python_absent(p));
	return python_add(p, node, suite(p));
}

static void read_try(struct python_parser *p, struct python_node *node, uint32_t indent)
{
	struct python_node *handlers;

	python_add(p, node, suite(p));
	handlers = python_node(p, PY_LIST, "");
	while (take_clause(p, "except", indent))
		python_add(p, handlers, handler(p));
	python_add(p, node, handlers);
	python_add(p, node, optional_suite(p, "else", indent));
	python_add(p, node, optional_suite(p, "finally", indent));
}

static struct python_node *with_items(struct python_parser *p)
{
	struct python_node *items = python_node(p, PY_LIST, "");

	do {
		struct python_node *item = python_wrap(p, PY_PAIR, "", python_expression(p));

		python_add(p, item, python_take(p, "as") ? python_target(p) : python_absent(p));
		python_add(p, items, item);
	} while (python_take(p, ",") && !python_at(p, ")"));
	return items;
}

static void read_with(struct python_parser *p, struct python_node *node)
{
	const struct python_cursor start = p->at;
	struct python_node *items = with_items(p);

	if (p->at.kind == TOKEN_FAILED && slice_is(start.token, "(")) {
		p->at = start;
		python_advance(p);
		items = with_items(p);
		python_expect(p, ")");
		if (python_at(p, ":"))
			python_note_minor(p, 9);
	}
	python_add(p, node, items);
	python_add(p, node, suite(p));
}

static bool in_line(const struct python_parser *p)
{
	return p->at.kind != TOKEN_NEWLINE && p->at.kind != TOKEN_END && p->at.kind != TOKEN_FAILED;
}

void python_skip_type_parameters(struct python_parser *p)
{
	if (!python_at(p, "["))
		return;
	python_note_minor(p, 12);
	while (in_line(p) && p->at.brackets)
		python_advance(p);
	python_expect(p, "]");
}

static void read_definition(struct python_parser *p, struct python_node *node)
{
	node->text = python_name(p);
	python_skip_type_parameters(p);
	if (node->kind == PY_CLASS) {
		struct python_node *arguments = python_node(p, PY_LIST, "");

		if (python_take(p, "("))
			python_arguments(p, arguments);
		python_add(p, node, arguments);
	} else {
		python_expect(p, "(");
		python_add(p, node, python_parameters(p, true));
		python_expect(p, ")");
		python_add(p, node, python_take(p, "->") ? python_expression(p) : python_absent(p));
	}
	python_add(p, node, suite(p));
}

/* Returns false, having taken nothing, where "match" is a name. */
static bool read_match(struct python_parser *p, struct python_node *node)
{
	const struct python_cursor start = p->at;
	struct python_node *subject;

	python_advance(p);
	subject = python_expressions(p);
	python_expect(p, ":");
	if (p->at.kind != TOKEN_NEWLINE) {
		p->at = start;
		return false;
	}
	python_note_minor(p, 10);
	python_advance(p);
	python_add(p, node, subject);
	while (p->at.indent > start.indent && python_take(p, "case")) {
		while (in_line(p) && (p->at.brackets || !python_at(p, ":")))
			python_advance(p);
		add_branch(p, node, python_node(p, PY_UNPARSED, ""));
	}
	return true;
}

static struct python_node *decorators(struct python_parser *p)
{
	struct python_node *list = python_node(p, PY_LIST, "");

	while (python_take(p, "@")) {
		python_add(p, list, python_expressions(p));
		if (p->at.kind != TOKEN_NEWLINE) {
			python_fail(p);
			recover(p);
		}
		python_advance(p);
	}
	return list;
}

/* PY_ABSENT for a line that starts with no block's keyword. */
static enum python_kind compound_kind(struct python_parser *p)
{
	if (python_at(p, "async")) {
		const struct python_cursor start = p->at;

		python_advance(p);
		if (!python_at(p, "def") && !python_at(p, "for") && !python_at(p, "with"))
			p->at = start;
	}
	if (p->at.kind != TOKEN_KEYWORD)
		return python_at(p, "match") ? PY_MATCH : PY_ABSENT;
	return python_at(p, "if")      ? PY_IF
	       : python_at(p, "def")   ? PY_DEF
	       : python_at(p, "for")   ? PY_FOR
	       : python_at(p, "class") ? PY_CLASS
	       : python_at(p, "try")   ? PY_TRY
	       : python_at(p, "with")  ? PY_WITH
	       : python_at(p, "while") ? PY_WHILE
				       : PY_ABSENT;
}

/* NULL for a line of simple statements. */
static struct python_node *compound_statement(struct python_parser *p)
{
	struct python_node *decorated = python_at(p, "@") ? decorators(p) : NULL, *node;
	const enum python_kind kind = compound_kind(p);
	const uint32_t indent = p->at.indent;

	if (kind == PY_ABSENT)
		return NULL;
	node = python_node(p, kind, "");
	if (kind == PY_MATCH)
		return read_match(p, node) ? node : NULL;
	python_advance(p);
	if (kind == PY_DEF || kind == PY_CLASS) {
		python_add(p, node, decorated ? decorated : python_node(p, PY_LIST, ""));
		read_definition(p, node);
	} else if (kind == PY_IF) {
		read_if(p, node, indent);
	} else if (kind == PY_TRY) {
		read_try(p, node, indent);
	} else if (kind == PY_WITH) {
		read_with(p, node);
	} else {
		read_loop(p, node, indent);
	}
	return node;
}

static void add_lines(struct python_parser *p, struct python_node *block, uint32_t indent)
{
	const struct python_cursor first = p->at;

	while (p->at.kind != TOKEN_END && p->at.indent >= indent) {
		struct python_node *node;

		/* Python 3 refuses indentation whose meaning depends on the width of a tab. */
		if (p->at.indent == first.indent &&
		    p->at.indent_characters != first.indent_characters)
			python_note_version_2(p);
		node = compound_statement(p);
		if (node)
			python_add(p, block, node);
		else
			add_simple_line(p, block);
	}
}

struct python_module python_parse(struct arena *arena, const char *text)
{
	struct python_parser p = {
		.arena = arena,
		.at = {.kind = TOKEN_NEWLINE, .rest = text, .line = 1, .rest_line = 1},
	};
	struct python_node *body = python_node(&p, PY_BLOCK, "");

	if (strnlen(text, PYTHON_MOST_BYTES + 1) > PYTHON_MOST_BYTES) {
		python_add(&p, body, python_node(&p, PY_UNPARSED, ""));
		return (struct python_module){.body = body, .unparsed = 1};
	}
	if (text_starts(text, "\xef\xbb\xbf"))
		p.at.rest += 3;
	python_advance(&p);
	add_lines(&p, body, 0);
	p.module.body = body;
	return p.module;
}
