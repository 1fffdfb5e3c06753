/* Which conditions and handlers keep an import, or the use of a name, from being required. */
#include <ctype.h>

#include "project/code/scan.h"

/* Whether it is that name, or ends in that attribute. */
static bool is_named(const struct python_node *node, const char *name)
{
	return python_is(node, PY_NAME, name) || python_is(node, PY_ATTRIBUTE, name);
}

static bool are_name_and_main(const struct python_node *a, const struct python_node *b)
{
	return python_is(a, PY_NAME, "__name__") && python_is(b, PY_STRING, "__main__");
}

enum condition condition_of(const struct python_node *test)
{
	if (test->kind == PY_ABSENT || python_is(test, PY_NAME, "True") ||
	    python_is(test, PY_NUMBER, "1"))
		return CONDITION_TRUE;
	if (is_named(test, "TYPE_CHECKING") || python_is(test, PY_NAME, "False") ||
	    python_is(test, PY_NUMBER, "0"))
		return CONDITION_FALSE;
	if (python_is(test, PY_UNARY, "not"))
		return -condition_of(test->first);
	if (test->kind != PY_BINARY || (!are_name_and_main(test->first, test->last) &&
					!are_name_and_main(test->last, test->first)))
		return CONDITION_OTHER;
	return text_equal(test->text, "!=") ? CONDITION_IS_IMPORTED : CONDITION_IS_MAIN;
}

/* Such as PY3, TORCH_1_9, HAS_APEX or is_torch_available. */
static bool names_a_feature(const char *name)
{
	const bool has_lower = strpbrk(name, "abcdefghijklmnopqrstuvwxyz");

	return strcasestr(name, "version") || text_equal(name, "hasattr") ||
	       text_equal(name, "find_spec") || text_equal(name, "dir") ||
	       (!has_lower && (strpbrk(name, "0123456789") || strstr(name, "HAS_"))) ||
	       (strcasestr(name, "_available") && !text_equal(name, "is_available")) ||
	       strcasestr(name, "_at_least") || strcasestr(name, "_greater");
}

static bool mentions_feature(const struct python_node *node, unsigned *budget)
{
	if ((node->kind == PY_NAME || node->kind == PY_ATTRIBUTE) && names_a_feature(node->text))
		return true;
	for (node = node->first; node && *budget; node = node->next) {
		--*budget;
		if (mentions_feature(node, budget))
			return true;
	}
	return false;
}

bool condition_tests_version(const struct python_node *test)
{
	/* This is asked at each link of "a and b and c", which would take quadratic time. */
	unsigned budget = 64;

	return mentions_feature(test, &budget);
}

struct scan_context context_under(struct scan_context context, const struct python_node *test)
{
	context.place.is_guarded = true;
	if (!context.place.in_function || (test && condition_tests_version(test)))
		context.names_are_guarded = true;
	return context;
}

static bool catches(const struct python_node *caught, const char *exception)
{
	if (caught->kind != PY_TUPLE)
		return is_named(caught, exception);
	PYTHON_EACH(item, caught)
		if (is_named(item, exception))
			return true;
	return false;
}

/* Whether a branch raises a new error. A bare "raise" there only passes on other errors. */
static bool refuses_in_branch(const struct python_node *node)
{
	PYTHON_EACH(branch, node)
		PYTHON_EACH(statement, branch->last)
			if (python_is(statement, PY_SIMPLE, "raise") &&
			    python_child(statement, 0)->kind == PY_CALL)
				return true;
	return false;
}

static bool ends_program(const struct python_node *block)
{
	PYTHON_EACH(statement, block) {
		const struct python_node *first = python_child(statement, 0);

		if (python_is(statement, PY_SIMPLE, "raise") ||
		    (statement->kind == PY_IF && refuses_in_branch(statement)) ||
		    (python_is(statement, PY_SIMPLE, "assert") &&
		     condition_of(first) == CONDITION_FALSE))
			return true;
		if (statement->kind == PY_CALL &&
		    (is_named(first, "exit") || is_named(first, "_exit") ||
		     is_named(first, "quit")))
			return true;
	}
	return false;
}

static bool catches_import(const struct python_node *caught)
{
	return catches(caught, "ImportError") || catches(caught, "ModuleNotFoundError");
}

static bool catches_all(const struct python_node *caught)
{
	return caught->kind == PY_ABSENT || catches(caught, "Exception") ||
	       catches(caught, "BaseException");
}

static void protect(struct scan_context *context, const struct python_node *caught)
{
	if (catches_import(caught) || catches_all(caught))
		context->place.is_guarded = true;
	/* A function's catch-all is mostly there to log a failure, not to do without a name. */
	if (catches(caught, "AttributeError") || catches_import(caught) ||
	    (!context->place.in_function && (catches_all(caught) || catches(caught, "TypeError"))))
		context->names_are_guarded = true;
}

struct scan_context context_protected(struct scan_context context, const struct python_node *node)
{
	if (node->kind == PY_WITH) {
		PYTHON_EACH(item, node->first)
			if (item->first->kind == PY_CALL &&
			    is_named(item->first->first, "suppress"))
				PYTHON_EACH(caught, item->first)
					protect(&context, caught);
		return context;
	}
	PYTHON_EACH(handler, python_child(node, 1)) {
		if (!ends_program(handler->last))
			protect(&context, handler->first);
		else if (catches_import(handler->first))
			break;
	}
	return context;
}
