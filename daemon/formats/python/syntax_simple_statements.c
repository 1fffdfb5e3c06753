/* Python's statements that have no block: imports, assignments and the like. */
#include "formats/python/syntax_parser.h"

static void add_dotted(struct python_parser *p, struct buffer *name)
{
	buffer_puts(name, python_name(p));
	while (python_take(p, ".")) {
		buffer_puts(name, ".");
		buffer_puts(name, python_name(p));
	}
}

static void add_aliases(struct python_parser *p, struct python_node *node)
{
	do {
		struct python_node *alias = python_node(p, PY_ALIAS, "*");
		struct buffer name = {.arena = p->arena};

		if (node->first && python_at(p, ")"))
			return;
		if (node->kind == PY_IMPORT || !python_take(p, "*")) {
			add_dotted(p, &name);
			alias->text = buffer_text(&name);
		}
		python_add(p, alias,
			   python_take(p, "as") ? python_node(p, PY_NAME, python_name(p))
						: python_absent(p));
		python_add(p, node, alias);
	} while (python_take(p, ","));
}

static void read_from(struct python_parser *p, struct python_node *node)
{
	struct buffer module = {.arena = p->arena};
	bool parenthesised;

	for (; python_at(p, ".") || python_at(p, "..."); python_advance(p))
		buffer_add(&module, p->at.token.data, p->at.token.length);
	if (!module.length || !python_at(p, "import"))
		add_dotted(p, &module);
	node->text = buffer_text(&module);
	python_expect(p, "import");
	parenthesised = python_take(p, "(");
	add_aliases(p, node);
	if (parenthesised)
		python_expect(p, ")");
	if (text_equal(node->text, "__future__"))
		PYTHON_EACH(alias, node)
			if (text_equal(alias->text, "annotations"))
				python_note_minor(p, 7);
}

static void add_operands(struct python_parser *p, struct python_node *node)
{
	const bool raises = text_equal(node->text, "raise");

	while (python_at_expression(p)) {
		python_add(p, node, python_expression(p));
		if (raises && python_at(p, ","))
			python_note_version_2(p);
		if (!python_take(p, ",") && !(raises && python_take(p, "from")))
			return;
	}
}

static struct python_node *keyword_statement(struct python_parser *p)
{
	static const char *const keywords[] = {"pass",   "break", "continue", "raise",
					       "assert", "del",   "global"};
	struct python_node *node = python_node(p, PY_SIMPLE, "");

	if (python_take(p, "import")) {
		node->kind = PY_IMPORT;
		add_aliases(p, node);
		return node;
	}
	if (python_take(p, "from")) {
		node->kind = PY_FROM;
		read_from(p, node);
		return node;
	}
	if (python_take(p, "return")) {
		node->kind = PY_RETURN;
		return python_add(p, node,
				  python_at_expression(p) ? python_expressions(p)
							  : python_absent(p));
	}
	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (python_take(p, keywords[i])) {
			node->text = keywords[i];
			add_operands(p, node);
			return node;
		}
	python_fail(p);
	return node;
}

/* A statement whose keyword is a name in other versions or places; NULL if it is one here. */
static struct python_node *soft_keyword_statement(struct python_parser *p)
{
	const struct python_cursor start = p->at;
	struct python_node *node = python_node(p, PY_SIMPLE, slice_dup(p->arena, start.token));

	python_advance(p);
	if (p->at.kind != TOKEN_NAME && p->at.kind != TOKEN_STRING && p->at.kind != TOKEN_NUMBER &&
	    !python_at(p, "{") && !python_at(p, "`") && !python_at(p, "not")) {
		p->at = start;
		return NULL;
	}
	if (text_equal(node->text, "type")) {
		python_add(p, node, python_node(p, PY_NAME, python_name(p)));
		python_skip_type_parameters(p);
		python_expect(p, "=");
		python_note_minor(p, 12);
	} else if (!text_equal(node->text, "nonlocal")) {
		python_note_version_2(p);
	}
	add_operands(p, node);
	return node;
}

static bool at_augmentation(const struct python_parser *p)
{
	return p->at.kind == TOKEN_OPERATOR && p->at.token.length >= 2 &&
	       p->at.token.data[p->at.token.length - 1] == '=';
}

struct python_node *python_simple_statement(struct python_parser *p)
{
	struct python_node *node;

	if (p->at.kind == TOKEN_KEYWORD && !python_at_expression(p))
		return keyword_statement(p);
	if ((python_at(p, "print") || python_at(p, "exec") || python_at(p, "nonlocal") ||
	     python_at(p, "type")) &&
	    (node = soft_keyword_statement(p)))
		return node;
	node = python_expressions(p);
	if (python_at(p, "=")) {
		node = python_wrap(p, PY_ASSIGN, "", node);
		while (python_take(p, "="))
			python_add(p, node, python_expressions(p));
	} else if (at_augmentation(p)) {
		node = python_wrap(p, PY_AUGMENTED, slice_dup(p->arena, p->at.token), node);
		python_advance(p);
		python_add(p, node, python_expressions(p));
	} else if (python_take(p, ":")) {
		node = python_wrap(p, PY_ANNOTATED, "", node);
		python_add(p, node, python_expression(p));
		python_add(p, node, python_take(p, "=") ? python_expressions(p) : python_absent(p));
		python_note_minor(p, 6);
	}
	return node;
}
