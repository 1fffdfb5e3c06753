/* Making the nodes of a Python syntax tree, and looking into them. */
#include "formats/python/syntax_parser.h"

struct python_node *python_node(struct python_parser *p, enum python_kind kind, const char *text)
{
	struct python_node *node = NEW(p->arena, struct python_node);

	node->kind = kind;
	node->line = p->at.line;
	node->text = text;
	return node;
}

struct python_node *python_absent(struct python_parser *p)
{
	return python_node(p, PY_ABSENT, "");
}

struct python_node *python_add(struct python_parser *p, struct python_node *parent,
			       struct python_node *child)
{
	/* A chain such as a + b + c grows taller without the parser recursing. */
	if (parent->kind < PY_BLOCK && child->kind < PY_BLOCK) {
		if (child->height >= PYTHON_MOST_HEIGHT) {
			python_fail(p);
			child = python_absent(p);
		}
		if (parent->height <= child->height)
			parent->height = child->height + 1;
	}
	*(parent->last ? &parent->last->next : &parent->first) = child;
	parent->last = child;
	return parent;
}

struct python_node *python_wrap(struct python_parser *p, enum python_kind kind, const char *text,
				struct python_node *child)
{
	struct python_node *node = python_node(p, kind, text);

	node->line = child->line;
	return python_add(p, node, child);
}

void python_fail(struct python_parser *p)
{
	if (p->at.kind == TOKEN_FAILED)
		return;
	p->failed_kind = p->at.kind;
	p->at.kind = TOKEN_FAILED;
}

const char *python_name(struct python_parser *p)
{
	const char *name;

	if (p->at.kind != TOKEN_NAME) {
		python_fail(p);
		return "";
	}
	if (python_at(p, "async") && !p->module.async_name_line)
		p->module.async_name_line = p->at.line;
	name = slice_dup(p->arena, p->at.token);
	python_advance(p);
	return name;
}

void python_note_version_2(struct python_parser *p)
{
	if (!p->module.python_2_line)
		p->module.python_2_line = p->at.line;
}

void python_note_minor(struct python_parser *p, uint32_t minor)
{
	if (minor <= p->module.minor)
		return;
	p->module.minor = minor;
	p->module.minor_line = p->at.line;
}

const struct python_node *python_child(const struct python_node *node, size_t index)
{
	static const struct python_node absent = {.kind = PY_ABSENT, .text = ""};

	PYTHON_EACH(child, node)
		if (index-- == 0)
			return child;
	return &absent;
}

const struct python_node *python_argument(const struct python_node *call, int position,
					  const char *keyword)
{
	for (const struct python_node *given = call->first->next; given; given = given->next) {
		if (given->kind == PY_STARRED)
			position = -1;
		else if (given->kind != PY_KEYWORD && position-- == 0)
			return given;
		else if (keyword && python_is(given, PY_KEYWORD, keyword))
			return given->first;
	}
	return NULL;
}
