/* What each variable stands for, and the names that expressions take from imported modules. */
#include "project/code/scan.h"

/* No real name is longer, and every use of an alias copies the name that it stands for. */
enum {
	MOST_NAME_BYTES = 256
};

struct scope *scope_new(struct scan *scan, struct scope *outer)
{
	struct scope *scope = NEW(scan->arena, struct scope);

	scope->outer = outer;
	return scope;
}

void scope_bind(struct scan *scan, struct scope *scope, const char *name, struct binding binding)
{
	if (scope == &scan->globals)
		VEC_PUSH(scan->arena, &scan->file.globals, name);
	map_put(scan->arena, &scope->bindings, name,
		arena_memdup(scan->arena, &binding, sizeof(binding)));
}

void scope_bind_parameters(struct scan *scan, struct scope *scope, const struct python_node *list)
{
	PYTHON_EACH(parameter, list)
		scope_bind(scan, scope, parameter->text + strspn(parameter->text, "*"),
			   (struct binding){0});
}

const struct binding *scope_find(const struct scope *scope, const char *name)
{
	const struct binding *binding = NULL;

	for (; scope && !binding; scope = scope->outer)
		binding = map_get(&scope->bindings, name);
	return binding;
}

static const struct python_node *base_of(const struct python_node *node)
{
	while (node->kind == PY_ATTRIBUTE)
		node = node->first;
	return node;
}

static const struct binding *import_of(const struct scope *scope, const struct python_node *node)
{
	const struct python_node *base = base_of(node);
	const struct binding *binding =
		base->kind == PY_NAME ? scope_find(scope, base->text) : NULL;

	return binding && binding->dotted ? binding : NULL;
}

/* Adds the ".b.c" of a.b.c. */
static void add_attributes(struct buffer *dotted, const struct python_node *node)
{
	if (node->kind != PY_ATTRIBUTE)
		return;
	add_attributes(dotted, node->first);
	buffer_puts(dotted, ".");
	buffer_puts(dotted, node->text);
}

static const char *dotted_through(struct scan *scan, const struct binding *import,
				  const struct python_node *node)
{
	struct buffer dotted = {.arena = scan->arena};

	if (node->kind == PY_NAME || strnlen(import->dotted, MOST_NAME_BYTES) == MOST_NAME_BYTES)
		return import->dotted;
	buffer_puts(&dotted, import->dotted);
	add_attributes(&dotted, node);
	return buffer_text(&dotted);
}

const char *scope_dotted(struct scan *scan, const struct scope *scope,
			 const struct python_node *node)
{
	const struct binding *import = import_of(scope, node);

	return import ? dotted_through(scan, import, node) : NULL;
}

size_t scan_add_step(struct scan *scan, struct scan_context context, uint32_t line,
		     struct code_step step)
{
	step.place = context.place;
	step.place.line = line;
	VEC_PUSH(scan->arena, &scan->file.steps, step);
	return scan->file.steps.count - 1;
}

void scan_add_name(struct scan *scan, size_t step, struct code_name name)
{
	const int manner = (int)name.use << 3 | name.place.is_guarded << 2 |
			   name.place.in_function << 1 | name.place.in_main_block;
	const char *key;

	if (strnlen(name.dotted, MOST_NAME_BYTES) == MOST_NAME_BYTES)
		return;
	key = arena_printf(scan->arena, "%zu %d %d %s", step, manner, name.arguments, name.dotted);
	if (map_add_key(scan->arena, &scan->seen_names, key))
		VEC_PUSH(scan->arena, &scan->file.steps.items[step].names, name);
}

/* Returns the dotted name, or NULL if the expression does not start at an import. */
static const char *add_use(struct scan *scan, struct scan_context context,
			   const struct python_node *node, struct code_name name)
{
	const struct binding *import = import_of(context.scope, node);

	if (!import)
		return NULL;
	name.dotted = dotted_through(scan, import, node);
	name.place = context.place;
	name.place.line = node->line;
	name.place.is_guarded = context.names_are_guarded;
	if (text_starts(name.dotted, "sys.modules"))
		scan->file.has_hidden_globals = true;
	scan_add_name(scan, import->step, name);
	return name.dotted;
}

static int positional_count(const struct python_node *call)
{
	int count = 0;

	for (const struct python_node *given = call->first->next; given; given = given->next) {
		if (given->kind == PY_KEYWORD || given->kind == PY_STARRED)
			return -1;
		count++;
	}
	return count;
}

static void add_import_by_name(struct scan *scan, struct scan_context context,
			       const struct python_node *call)
{
	const struct python_node *name = python_argument(call, 0, "name");
	const struct python_node *package = python_argument(call, 1, "package");
	const char *module = name && name->kind == PY_STRING ? name->text : "";

	if (!*module || strpbrk(module, "/ \n"))
		return;
	if (*module == '.' && package && package->kind == PY_STRING && module[1] != '.')
		module = arena_printf(scan->arena, "%s%s", package->text, module);
	else if (*module == '.' && !(package && (python_is(package, PY_NAME, "__package__") ||
						 python_is(package, PY_NAME, "__name__"))))
		return;
	scan_add_step(scan, context, call->line, (struct code_step){.module = module});
}

