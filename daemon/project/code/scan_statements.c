/* Follows a file's statements in the order in which they run, noting each import. */
#include "base/file.h"
#include "project/code/scan.h"

enum {
	MOST_MODULE_BYTES = 256
};

static void scan_block(struct scan *scan, struct scan_context context,
		       const struct python_node *block);

static void bind_import(struct scan *scan, struct scope *scope, const char *name,
			struct binding binding)
{
	const struct binding *earlier = scope_find(scope, name);

	/* An "import a.b" under a condition must not hide an "import a" that always runs. */
	if (earlier && binding.dotted && text_equal(earlier->dotted, binding.dotted)) {
		const struct code_place *place = &scan->file.steps.items[earlier->step].place;

		if (!place->is_guarded && !place->in_main_block)
			return;
	}
	scope_bind(scan, scope, name, binding);
}

static void scan_import(struct scan *scan, struct scan_context context,
			const struct python_node *node)
{
	PYTHON_EACH(alias, node) {
		const char *top = module_top(scan->arena, alias->text);
		const bool is_renamed = alias->first->kind == PY_NAME;
		const size_t step = scan_add_step(scan, context, node->line,
						  (struct code_step){.module = alias->text});

		bind_import(
			scan, context.scope, is_renamed ? alias->first->text : top,
			(struct binding){.dotted = is_renamed ? alias->text : top, .step = step});
	}
}

/* "from . import a" in an __init__.py binds "a" only if there is such a module. */
static bool imports_from_itself(struct scan *scan, const char *module)
{
	const char *own = arena_printf(scan->arena, "/%s/__init__.py",
				       text_replace(scan->arena, module, ".", "/"));

	if (text_equal(module, "."))
		return text_equal(path_name(scan->file.path), "__init__.py");
	return text_ends(scan->file.path, own) || text_equal(scan->file.path, own + 1);
}

static void scan_from(struct scan *scan, struct scan_context context,
		      const struct python_node *node)
{
	if (strlen(node->text) > MOST_MODULE_BYTES)
		return;
	PYTHON_EACH(alias, node) {
		const bool is_renamed = alias->first->kind == PY_NAME;
		struct code_name name = {.place = context.place, .arguments = -1};
		size_t step;

		if (text_equal(node->text, "__future__")) {
			scan->annotations_are_lazy |= text_equal(alias->text, "annotations");
			continue;
		}
		step = scan_add_step(
			scan, context, node->line,
			(struct code_step){.module = node->text, .member = alias->text});
		if (text_equal(alias->text, "*") ||
		    (!is_renamed && imports_from_itself(scan, node->text)))
			continue;
		if (*node->text != '.') {
			name.dotted = arena_printf(scan->arena, "%s.%s", node->text, alias->text);
			name.place.line = alias->line;
			scan_add_name(scan, step, name);
		}
		bind_import(scan, context.scope, is_renamed ? alias->first->text : alias->text,
			    (struct binding){.dotted = name.dotted, .step = step});
	}
}

static void note_special_global(struct scan *scan, const struct python_node *target,
				const struct python_node *value)
{
	if (python_is(target, PY_NAME, "__all__"))
		PYTHON_EACH(item, value)
			if (item->kind == PY_STRING)
				VEC_PUSH(scan->arena, &scan->file.exported, item->text);
	if (python_is(target, PY_NAME, "__path__"))
		scan->file.has_hidden_globals = true;
}

static void scan_assignment(struct scan *scan, struct scan_context context,
			    const struct python_node *node)
{
	const struct python_node *value = node->last;
	const char *text =
		node->kind == PY_AUGMENTED ? NULL : scan_string_value(scan, context.scope, value);

	scan_path_change(scan, context, node);
	scan_expression(scan, context, value);
	note_special_global(scan, node->first, value);
	for (const struct python_node *target = node->first; target != value;
	     target = target->next) {
		if (node->kind == PY_ANNOTATED && target != node->first) {
			/* The annotation of a local variable is never evaluated. */
			if (!context.place.in_function)
				scan_annotation(scan, context, target);
		} else if (target->kind == PY_NAME) {
			scope_bind(scan, context.scope, target->text,
				   (struct binding){.text = text});
		} else {
			scan_target(scan, context, target);
		}
	}
}

static bool leaves_function(const struct python_node *block)
{
	return block->last && block->last->kind == PY_RETURN;
}

/* Returns the context of the statements after it. */
static struct scan_context scan_if(struct scan *scan, struct scan_context context,
				   const struct python_node *node)
{
	struct scan_context after = context;

	PYTHON_EACH(branch, node) {
		const enum condition condition = condition_of(branch->first);
		struct scan_context inside = context;

		scan_expression(scan, context, branch->first);
		if (branch == node->first &&
		    python_is(python_child(branch->last, 0), PY_SIMPLE, "raise"))
			scan_required_versions(scan, context, branch->first, false);
		if (condition == CONDITION_IS_MAIN) {
			inside.place.in_main_block = true;
			scan->file.is_script = true;
		} else if (condition == CONDITION_IS_IMPORTED) {
			inside = context_under(context, NULL);
			context.place.in_main_block = true;
		} else if (condition != CONDITION_TRUE) {
			inside = context_under(context, branch->first);
			inside.names_are_guarded |= condition == CONDITION_FALSE;
		}
		scan_block(scan, inside, branch->last);
		if (condition != CONDITION_FALSE && condition != CONDITION_IS_IMPORTED)
			context = context_under(context, branch->first);
		if (leaves_function(branch->last) && condition != CONDITION_FALSE)
			after = context_under(after, branch->first);
	}
	return after;
}

