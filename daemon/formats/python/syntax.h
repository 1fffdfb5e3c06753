/*
 * Python source to a syntax tree, for Python 2 through 3.14 and for as much of Cython as is Python.
 * The grammar is lenient: it reads what any of those accepts, and some that none does.
 */
#pragma once

#include <stdint.h>

#include "base/text.h"

enum {
	PYTHON_MOST_BYTES = 4 << 20,
	PYTHON_MOST_NESTING = 200, /* of brackets, operators and blocks together */
	PYTHON_MOST_HEIGHT = 500,  /* of one expression's tree, so that a walk may recurse */
};

/*
 * Each comment gives the node's `text`, if it has one, and after a semicolon its children in order.
 * A child marked with "?" is PY_ABSENT where the source has none, so positions are fixed.
 */
enum python_kind {
	PY_ABSENT,

	PY_NAME,      /* the name; True, False, None and "..." are names too */
	PY_NUMBER,    /* as written */
	PY_STRING,    /* its value, decoded and joined with its neighbours; bytes too */
	PY_FSTRING,   /* ; PY_STRING and PY_FIELD pieces */
	PY_FIELD,     /* what follows the value, such as "!r", ":>8" or ""; value */
	PY_ATTRIBUTE, /* the attribute; object */
	PY_SUBSCRIPT, /* ; object, index */
	PY_SLICE,     /* ; lower?, upper?, step? */
	PY_CALL,      /* ; function, then each argument: a value, PY_KEYWORD or PY_STARRED */
	PY_KEYWORD,   /* its name; value */
	PY_STARRED,   /* "*" or "**"; value */
	PY_LIST,      /* ; items */
	PY_TUPLE,     /* ; items */
	PY_SET,       /* ; items */
	PY_DICT,      /* ; PY_PAIR and PY_STARRED items */
	PY_PAIR,      /* ; key, value */
	/* "dict" if it makes one; element or PY_PAIR, then each PY_CLAUSE */
	PY_COMPREHENSION,
	PY_CLAUSE,      /* ; target, iterable, then each condition */
	PY_UNARY,       /* "not", "-", "+", "~", "await", "yield", "yield from" or "`"; operand? */
	PY_BINARY,      /* such as "+", "and", "==", "not in" or ":="; left, right */
	PY_CONDITIONAL, /* ; value if true, test, value if false */
	PY_LAMBDA,      /* ; PY_LIST of PY_PARAMETER, value */
	PY_PARAMETER,   /* its name, after any "*" or "**"; annotation?, default? */

	/* Statements. An expression that stands as a statement has no node around it. */
	PY_BLOCK,     /* ; statements */
	PY_IMPORT,    /* ; each PY_ALIAS */
	PY_FROM,      /* the module, with its leading dots; each PY_ALIAS */
	PY_ALIAS,     /* the dotted name, or "*"; PY_NAME after "as"? */
	PY_ASSIGN,    /* ; each target, then the value */
	PY_AUGMENTED, /* such as "+="; target, value */
	PY_ANNOTATED, /* ; target, annotation, value? */
	PY_IF,        /* ; a PY_BRANCH for "if", each "elif" and "else" */
	PY_BRANCH,    /* ; test?, PY_BLOCK */
	PY_MATCH,     /* ; subject, then a PY_BRANCH for each case, whose test is PY_UNPARSED */
	PY_WHILE,     /* ; test, PY_BLOCK, PY_BLOCK of "else" */
	PY_FOR,       /* ; target, iterable, PY_BLOCK, PY_BLOCK of "else" */
	PY_TRY,       /* ; PY_BLOCK, PY_LIST of PY_HANDLER, PY_BLOCK of "else", that of "finally" */
	PY_HANDLER,   /* ; exception?, target?, PY_BLOCK */
	PY_WITH,      /* ; PY_LIST of PY_PAIR (value, target?), PY_BLOCK */
	/* its name; PY_LIST of decorators, PY_LIST of PY_PARAMETER, annotation?, PY_BLOCK */
	PY_DEF,
	PY_CLASS,  /* its name; PY_LIST of decorators, PY_LIST of arguments, PY_BLOCK */
	PY_RETURN, /* ; value? */
	/*
	 * The keyword: "pass", "break", "continue", "raise", "assert", "del", "global", "nonlocal",
	 * "type", or Python 2's "print" and "exec"; its expressions
	 */
	PY_SIMPLE,
	PY_UNPARSED, /* ; the PY_BLOCK that is indented under it, if there is one */
};

struct python_node {
	enum python_kind kind;
	uint32_t line;
	uint32_t height;
	const char *text; /* "" where the kind has none */
	struct python_node *first, *last, *next;
};

struct python_module {
	const struct python_node *body; /* a PY_BLOCK */
	size_t unparsed;                /* how many statements were skipped */
	/* Lines are 0 where there is no such thing. */
	uint32_t python_2_line;   /* the first syntax that Python 3 refuses */
	uint32_t async_name_line; /* the first "async" used as a name, which 3.7 refuses */
	/* The newest syntax in it came with Python 3.`minor`; 0 if none is newer than 3.5. */
	uint32_t minor, minor_line;
};

/*
 * Never fails, and takes linear time. A statement that is malformed or nested too deeply becomes
 * PY_UNPARSED, as does a whole text of more than PYTHON_MOST_BYTES. The text is UTF-8.
 */
struct python_module python_parse(struct arena *arena, const char *text);

/* Past the last child, a PY_ABSENT node. */
NEVER_NULL const struct python_node *python_child(const struct python_node *node, size_t index);
/* A call's argument by keyword, or else by position from 0; NULL or -1 rule either out. */
const struct python_node *python_argument(const struct python_node *call, int position,
					  const char *keyword);

static inline bool python_is(const struct python_node *node, enum python_kind kind,
			     const char *text)
{
	return node->kind == kind && strcmp(node->text, text) == 0;
}

#define PYTHON_EACH(child, node)                                                                   \
	for (const struct python_node *(child) = (node)->first; (child); (child) = (child)->next)
