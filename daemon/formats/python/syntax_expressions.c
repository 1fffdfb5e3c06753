/* Python's expressions, by recursive descent with precedence climbing for the operators. */
#include "formats/python/syntax_parser.h"

enum precedence {
	NO_OPERATOR,
	OR,
	AND,
	NOT,
	COMPARISON,
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	SHIFT,
	SUM,
	PRODUCT,
	SIGN,
	POWER,
};

typedef struct python_node *item_parser(struct python_parser *p);

static struct python_node *operation(struct python_parser *p, enum precedence lowest);
static struct python_node *index_or_slice(struct python_parser *p);

static struct python_node *failed(struct python_parser *p)
{
	python_fail(p);
	return python_absent(p);
}

static const char *take_token(struct python_parser *p)
{
	const char *text = slice_dup(p->arena, p->at.token);

	python_advance(p);
	return text;
}

bool python_at_expression(const struct python_parser *p)
{
	switch (p->at.kind) {
	case TOKEN_NAME:
	case TOKEN_NUMBER:
	case TOKEN_STRING:
		return true;
	case TOKEN_KEYWORD:
		return python_at(p, "not") || python_at(p, "lambda") || python_at(p, "yield");
	case TOKEN_OPERATOR:
		return (p->at.token.length == 1 && strchr("([{-+~*`", *p->at.token.data)) ||
		       python_at(p, "...");
	default:
		return false;
	}
}

static struct python_node *optional(struct python_parser *p, item_parser *item)
{
	return python_at_expression(p) ? item(p) : python_absent(p);
}

static struct python_node *tuple_of(struct python_parser *p, item_parser *item)
{
	struct python_node *node = item(p);

	if (!python_at(p, ","))
		return node;
	node = python_wrap(p, PY_TUPLE, "", node);
	while (python_take(p, ",") &&
	       (python_at_expression(p) || (item == index_or_slice && python_at(p, ":"))))
		python_add(p, node, item(p));
	return node;
}

static struct python_node *element(struct python_parser *p)
{
	struct python_node *node;

	if (python_at(p, "*") || python_at(p, "**")) {
		node = python_node(p, PY_STARRED, take_token(p));
		return python_add(p, node, python_expression(p));
	}
	node = python_expression(p);
	if (!python_take(p, ":="))
		return node;
	python_note_minor(p, 8);
	node = python_wrap(p, PY_BINARY, ":=", node);
	return python_add(p, node, python_expression(p));
}

struct python_node *python_target(struct python_parser *p)
{
	if (python_take(p, "*"))
		return python_wrap(p, PY_STARRED, "*", operation(p, BIT_OR));
	return operation(p, BIT_OR);
}

struct python_node *python_targets(struct python_parser *p)
{
	return tuple_of(p, python_target);
}

static struct python_node *elements(struct python_parser *p)
{
	return tuple_of(p, element);
}

struct python_node *python_expressions(struct python_parser *p)
{
	struct python_node *node;

	if (!python_at(p, "yield"))
		return elements(p);
	node = python_node(p, PY_UNARY, take_token(p));
	if (python_take(p, "from"))
		node->text = "yield from";
	return python_add(p, node, optional(p, elements));
}

static bool at_clause(const struct python_parser *p)
{
	return python_at(p, "for") || python_at(p, "async");
}

static struct python_node *comprehension(struct python_parser *p, const char *kind,
					 struct python_node *first)
{
	struct python_node *node = python_wrap(p, PY_COMPREHENSION, kind, first);

	while (at_clause(p)) {
		struct python_node *clause = python_node(p, PY_CLAUSE, "");

		python_take(p, "async");
		python_expect(p, "for");
		python_add(p, clause, python_targets(p));
		python_expect(p, "in");
		python_add(p, clause, operation(p, OR));
		while (python_take(p, "if"))
			python_add(p, clause, operation(p, OR));
		python_add(p, node, clause);
	}
	return node;
}

static struct python_node *entry(struct python_parser *p)
{
	struct python_node *node = element(p);

	if (!python_take(p, ":"))
		return node;
	node = python_wrap(p, PY_PAIR, "", node);
	return python_add(p, node, python_expression(p));
}

