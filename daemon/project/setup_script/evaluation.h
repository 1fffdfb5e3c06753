/*
 * Private to setup_script/: an interpreter that works out the values in a Python script as far as
 * its text determines them. Nothing is run and no file is opened. Where a condition is unknown,
 * every branch is followed, and what a branch adds to a list or a dict is marked as doubtful.
 */
#pragma once

#include "base/map.h"
#include "formats/python/syntax.h"

enum {
	BYTES_PER_STEP = 64 /* of text that is copied or searched */
};

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_NONE,
	VALUE_NUMBER, /* True and False too, as "1" and "0" */
	VALUE_STRING, /* a path too */
	VALUE_LIST,   /* a tuple or a set too */
	VALUE_DICT,
	VALUE_FUNCTION, /* one of the script's own */
	VALUE_NAMED,    /* something from outside the script; the text is its dotted name */
	VALUE_FILE,     /* an open file, or anything made from its text; the text is its path */
};

struct value_item {
	const char *key; /* in a dict */
	struct value *value;
	bool is_doubtful; /* it was added under a condition that is unknown */
};

struct scope {
	struct map bindings;
	const struct scope *outer;
};

struct value {
	enum value_kind kind;
	const char *text; /* "" where the kind has none */
	uint32_t line;
	struct VEC(struct value_item) items;
	size_t branch; /* the value of evaluation->branch when it was made */
	const struct python_node *definition;
	const struct scope *scope; /* in which a function was defined */
	bool is_running;
};

/* A call of setup(), of cythonize() or of a class whose name ends in "Extension". */
struct noted_call {
	const char *name; /* the last part of it */
	uint32_t line;
	struct value *arguments; /* a dict, in which those by position have no key */
};

/* One call of one of the script's functions, or the script itself. */
struct frame {
	size_t branch;
	struct value *result, *yielded;
	size_t loop_branch;
	bool has_returned, has_left_loop, has_continued;
};

struct evaluation {
	struct arena *arena;
	const char *set_variable; /* the one environment variable that has a value, or NULL */
	struct strings variables; /* those that the script looked at */
	struct VEC(struct noted_call) calls;

	struct scope *scope;
	struct frame *frame;
	size_t branch, branches; /* the innermost unknown condition's number, and how many so far */
	size_t steps, depth;
	uint32_t line;
};

/* statements.c */

void script_evaluate(struct evaluation *evaluation, const struct python_node *body);
void script_statement(struct evaluation *evaluation, const struct python_node *node);

/* expressions.c */

/* A statement is followed, and gives an unknown value. */
NEVER_NULL struct value *script_value(struct evaluation *evaluation,
				      const struct python_node *node);
/* The function of a PY_DEF or a PY_LAMBDA. */
NEVER_NULL struct value *script_define(struct evaluation *evaluation,
				       const struct python_node *node);
void script_bind(struct evaluation *evaluation, const struct python_node *target,
		 struct value *value);
void script_bind_name(struct evaluation *evaluation, const char *name, struct value *value);

/* values.c */

/* Counts work against the limit. Once this is false, every value is unknown. */
bool evaluation_spend(struct evaluation *evaluation, size_t steps);
NEVER_NULL struct value *value_new(struct evaluation *evaluation, enum value_kind kind,
				   const char *text);
NEVER_NULL struct value *value_unknown(struct evaluation *evaluation);
/* A truth is 1, 0, or -1 for unknown. */
NEVER_NULL struct value *value_of_truth(struct evaluation *evaluation, int truth);
int value_truth(const struct value *value);
bool value_is_unknown_or_false(const struct value *value);
/* The items that a loop gets. A file or an unknown value gives one item of the same kind. */
NEVER_NULL struct value *value_iterate(struct evaluation *evaluation, struct value *value);
/* Adds to a list, or with a key to a dict. */
void value_add(struct evaluation *evaluation, struct value *container, const char *key,
	       struct value *item);
/* Adds the items of `more`, or `more` itself if they are unknown. */
void value_extend(struct evaluation *evaluation, struct value *container, struct value *more);
/* Looks by key unless that is NULL, and then by position unless that is -1. NULL if absent. */
struct value *value_find(const struct value *container, int position, const char *key);
NEVER_NULL struct value *value_operate(struct evaluation *evaluation, const char *sign,
				       struct value *left, struct value *right);
/* Puts the arguments for each "%s" or "{}", as `opening` is '%' or '{'. */
NEVER_NULL struct value *value_format(struct evaluation *evaluation, const char *format,
				      char opening, const struct value *arguments);

/* library.c: what Python's own functions and methods give. */

NEVER_NULL struct value *library_attribute(struct evaluation *evaluation, struct value *object,
					   const char *name);
NEVER_NULL struct value *library_call(struct evaluation *evaluation, const char *name,
				      struct value *arguments);
NEVER_NULL struct value *library_method(struct evaluation *evaluation, struct value *object,
					const char *name, struct value *arguments);
/* An environment variable's value; NULL if it is not set. */
struct value *library_variable(struct evaluation *evaluation, const struct value *name);
/* The file among the values, or the one that a text such as "requirements.txt" names; or NULL. */
struct value *library_file_among(struct evaluation *evaluation, const struct value *values);
