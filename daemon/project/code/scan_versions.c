/* Code that refuses to run with other versions of a library: assert timm.__version__ == "0.3.2". */
#include "base/file.h"
#include "formats/python/version.h"
#include "project/code/scan.h"

#define VERSION_ATTRIBUTE ".__version__"

/* LooseVersion(x), version.parse(x) and the like stand for x. */
static const struct python_node *unwrapped(const struct python_node *node)
{
	const struct python_node *argument = python_child(node, 1);

	if (node->kind == PY_CALL && argument->kind != PY_ABSENT && !argument->next &&
	    path_matches("@(*[Vv]ersion|parse)", node->first->text))
		return argument;
	return node;
}

/* "timm" for timm.__version__; NULL for any other expression. */
static const char *module_of_version(struct scan *scan, const struct scope *scope,
				     const struct python_node *node)
{
	const char *dotted = scope_dotted(scan, scope, unwrapped(node));

	if (!dotted || !text_ends(dotted, VERSION_ATTRIBUTE))
		return NULL;
	return arena_strndup(scan->arena, dotted, strlen(dotted) - strlen(VERSION_ATTRIBUTE));
}

static const char *opposite_of(const char *relation)
{
	static const char *const pairs[][2] = {{"==", "!="}, {"<", ">="}, {">", "<="}};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		for (size_t side = 0; side < 2; side++)
			if (text_equal(relation, pairs[i][side]))
				return pairs[i][!side];
	return NULL;
}

/* `operand` is a string, which `ending` is added to. */
static void note_requirement(struct scan *scan, struct scan_context context,
			     const struct python_node *version, const char *relation,
			     const struct python_node *operand, const char *ending)
{
	const char *module = module_of_version(scan, context.scope, version), *range;
	const size_t length = strlen(operand->text);

	if (!module || operand->kind != PY_STRING)
		return;
	range = arena_printf(scan->arena, "%s%.*s%s", relation,
			     (int)(length - (*ending && text_ends(operand->text, "."))),
			     operand->text, ending);
	if (specifiers_parse(scan->arena, range, PARSE_STRICT, &(struct specifiers){0},
			     IGNORE_ERROR) == 0)
		scan_add_form(scan, context, version,
			      arena_printf(scan->arena, CODE_REQUIRES "%s %s", module, range));
}

void scan_required_versions(struct scan *scan, struct scan_context context,
			    const struct python_node *test, bool must_hold)
{
	if (python_is(test, PY_UNARY, "not")) {
		scan_required_versions(scan, context, test->first, !must_hold);
	} else if (python_is(test, PY_BINARY, must_hold ? "and" : "or")) {
		scan_required_versions(scan, context, test->first, must_hold);
		scan_required_versions(scan, context, test->last, must_hold);
	} else if (test->kind == PY_BINARY && opposite_of(test->text)) {
		note_requirement(scan, context, test->first,
				 must_hold ? test->text : opposite_of(test->text),
				 unwrapped(test->last), "");
	} else if (test->kind == PY_CALL && python_is(test->first, PY_ATTRIBUTE, "startswith")) {
		note_requirement(scan, context, test->first->first,
				 must_hold ? "==" : "!=", python_child(test, 1), ".*");
	}
}