/* What stands in brackets, braces or parentheses, from the opening one. */
static struct python_node *display(struct python_parser *p, enum python_kind kind, const char *end)
{
	struct python_node *node = python_node(p, kind, ""), *first;
	item_parser *item = kind == PY_DICT ? entry : element;

	python_advance(p);
	if (python_take(p, end))
		return node;
	first = python_at(p, "yield") ? python_expressions(p) : item(p);
	if (kind == PY_DICT && first->kind != PY_PAIR && !python_is(first, PY_STARRED, "**"))
		node->kind = PY_SET;
	if (at_clause(p)) {
		node = comprehension(p, node->kind == PY_DICT ? "dict" : "", first);
	} else if (kind == PY_TUPLE && !python_at(p, ",")) {
		node = first;
	} else {
		python_add(p, node, first);
		while (python_take(p, ",") && !python_at(p, end))
			python_add(p, node, item(p));
	}
	python_expect(p, end);
	return node;
}

static struct python_node *atom(struct python_parser *p)
{
	struct python_node *node;

	if (p->at.kind == TOKEN_STRING)
		return python_strings(p);
	if (p->at.kind == TOKEN_NAME || p->at.kind == TOKEN_NUMBER || python_at(p, "...")) {
		node = python_node(p, p->at.kind == TOKEN_NUMBER ? PY_NUMBER : PY_NAME, "");
		node->text = p->at.kind == TOKEN_NAME ? python_name(p) : take_token(p);
		return node;
	}
	if (python_at(p, "("))
		return display(p, PY_TUPLE, ")");
	if (python_at(p, "["))
		return display(p, PY_LIST, "]");
	if (python_at(p, "{"))
		return display(p, PY_DICT, "}");
	if (!python_take(p, "`"))
		return failed(p);
	node = python_wrap(p, PY_UNARY, "`", elements(p));
	if (python_at(p, "`"))
		python_note_version_2(p);
	python_expect(p, "`");
	return node;
}

void python_arguments(struct python_parser *p, struct python_node *node)
{
	while (!python_at(p, ")")) {
		struct python_node *argument = element(p);

		if (argument->kind == PY_NAME && python_take(p, "=")) {
			argument->kind = PY_KEYWORD;
			python_add(p, argument, python_expression(p));
		} else if (at_clause(p)) {
			argument = comprehension(p, "", argument);
		}
		python_add(p, node, argument);
		if (!python_take(p, ","))
			break;
	}
	python_expect(p, ")");
}

static struct python_node *index_or_slice(struct python_parser *p)
{
	struct python_node *node = python_at(p, ":") ? python_absent(p) : element(p);

	if (!python_take(p, ":"))
		return node;
	node = python_wrap(p, PY_SLICE, "", node);
	python_add(p, node, optional(p, python_expression));
	return python_add(p, node,
			  python_take(p, ":") ? optional(p, python_expression) : python_absent(p));
}

static struct python_node *primary(struct python_parser *p)
{
	struct python_node *node = atom(p);

	for (;;) {
		if (python_take(p, ".")) {
			node = python_wrap(p, PY_ATTRIBUTE, python_name(p), node);
		} else if (python_take(p, "(")) {
			node = python_wrap(p, PY_CALL, "", node);
			python_arguments(p, node);
		} else if (python_take(p, "[")) {
			node = python_wrap(p, PY_SUBSCRIPT, "", node);
			python_add(p, node, tuple_of(p, index_or_slice));
			python_expect(p, "]");
		} else {
			return node;
		}
	}
}

static enum precedence binary_precedence(const struct python_parser *p)
{
	const char *at = p->at.token.data;
	const size_t length = p->at.token.length;