static void scan_call(struct scan *scan, struct scan_context context,
		      const struct python_node *call)
{
	const struct python_node *function = call->first;
	const char *dotted = add_use(
		scan, context, function,
		(struct code_name){.use = NAME_CALLED, .arguments = positional_count(call)});

	if (text_equal(dotted, "importlib.import_module") ||
	    python_is(function, PY_NAME, "__import__"))
		add_import_by_name(scan, context, call);
	if (python_is(function, PY_NAME, "globals") || python_is(function, PY_NAME, "exec") ||
	    (!context.place.in_function &&
	     (python_is(function, PY_NAME, "locals") || python_is(function, PY_NAME, "vars"))))
		scan->file.has_hidden_globals = true;
	if (!context.place.in_function && python_is(function, PY_ATTRIBUTE, "parse_args"))
		scan->file.is_script = true;
	scan_environment_form(scan, context, call);
	if (dotted) {
		scan_call_forms(scan, context, call, dotted);
	} else {
		scan_attribute_forms(scan, context, function);
		scan_expression(scan, context, base_of(function));
	}
	for (const struct python_node *given = function->next; given; given = given->next)
		scan_expression(scan, context, given);
}

static void scan_comprehension(struct scan *scan, struct scan_context context,
			       const struct python_node *node)
{
	context.scope = scope_new(scan, context.scope);
	for (const struct python_node *clause = node->first->next; clause; clause = clause->next) {
		scan_expression(scan, context, clause->first->next);
		scan_target(scan, context, clause->first);
		for (const struct python_node *test = clause->first->next->next; test;
		     test = test->next) {
			scan_expression(scan, context, test);
			context = context_under(context, test);
		}
	}
	scan_expression(scan, context, node->first);
}

static void scan_binary(struct scan *scan, struct scan_context context,
			const struct python_node *node)
{
	if (text_equal(node->text, ":="))
		scan_target(scan, context, node->first);
	else
		scan_expression(scan, context, node->first);
	if (text_equal(node->text, "and") || text_equal(node->text, "or"))
		context = context_under(context, node->first);
	scan_expression(scan, context, node->last);
}

/* An annotation is evaluated, so `list[int]` needs Python 3.9, and `int | None` 3.10. */
static void note_annotation(struct scan *scan, struct scan_context context,
			    const struct python_node *node)
{
	static const char *const generics[] = {"list", "dict", "tuple", "set", "frozenset", "type"};
	uint32_t minor = python_is(node, PY_BINARY, "|") ? 10 : 0;

	for (size_t i = 0; node->kind == PY_SUBSCRIPT && i < COUNT_OF(generics); i++)
		if (python_is(node->first, PY_NAME, generics[i]) &&
		    !scope_find(context.scope, generics[i]))
			minor = 9;
	if (minor > scan->file.minor && !context.place.is_guarded && !context.place.in_function) {
		scan->file.minor = minor;
		scan->file.minor_line = node->line;
	}
}

void scan_expression(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	if (context.in_annotation)
		note_annotation(scan, context, node);
	switch (node->kind) {
	case PY_ATTRIBUTE:
		if (add_use(scan, context, node, (struct code_name){.arguments = -1}))
			break;
		scan_attribute_forms(scan, context, node);
		scan_expression(scan, context, base_of(node));
		break;
	case PY_STRING:
		scan_string_form(scan, context, node);
		break;
	case PY_CALL:
		context.in_annotation = false;
		scan_call(scan, context, node);
		break;
	case PY_BINARY:
		scan_binary(scan, context, node);
		break;
	case PY_CONDITIONAL:
		scan_expression(scan, context, node->first->next);
		context = context_under(context, node->first->next);
		scan_expression(scan, context, node->first);
		scan_expression(scan, context, node->last);
		break;
	case PY_COMPREHENSION:
		scan_comprehension(scan, context, node);
		break;
	case PY_LAMBDA:
		scan_expression(scan, context, node->first);
		context.scope = scope_new(scan, context.scope);
		context.place.in_function = true;
		scope_bind_parameters(scan, context.scope, node->first);
		scan_expression(scan, context, node->last);
		break;
	default:
		PYTHON_EACH(child, node)
			scan_expression(scan, context, child);
	}
}

void scan_annotation(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	context.in_annotation = true;
	if (!scan->annotations_are_lazy)
		scan_expression(scan, context, node);
}

void scan_target(struct scan *scan, struct scan_context context, const struct python_node *node)
{
	if (node->kind == PY_NAME) {
		scope_bind(scan, context.scope, node->text, (struct binding){0});
	} else if (node->kind == PY_TUPLE || node->kind == PY_LIST || node->kind == PY_STARRED) {
		PYTHON_EACH(item, node)
			scan_target(scan, context, item);
	} else if (node->kind == PY_ATTRIBUTE) {
		add_use(scan, context, node,
			(struct code_name){.use = NAME_ASSIGNED, .arguments = -1});
		scan_expression(scan, context, node->first);
	} else {
		scan_expression(scan, context, node);
	}
}