static void scan_try(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	const struct scan_context protected = context_protected(context, node);
	struct scan_context fallback = context_under(context, NULL);

	fallback.names_are_guarded = true;
	scan_block(scan, protected, node->first);
	PYTHON_EACH(handler, python_child(node, 1)) {
		scan_expression(scan, fallback, handler->first);
		scan_target(scan, fallback, handler->first->next);
		scan_block(scan, fallback, handler->last);
	}
	scan_block(scan, protected, python_child(node, 2));
	scan_block(scan, context, node->last);
}

static void scan_loop(struct scan *scan, struct scan_context context,
		      const struct python_node *node)
{
	const size_t body = node->kind == PY_FOR ? 2 : 1;

	scan->file.is_script |= !context.place.in_function;
	scan_expression(scan, context, python_child(node, body - 1));
	if (node->kind == PY_FOR)
		scan_target(scan, context, node->first);
	scan_block(scan, context, python_child(node, body));
	scan_block(scan, context_under(context, NULL), node->last);
}

static void scan_with(struct scan *scan, struct scan_context context,
		      const struct python_node *node)
{
	PYTHON_EACH(item, node->first) {
		scan_expression(scan, context, item->first);
		scan_target(scan, context, item->last);
	}
	scan_block(scan, context_protected(context, node), node->last);
}

static void scan_def(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	scan_expression(scan, context, node->first);
	PYTHON_EACH(parameter, node->first->next) {
		scan_annotation(scan, context, parameter->first);
		scan_expression(scan, context, parameter->last);
	}
	scan_annotation(scan, context, python_child(node, 2));
	scope_bind(scan, context.scope, node->text, (struct binding){.function = node});
	/* A method does not see the names of its class. */
	while (context.scope->is_class)
		context.scope = context.scope->outer;
	context.place.in_function = true;
	VEC_PUSH(scan->arena, &scan->functions, (struct function_body){node, context});
}

static void scan_class(struct scan *scan, struct scan_context context,
		       const struct python_node *node)
{
	struct scan_context inside = context;

	scan_expression(scan, context, node->first);
	scan_expression(scan, context, node->first->next);
	scan_class_form(scan, context, node);
	inside.scope = scope_new(scan, context.scope);
	inside.scope->is_class = true;
	scan_block(scan, inside, node->last);
	scope_bind(scan, context.scope, node->text, (struct binding){0});
}

static void scan_simple(struct scan *scan, struct scan_context context,
			const struct python_node *node)
{
	if (text_equal(node->text, "global")) {
		PYTHON_EACH(name, node)
			VEC_PUSH(scan->arena, &scan->file.globals, name->text);
	} else if (text_equal(node->text, "type")) {
		scan_target(scan, context, node->first);
	} else {
		scan_expression(scan, context, node);
	}
}

static void scan_statement(struct scan *scan, struct scan_context context,
			   const struct python_node *node)
{
	switch (node->kind) {
	case PY_IMPORT:
		scan_import(scan, context, node);
		break;
	case PY_FROM:
		scan_from(scan, context, node);
		break;
	case PY_ASSIGN:
	case PY_AUGMENTED:
	case PY_ANNOTATED:
		scan_assignment(scan, context, node);
		break;
	case PY_TRY:
		scan_try(scan, context, node);
		break;
	case PY_FOR:
	case PY_WHILE:
		scan_loop(scan, context, node);
		break;
	case PY_WITH:
		scan_with(scan, context, node);
		break;
	case PY_DEF:
		scan_def(scan, context, node);
		break;
	case PY_CLASS:
		scan_class(scan, context, node);
		break;
	case PY_SIMPLE:
		if (python_is(node, PY_SIMPLE, "assert"))
			scan_required_versions(scan, context, python_child(node, 0), true);
		scan_simple(scan, context, node);
		break;
	case PY_MATCH:
		scan_expression(scan, context, node->first);
		for (const struct python_node *arm = node->first->next; arm; arm = arm->next)
			scan_block(scan, context_under(context, NULL), arm->last);
		break;
	case PY_UNPARSED:
		/* It is most likely one of Cython's functions. */
		context.place.in_function = true;
		context.scope = scope_new(scan, context.scope);
		scan_block(scan, context, python_child(node, 0));
		break;
	case PY_CALL:
		scan->file.is_script |= !context.place.in_function;
		scan_path_change(scan, context, node);
		scan_expression(scan, context, node);
		break;
	default:
		scan_expression(scan, context, node);
		break;
	}
}

static void scan_block(struct scan *scan, struct scan_context context,
		       const struct python_node *block)
{
	PYTHON_EACH(statement, block) {
		if (statement->kind == PY_IF)
			context = scan_if(scan, context, statement);
		else
			scan_statement(scan, context, statement);
	}
}

void scan_module(struct scan *scan, const struct python_node *body)
{
	scan_block(scan, (struct scan_context){.scope = &scan->globals}, body);
	for (size_t i = 0; i < scan->functions.count; i++) {
		struct function_body function = scan->functions.items[i];

		function.context.scope = scope_new(scan, function.context.scope);
		scope_bind_parameters(scan, function.context.scope,
				      python_child(function.definition, 1));
		scan_block(scan, function.context, function.definition->last);
	}
	if (map_get(&scan->globals.bindings, "__getattr__"))
		scan->file.has_hidden_globals = true;
}
