/* What the files of the Python parser share. Its users include syntax.h. */
#pragma once

#include "formats/python/syntax.h"

enum python_token_kind {
	TOKEN_END,
	TOKEN_NEWLINE,
	TOKEN_NAME,
	TOKEN_KEYWORD, /* reserved in every version, so not "print", "async" or "match" */
	TOKEN_NUMBER,
	TOKEN_STRING, /* with its prefix and quotes */
	TOKEN_OPERATOR,
	TOKEN_INVALID,
	TOKEN_FAILED, /* stands in for the rest of a statement that cannot be parsed */
};

/* The current token and the place after it. A copy is a point to go back to. */
struct python_cursor {
	enum python_token_kind kind;
	struct slice token;
	uint32_t line;
	/* Of the logical line, with tabs to multiples of 8, and counted in characters. */
	uint32_t indent, indent_characters;
	const char *rest;
	uint32_t rest_line, brackets;
};

struct python_parser {
	struct arena *arena;
	struct python_module module;
	struct python_cursor at;
	enum python_token_kind failed_kind; /* what TOKEN_FAILED has replaced */
	unsigned nesting;
};

/* syntax_tokens.c */
void python_advance(struct python_parser *p);
/* The "}" that ends an f-string's field, from just after its "{"; or NULL. */
const char *python_field_end(const char *at);

/* syntax_strings.c: one or more adjacent strings. */
struct python_node *python_strings(struct python_parser *p);

/* syntax_expressions.c */
struct python_node *python_expression(struct python_parser *p);
/* Several with commas make a tuple. Also takes "*a", "a := b" and "yield". */
struct python_node *python_expressions(struct python_parser *p);
/* What stands between "for" and "in". */
struct python_node *python_targets(struct python_parser *p);
struct python_node *python_target(struct python_parser *p);
/* Adds the arguments after a "(" to the node, and takes the ")". */
void python_arguments(struct python_parser *p, struct python_node *node);
struct python_node *python_parameters(struct python_parser *p, bool annotated);
bool python_at_expression(const struct python_parser *p);

/* syntax_simple_statements.c */
struct python_node *python_simple_statement(struct python_parser *p);

/* syntax_statements.c */
void python_skip_type_parameters(struct python_parser *p);

/* syntax.c. Every parsing function returns a node, even once the statement has failed. */
NEVER_NULL struct python_node *python_node(struct python_parser *p, enum python_kind kind,
					   const char *text);
NEVER_NULL struct python_node *python_absent(struct python_parser *p);
/* Returns the parent. */
struct python_node *python_add(struct python_parser *p, struct python_node *parent,
			       struct python_node *child);
/* A new node with this first child, on the child's line. */
struct python_node *python_wrap(struct python_parser *p, enum python_kind kind, const char *text,
				struct python_node *child);
/* Nothing matches after this, until the statement's parser recovers. */
void python_fail(struct python_parser *p);
/* Takes a name, or fails and gives "". */
const char *python_name(struct python_parser *p);
void python_note_version_2(struct python_parser *p);
void python_note_minor(struct python_parser *p, uint32_t minor);

static inline bool python_at(const struct python_parser *p, const char *text)
{
	return p->at.token.length == strlen(text) && p->at.kind != TOKEN_FAILED &&
	       memcmp(p->at.token.data, text, strlen(text)) == 0;
}

static inline bool python_take(struct python_parser *p, const char *text)
{
	if (!python_at(p, text))
		return false;
	python_advance(p);
	return true;
}

static inline void python_expect(struct python_parser *p, const char *text)
{
	if (!python_take(p, text))
		python_fail(p);
}
