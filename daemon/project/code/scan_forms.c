/* The uses of a library that are not dotted names: methods, options, keywords and subclasses. */
#include <stdio.h>

#include "base/file.h"
#include "project/code/scan.h"

void watched_forms_add(struct arena *arena, struct watched_forms *forms, const char *use)
{
	const char *keyword = strstr(use, "()!");

	if (keyword) {
		const char *function = arena_strndup(arena, use, (size_t)(keyword - use));

		strings_add_once(
			arena, map_entry(arena, &forms->keywords, function, sizeof(struct strings)),
			keyword + strlen("()!"));
	} else if (strchr(".'", *use) || text_starts(use, "class ") || text_ends(use, "()")) {
		map_put(arena, &forms->exact, use, use);
	}
}

void scan_add_form(struct scan *scan, struct scan_context context, const struct python_node *node,
		   const char *form)
{
	struct code_name name = {.dotted = form, .place = context.place};

	name.place.line = node->line;
	name.place.is_guarded = context.names_are_guarded;
	if (map_add_key(scan->arena, &scan->seen_names,
			arena_printf(scan->arena, "%d%d%d %s", name.place.is_guarded,
				     name.place.in_function, name.place.in_main_block, form)))
		VEC_PUSH(scan->arena, &scan->file.forms, name);
}

static void add_if_watched(struct scan *scan, struct scan_context context,
			   const struct python_node *node, const char *before, const char *text,
			   const char *after)
{
	/* A form that is cut short here is longer than any that the matrix accepts. */
	char form[256];
	const char *watched;

	snprintf(form, sizeof(form), "%s%s%s", before, text, after);
	watched = map_get(&scan->forms->exact, form);
	if (watched)
		scan_add_form(scan, context, node, watched);
}

void scan_attribute_forms(struct scan *scan, struct scan_context context,
			  const struct python_node *node)
{
	for (; node->kind == PY_ATTRIBUTE; node = node->first)
		add_if_watched(scan, context, node, ".", node->text, "");
}

void scan_string_form(struct scan *scan, struct scan_context context,
		      const struct python_node *node)
{
	if (text_starts(node->text, "--"))
		add_if_watched(scan, context, node, "'", node->text, "");
}

/* An id elsewhere, as in a table of scores, says nothing of what the program runs. */
void scan_environment_form(struct scan *scan, struct scan_context context,
			   const struct python_node *call)
{
	const struct python_node *id = NULL;

	if (python_is(call->first, PY_ATTRIBUTE, "add_argument"))
		id = python_argument(call, -1, "default");
	else if (python_is(call->first, PY_ATTRIBUTE, "make"))
		id = python_argument(call, 0, "id");
	if (id && id->kind == PY_STRING && path_matches("+([A-Za-z0-9_/-])-v+([0-9])", id->text))
		scan_add_form(scan, context, id,
			      arena_printf(scan->arena, CODE_ENVIRONMENT "%s", id->text));
}

void scan_call_forms(struct scan *scan, struct scan_context context, const struct python_node *call,
		     const char *dotted)
{
	const struct strings *keywords = map_get(&scan->forms->keywords, dotted);

	add_if_watched(scan, context, call, "", dotted, "()");
	for (size_t i = 0; keywords && i < keywords->count; i++)
		if (!python_argument(call, -1, keywords->items[i]))
			scan_add_form(
				scan, context, call,
				arena_printf(scan->arena, "%s()!%s", dotted, keywords->items[i]));
}

static bool has_instance_forward(const struct python_node *block)
{
	PYTHON_EACH(statement, block) {
		if (!python_is(statement, PY_DEF, "forward"))
			continue;
		PYTHON_EACH(decorator, statement->first)
			if (python_is(decorator, PY_NAME, "staticmethod") ||
			    python_is(decorator, PY_NAME, "classmethod"))
				return false;
		return true;
	}
	return false;
}

void scan_class_form(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	PYTHON_EACH(base, python_child(node, 1)) {
		const char *dotted = scope_dotted(scan, context.scope, base);

		if (dotted && has_instance_forward(node->last))
			add_if_watched(scan, context, node, "class ", dotted, "/self");
	}
}
