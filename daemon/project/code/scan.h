/*
 * Private to code/: the walk over one file's syntax tree, which code_file_read() starts. It records
 * the file's imports, its changes of sys.path, and the names that it takes from each import.
 */
#pragma once

#include "formats/python/syntax.h"
#include "project/code/file.h"

/* What a name stands for. Everything is unset for a variable of which nothing is known. */
struct binding {
	const char *dotted;                 /* what was imported under this name */
	size_t step;                        /* the import that bound `dotted` */
	const char *text;                   /* its value, if that is a string or a path */
	const struct python_node *function; /* its PY_DEF */
};

struct scope {
	struct scope *outer;
	struct map bindings;
	bool is_class;
};

struct scan_context {
	struct scope *scope;
	struct code_place place; /* of an import that would stand here */
	/*
	 * Any condition makes an import optional. In a function, only a test of a version or a
	 * feature does that for a used name.
	 */
	bool names_are_guarded;
	bool in_annotation;
};

struct function_body {
	const struct python_node *definition;
	struct scan_context context;
};

struct scan {
	struct arena *arena; /* lasts for this file only */
	struct code_file file;
	const struct watched_forms *forms;
	struct scope globals;
	/* Functions run after the module's body, so they see the names that it binds later. */
	struct VEC(struct function_body) functions;
	struct map seen_names;
	bool annotations_are_lazy;
	size_t helper_steps;
};

/* scan_statements.c */
void scan_module(struct scan *scan, const struct python_node *body);

/* scan_expressions.c */
void scan_expression(struct scan *scan, struct scan_context context,
		     const struct python_node *node);
void scan_annotation(struct scan *scan, struct scan_context context,
		     const struct python_node *node);
/* The left side of an assignment. */
void scan_target(struct scan *scan, struct scan_context context, const struct python_node *node);
void scan_add_name(struct scan *scan, size_t step, struct code_name name);
/* Returns the step's index. */
size_t scan_add_step(struct scan *scan, struct scan_context context, uint32_t line,
		     struct code_step step);
NEVER_NULL struct scope *scope_new(struct scan *scan, struct scope *outer);
void scope_bind(struct scan *scan, struct scope *scope, const char *name, struct binding binding);
/* Binds a PY_LIST of PY_PARAMETER to nothing known. */
void scope_bind_parameters(struct scan *scan, struct scope *scope, const struct python_node *list);
const struct binding *scope_find(const struct scope *scope, const char *name);
/* "numpy.float" for np.float; NULL for an expression that does not start at an import. */
const char *scope_dotted(struct scan *scan, const struct scope *scope,
			 const struct python_node *node);

/* scan_forms.c: each notes the watched forms that its node has. */
void scan_add_form(struct scan *scan, struct scan_context context, const struct python_node *node,
		   const char *form);
/* For attributes of something that is no import. */
void scan_attribute_forms(struct scan *scan, struct scan_context context,
			  const struct python_node *node);
void scan_string_form(struct scan *scan, struct scan_context context,
		      const struct python_node *node);
void scan_environment_form(struct scan *scan, struct scan_context context,
			   const struct python_node *call);
void scan_call_forms(struct scan *scan, struct scan_context context, const struct python_node *call,
		     const char *dotted);
void scan_class_form(struct scan *scan, struct scan_context context,
		     const struct python_node *node);

/* scan_versions.c */
/* Notes a form for each version that a test requires, if the program ends unless it `must_hold`. */
void scan_required_versions(struct scan *scan, struct scan_context context,
			    const struct python_node *test, bool must_hold);

/* scan_guards.c */
/* The opposite of a condition is its negative. */
enum condition {
	CONDITION_OTHER = 0,
	CONDITION_TRUE = 1,
	CONDITION_FALSE = -1,
	CONDITION_IS_MAIN = 2,
	CONDITION_IS_IMPORTED = -2,
};

enum condition condition_of(const struct python_node *test);
/* Whether it asks what a library has, or for its version. */
bool condition_tests_version(const struct python_node *test);
/* The context of what runs only for one outcome of the test, which may be NULL. */
struct scan_context context_under(struct scan_context context, const struct python_node *test);
/* The context of a PY_TRY's first block, or of a PY_WITH's. */
struct scan_context context_protected(struct scan_context context, const struct python_node *node);

/* scan_sys_path.c */
/* The value of a string or of a path, or NULL where reading cannot tell. */
const char *scan_string_value(struct scan *scan, const struct scope *scope,
			      const struct python_node *node);
/* Adds steps for a call or an assignment that changes sys.path. */
void scan_path_change(struct scan *scan, struct scan_context context,
		      const struct python_node *node);