	if (p->at.kind == TOKEN_KEYWORD) {
		if (python_at(p, "in") || python_at(p, "is") || python_at(p, "not"))
			return COMPARISON;
		return python_at(p, "or") ? OR : python_at(p, "and") ? AND : NO_OPERATOR;
	}
	if (p->at.kind != TOKEN_OPERATOR)
		return NO_OPERATOR;
	if (at[length - 1] == '=')
		return length == 2 && strchr("<>=!", *at) ? COMPARISON : NO_OPERATOR;
	switch (*at) {
	case '<':
	case '>':
		return length == 2 && at[1] == *at ? SHIFT : COMPARISON;
	case '|':
		return BIT_OR;
	case '^':
		return BIT_XOR;
	case '&':
		return BIT_AND;
	case '+':
	case '-':
		return length == 1 ? SUM : NO_OPERATOR;
	case '*':
		return length == 1 ? PRODUCT : POWER;
	case '/':
	case '%':
	case '@':
		return PRODUCT;
	default:
		return NO_OPERATOR;
	}
}

static const char *take_binary_operator(struct python_parser *p)
{
	if (python_take(p, "not")) {
		python_expect(p, "in");
		return "not in";
	}
	if (python_take(p, "is"))
		return python_take(p, "not") ? "is not" : "is";
	if (!python_take(p, "<>"))
		return take_token(p);
	python_note_version_2(p);
	return "!=";
}

/* Before Python 3.7, "await" is also an ordinary name. */
static bool at_await(struct python_parser *p)
{
	struct python_cursor start;
	bool has_operand;

	if (!python_at(p, "await"))
		return false;
	start = p->at;
	python_advance(p);
	has_operand = python_at_expression(p);
	p->at = start;
	return has_operand;
}

static struct python_node *operand(struct python_parser *p)
{
	struct python_node *node;
	enum precedence precedence;

	if (python_at(p, "not"))
		precedence = NOT;
	else if (python_at(p, "-") || python_at(p, "+") || python_at(p, "~") || at_await(p))
		precedence = SIGN;
	else
		return primary(p);
	node = python_node(p, PY_UNARY, "");
	node->text = take_token(p);
	return python_add(p, node, operation(p, precedence));
}

static struct python_node *operation(struct python_parser *p, enum precedence lowest)
{
	struct python_node *node;

	if (p->nesting >= PYTHON_MOST_NESTING)
		return failed(p);
	p->nesting++;
	node = operand(p);
	for (enum precedence precedence; (precedence = binary_precedence(p)) >= lowest;) {
		node = python_wrap(p, PY_BINARY, take_binary_operator(p), node);
		python_add(p, node, operation(p, precedence == POWER ? SIGN : precedence + 1));
	}
	p->nesting--;
	return node;
}

static struct python_node *parameter(struct python_parser *p, bool annotated)
{
	struct python_node *node = python_node(p, PY_PARAMETER, "");

	if (python_at(p, "(")) {
		/* Python 2 unpacks a tuple here. */
		python_note_version_2(p);
		operation(p, POWER);
	} else if (python_at(p, "*") || python_at(p, "**")) {
		node->text = take_token(p);
		if (p->at.kind == TOKEN_NAME)
			node->text = arena_printf(p->arena, "%s%s", node->text, python_name(p));
	} else {
		node->text = python_name(p);
	}
	python_add(p, node, annotated && python_take(p, ":") ? element(p) : python_absent(p));
	return python_add(p, node, python_take(p, "=") ? python_expression(p) : python_absent(p));
}

struct python_node *python_parameters(struct python_parser *p, bool annotated)
{
	struct python_node *list = python_node(p, PY_LIST, "");

	while (!python_at(p, annotated ? ")" : ":")) {
		if (python_take(p, "/"))
			python_note_minor(p, 8);
		else
			python_add(p, list, parameter(p, annotated));
		if (!python_take(p, ","))
			break;
	}
	return list;
}

struct python_node *python_expression(struct python_parser *p)
{
	struct python_node *node = python_at(p, "lambda") ? NULL : operation(p, OR);

	if (node && !python_at(p, "if"))
		return node;
	if (p->nesting >= PYTHON_MOST_NESTING)
		return failed(p);
	p->nesting++;
	python_advance(p);
	if (node) {
		node = python_wrap(p, PY_CONDITIONAL, "", node);
		python_add(p, node, operation(p, OR));
		python_expect(p, "else");
	} else {
		node = python_wrap(p, PY_LAMBDA, "", python_parameters(p, false));
		python_expect(p, ":");
	}
	python_add(p, node, python_expression(p));
	p->nesting--;
	return node;
}
